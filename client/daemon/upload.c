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
    hello->hello->has_wants_welcome = false;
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

/* What a file asks of the daemon that takes it. */
typedef struct {
    uint32_t protocol;
    capabilities_t capabilities;
    size_t unknown_fields;
} needs_t;

static bool add_needs(void *context, const uint8_t *bytes, size_t size, failure_t *failure)
{
    (void)failure;
    needs_t *needs = context;
    Track__Frame *frame = frame_unpack(bytes, size);
    if (frame && frame->body_case == TRACK__FRAME__BODY_HELLO &&
        frame->hello->protocol > needs->protocol) {
        needs->protocol = frame->hello->protocol;
    } else if (frame && frame->body_case == TRACK__FRAME__BODY_BATCH) {
        needs->capabilities |= batch_needs(frame->batch);
        needs->unknown_fields += count_unknown_fields(&frame->base, &(const char *){NULL});
    }
    frame_free(frame);
    return true;
}

static bool ask_what_daemon_knows(upload_t *upload, failure_t *failure)
{
    link_t link;
    if (upload->daemon_protocol > 0) {
        return true;
    }
    if (!link_open_or_start(&link, upload->location, upload->patience_s, failure)) {
        return false;
    }
    bool answered = link_say_hello(&link, NULL, failure) && link_sync(&link, failure);
    upload->daemon_protocol = answered ? link.protocol : 0;
    upload->daemon_capabilities = link.capabilities;
    link_close(&link);
    return answered;
}

/* A batch is taken only once, so what a daemon did not understand could never be added later. */
static bool check_needs(upload_t *upload, needs_t needs, failure_t *failure)
{
    if (needs.protocol > PROTOCOL_VERSION || needs.unknown_fields > 0) {
        upload->is_too_new = true;
        return FAIL(failure, "it was written by a later version than trackctl " TRACKD_VERSION
                             "; upgrade trackd");
    }
    if (!ask_what_daemon_knows(upload, failure)) {
        return false;
    }
    upload->is_too_new = needs.protocol > upload->daemon_protocol ||
                         needs.capabilities & ~upload->daemon_capabilities;
    return !upload->is_too_new ||
           FAIL(failure, "it has records that the daemon is too old to store; restart the daemon "
                         "from this trackd, with trackctl stop or systemctl restart trackd");
}

bool upload_file(upload_t *upload, const buffer_t *contents, failure_t *failure)
{
    upload->is_too_new = file_is_of_later_format(contents);
    needs_t needs = {0};
    /* The second reading reports a file that cannot be read. A bundle's records are stored as they
     * are, so it needs nothing. */
    spool_frames_read(contents, add_needs, &needs, failure);
    if (needs.protocol > 0 && !check_needs(upload, needs, failure)) {
        return false;
    }
    bool read = (upload->is_import || upload->is_too_new ? any_file_read : spool_file_read)(
        contents, take_frame, upload, failure);
    return finish_process(upload, failure) && read;
}
