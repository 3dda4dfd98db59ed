#include "client/daemon/link.h"

#include <errno.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/time.h>
#include <unistd.h>

#include "client/output/messages.h"

enum { READ_SIZE = 64 << 10 };

link_result_t link_open(link_t *link, const char *path, int patience_s, failure_t *failure)
{
    struct sockaddr_un address;
    if (!socket_address(path, &address, failure)) {
        return LINK_FAILED;
    }
    *link = (link_t){.fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0),
                     .path = path,
                     .patience_s = patience_s,
                     .protocol = 1};
    struct timeval patience = {.tv_sec = patience_s};
    if (link->fd >= 0 &&
        setsockopt(link->fd, SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof patience) == 0 &&
        setsockopt(link->fd, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience) == 0 &&
        connect(link->fd, (struct sockaddr *)&address, sizeof address) == 0) {
        return LINK_OPEN;
    }
    int cause = errno;
    link_close(link);
    if (cause == ENOENT || cause == ECONNREFUSED || cause == ENOTDIR) {
        failure_set(
            failure, false,
            "no daemon is running at %s; start one, or unset TRACK_SOCKET and set TRACK_DIR "
            "to use a private one",
            path);
        return LINK_NO_DAEMON;
    }
    failure_set(failure, false, "cannot connect to %s: %s; %s", path, strerror(cause),
                cause == EACCES
                    ? "ask its owner for access, or set TRACK_DIR to use a private daemon"
                    : "check that the daemon is not stopped or overloaded");
    return LINK_FAILED;
}

void link_close(link_t *link)
{
    if (link->fd >= 0) {
        close(link->fd);
    }
    link->fd = -1;
    buffer_free(&link->input);
}

static bool fail_with_errno(link_t *link, failure_t *failure)
{
    if (errno == EAGAIN) {
        return FAIL(failure,
                    "the daemon at %s has not answered for %d s; check that it is not stopped or "
                    "overloaded",
                    link->path, link->patience_s);
    }
    link->hung_up = true;
    return FAIL(failure, "the daemon at %s hung up; try again, and see its log", link->path);
}

static bool receive_more(link_t *link, failure_t *failure)
{
    uint8_t bytes[READ_SIZE];
    errno = 0;
    ssize_t got = recv(link->fd, bytes, sizeof bytes, 0);
    if (got > 0) {
        buffer_append(&link->input, bytes, (size_t)got);
    }
    require_memory(!link->input.failed);
    return got > 0 || errno == EINTR || fail_with_errno(link, failure);
}

static bool frame_is_record(const uint8_t *bytes, size_t size)
{
    Track__Frame *frame = frame_unpack(bytes, size);
    bool is_record = frame && (frame->body_case == TRACK__FRAME__BODY_HELLO ||
                               frame->body_case == TRACK__FRAME__BODY_SNAPSHOT ||
                               (frame->body_case == TRACK__FRAME__BODY_ROWS && !frame->rows->last));
    frame_free(frame);
    return is_record;
}

/* The next frame that is not an acknowledgement or a welcome, in the memory of `table`. NULL on a
 * failure or a refusal. */
static const Track__Frame *receive_frame(link_t *link, table_t *table, failure_t *failure)
{
    for (;;) {
        size_t size = 0;
        frame_status_t status = frame_measure(link->input.data, link->input.length, &size);
        if (status == FRAME_PARTIAL) {
            if (!receive_more(link, failure)) {
                return NULL;
            }
            continue;
        }
        if (status == FRAME_COMPLETE && link->records && frame_is_record(link->input.data, size)) {
            buffer_append(link->records, link->input.data, size);
            require_memory(!link->records->failed);
            buffer_drop_front(&link->input, size);
            continue;
        }
        const Track__Frame *frame =
            status == FRAME_COMPLETE ? table_unpack(table, link->input.data, size) : NULL;
        if (!frame) {
            failure_set(failure, false, "what listens at %s is not trackd; check TRACK_SOCKET",
                        link->path);
            return NULL;
        }
        buffer_drop_front(&link->input, size);
        if (frame->body_case == TRACK__FRAME__BODY_REFUSAL) {
            failure_set(failure, frame->refusal->wrong_usage, "%s", frame->refusal->message);
            return NULL;
        }
        if (frame->body_case == TRACK__FRAME__BODY_WELCOME) {
            link->protocol = frame->welcome->protocol;
            link->capabilities = capabilities_of(frame->welcome);
        } else if (frame->body_case != TRACK__FRAME__BODY_ACK) {
            return frame;
        }
    }
}

bool link_send(link_t *link, const void *frames, size_t size, failure_t *failure)
{
    const uint8_t *next = frames;
    while (size > 0) {
        ssize_t sent = send(link->fd, next, size, MSG_NOSIGNAL);
        if (sent < 0 && errno == EPIPE) {
            table_t unused = {0};
            receive_frame(link, &unused, failure); /* it may have said why */
            table_free(&unused);
            return false;
        }
        if (sent < 0 && errno != EINTR) {
            return fail_with_errno(link, failure);
        }
        next += sent > 0 ? sent : 0;
        size -= sent > 0 ? (size_t)sent : 0;
    }
    return true;
}

bool link_say_hello(link_t *link, const Track__Process *process, failure_t *failure)
{
    buffer_t hello = {0};
    frame_append_hello(&hello, process, true);
    require_memory(!hello.failed);
    bool sent = link_send(link, hello.data, hello.length, failure);
    buffer_free(&hello);
    return sent;
}

bool link_ask(link_t *link, const Track__Request *request, table_t *answer, failure_t *failure)
{
    Track__Frame question = TRACK__FRAME__INIT;
    question.body_case = TRACK__FRAME__BODY_REQUEST;
    question.request = (Track__Request *)request;
    buffer_t packed = {0};
    frame_append(&packed, &question);
    require_memory(!packed.failed);
    bool going = link_send(link, packed.data, packed.length, failure);
    buffer_free(&packed);
    while (going && !answer->complete) {
        const Track__Frame *frame = receive_frame(link, answer, failure);
        going = frame &&
                (table_take(answer, frame) ||
                 FAIL(failure, "the daemon at %s sent an answer out of order; upgrade trackctl",
                      link->path));
    }
    answer->is_from_older_daemon = link->capabilities != ALL_CAPABILITIES;
    /* Release 0.1 ignores a window, and answers for all time. */
    return going && (!request->selection || !request->selection->window ||
                     link->capabilities & CAN_SELECT_WINDOWS ||
                     FAIL(failure,
                          "the daemon at %s is too old for --last and --window; restart it from a "
                          "newer trackd (trackctl stop)",
                          link->path));
}

bool link_sync(link_t *link, failure_t *failure)
{
    Track__Request request = TRACK__REQUEST__INIT;
    request.command = "sync";
    table_t nothing = {0};
    bool synced = link_ask(link, &request, &nothing, failure);
    table_free(&nothing);
    return synced;
}

bool link_await_hang_up(link_t *link, failure_t *failure)
{
    while (receive_more(link, failure)) {
    }
    return link->hung_up;
}
