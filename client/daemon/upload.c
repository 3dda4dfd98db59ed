#include "client/daemon/upload.h"

#include <string.h>

#include "client/daemon/autostart.h"

static bool finish_process(upload_t *upload, failure_t *failure)
{
    if (!upload->is_open) {
        return true;
    }
    upload->is_open = false;
    bool stored = link_sync(&upload->link, failure);
    link_close(&upload->link);
    return stored;
}

static bool send_frames(upload_t *upload, const void *frames, size_t size, failure_t *failure)
{
    upload->is_open = link_send(&upload->link, frames, size, failure);
    if (!upload->is_open) {
        link_close(&upload->link);
    }
    return upload->is_open;
}

static bool start_process(upload_t *upload, Track__Frame *hello, failure_t *failure)
{
    if (!finish_process(upload, failure) ||
        !link_open_or_start(&upload->link, upload->location, upload->patience_s, failure)) {
        return false;
    }
    SET_FIELD(hello->hello, imported, upload->is_import);
    const char *session = hello->hello->process->session;
    require_memory(!upload->is_import ||
                   pair_list_set(&upload->sessions, session, strlen(session), ""));
    buffer_t packed = {0};
    frame_append(&packed, hello);
    require_memory(!packed.failed);
    bool sent = send_frames(upload, packed.data, packed.length, failure);
    buffer_free(&packed);
    return sent;
}

/* Only records pass: a request in a file would run with the rights of whoever imports it. */
static bool take_frame(void *context, const uint8_t *bytes, size_t size, failure_t *failure)
{
    upload_t *upload = context;
    Track__Frame *frame = frame_unpack(bytes, size);
    Track__Frame__BodyCase body = frame ? frame->body_case : TRACK__FRAME__BODY__NOT_SET;
    bool going;
    if (body == TRACK__FRAME__BODY_HELLO && frame->hello->process) {
        going = start_process(upload, frame, failure);
    } else if (upload->is_open &&
               (body == TRACK__FRAME__BODY_BATCH || body == TRACK__FRAME__BODY_SNAPSHOT)) {
        going = send_frames(upload, bytes, size, failure);
    } else {
        going = FAIL_USAGE(
            failure, "one of its frames is not a record of a process; all before it was stored");
    }
    frame_free(frame);
    return going;
}

bool upload_file(upload_t *upload, const buffer_t *contents, failure_t *failure)
{
    bool read = (upload->is_import ? any_file_read : spool_file_read)(contents, take_frame, upload,
                                                                      failure);
    return finish_process(upload, failure) && read;
}
