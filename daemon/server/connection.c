#include "daemon/server/connection.h"

#include <errno.h>
#include <event2/buffer.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <unistd.h>

#include "daemon/ingest/validate.h"
#include "daemon/store/record_kinds.h"
#include "proto/base/arena.h"
#include "proto/capabilities.h"
#include "proto/unpacked_size.h"

enum {
    READ_SIZE = 64 << 10,
    BATCHES_PAUSE_SIZE = 1 << 20,
    USER_BUDGET_SIZE = 256 << 20,
    KEPT_SMALL_SIZE = 64 << 10
};

#define ONE_HELLO "a connection starts with a hello, and has only one"

/* After that long without reading a byte, a client loses its answer. */
static const struct timeval WRITE_PATIENCE = {.tv_sec = 120};

static void settle_account(connection_t *connection)
{
    size_t held = connection->input.length + evbuffer_get_length(connection->output) +
                  connection->hello_bytes + connection->request_bytes;
    connection->user->held_bytes += held - connection->held_bytes;
    connection->held_bytes = held;
}

bool connection_user_is_over_budget(const connection_t *connection, failure_t *failure)
{
    return connection->user->held_bytes > USER_BUDGET_SIZE &&
           !FAIL(failure,
                 "your other clients hold over %d MiB of unfinished frames and unread answers; end "
                 "those that have stalled",
                 USER_BUDGET_SIZE >> 20);
}

const Track__Process *connection_process(const connection_t *connection)
{
    return connection->hello ? connection->hello->hello->process : NULL;
}

void connection_stop_reading(connection_t *connection)
{
    connection->hung_up = true;
    event_del(connection->readable);
}

void connection_refuse(connection_t *connection, const failure_t *reason)
{
    buffer_t refusal = {0};
    frame_append_refusal(&refusal, reason);
    connection_send_frames(connection, &refusal);
    buffer_free(&refusal);
    connection->refused = true;
    connection_stop_reading(connection);
}

static void welcome(connection_t *connection)
{
    if (connection->hello->hello->wants_welcome) {
        buffer_t frame = {0};
        frame_append_welcome(&frame);
        connection_send_frames(connection, &frame);
        buffer_free(&frame);
    }
}

/* Sets `*frame` to NULL if it keeps it. */
static bool take_frame(connection_t *connection, Track__Frame **frame, const uint8_t *bytes,
                       size_t size, failure_t *failure)
{
    Track__Frame__BodyCase body = (*frame)->body_case;
    if ((body == TRACK__FRAME__BODY_HELLO) == (connection->hello != NULL)) {
        return FAIL(failure, ONE_HELLO);
    }
    if (body == TRACK__FRAME__BODY_BATCH || body == TRACK__FRAME__BODY_SNAPSHOT) {
        const Track__Batch *batch = body == TRACK__FRAME__BODY_BATCH ? (*frame)->batch : NULL;
        if (!connection_process(connection)) {
            return FAIL(failure, "batches need a hello that names their process");
        }
        if (!(batch ? validate_batch(batch, failure)
                    : validate_snapshot((*frame)->snapshot, failure))) {
            return false;
        }
        buffer_append(&connection->batches, bytes, size);
        require_memory(!connection->batches.failed);
        connection->last_batch = batch ? batch->number : connection->last_batch;
        connection->ending |= batch && batch->ending;
        return true;
    }
    if (body == TRACK__FRAME__BODY_HELLO) {
        if (!validate_hello((*frame)->hello, failure)) {
            return false;
        }
        connection->hello = *frame;
        welcome(connection);
    } else if (body == TRACK__FRAME__BODY_REQUEST && !connection->request) {
        connection->request = *frame;
    } else {
        return FAIL(failure, "a client sends batches, and one request at a time");
    }
    *frame = NULL;
    return true;
}

/* Judges by the first byte of its body, so that a large frame is not even read before the hello. */
static bool may_be_next(const connection_t *connection, const uint8_t *bytes, size_t available,
                        failure_t *failure)
{
    if (connection->hello || available <= FRAME_HEADER_SIZE) {
        return true;
    }
    unsigned body = bytes[FRAME_HEADER_SIZE] >> 3;
    return body == TRACK__FRAME__BODY_HELLO ||
           !protobuf_c_message_descriptor_get_field(&track__frame__descriptor, body) ||
           FAIL_USAGE(failure, ONE_HELLO);
}

/* A snapshot's records are bytes at first, and are unpacked later. */
static size_t size_of_records(const Track__Frame *frame)
{
    size_t total = 0;
    for (size_t i = 0;
         frame->body_case == TRACK__FRAME__BODY_SNAPSHOT && i < frame->snapshot->n_records; i++) {
        const Track__Snapshot__Record *record = frame->snapshot->records[i];
        const record_kind_t *kind = record_kind(record->kind);
        size_t size = kind && kind->message && record->value.len > 0
                          ? unpacked_size(kind->message, record->value.data, record->value.len)
                          : 0;
        if (size > SIZE_MAX / 2 - total) {
            return SIZE_MAX;
        }
        total += size;
    }
    return total;
}

static bool unpack_and_take(connection_t *connection, const uint8_t *bytes, size_t size,
                            failure_t *failure)
{
    if (!may_be_next(connection, bytes, size, failure)) {
        return false;
    }
    size_t unpacked = unpacked_size(&track__frame__descriptor, bytes + FRAME_HEADER_SIZE,
                                    size - FRAME_HEADER_SIZE);
    if (!frame_may_unpack_to(size, unpacked, failure) ||
        (unpacked > KEPT_SMALL_SIZE && !connection->hello &&
         connection_user_is_over_budget(connection, failure))) {
        return false;
    }
    errno = 0;
    Track__Frame *frame = frame_unpack(bytes, size);
    if (!frame) {
        return errno == ENOMEM ? FAIL(failure,
                                      "the daemon has no memory for a frame of %zu bytes; raise "
                                      "its limits (ulimit)",
                                      size)
                               : FAIL_USAGE(failure, "a frame is not a Frame message");
    }
    bool is_hello = frame->body_case == TRACK__FRAME__BODY_HELLO;
    bool taken = frame_may_unpack_to(size, size_of_records(frame), failure) &&
                 take_frame(connection, &frame, bytes, size, failure);
    if (!frame) {
        *(is_hello ? &connection->hello_bytes : &connection->request_bytes) = unpacked;
    }
    frame_free(frame);
    failure->wrong_usage = true;
    return taken;
}

static void take_frames(connection_t *connection)
{
    buffer_t *input = &connection->input;
    failure_t failure;
    bool valid = true;
    size_t at = 0;
    size_t size = 0;
    frame_status_t status = FRAME_PARTIAL;
    while (valid && (status = frame_measure(input->data + at, input->length - at, &size)) ==
                        FRAME_COMPLETE) {
        valid = unpack_and_take(connection, input->data + at, size, &failure);
        at += size;
    }
    if (status == FRAME_TOO_LARGE) {
        valid = FAIL_USAGE(&failure, "a frame is larger than %d bytes", FRAME_MAX_SIZE);
    }
    buffer_drop_front(input, at);
    valid = valid && may_be_next(connection, input->data, input->length, &failure);
    /* Small frames pass, so that the user's well-behaved processes are still recorded. */
    valid = valid && !(input->length > BATCHES_PAUSE_SIZE &&
                       connection_user_is_over_budget(connection, &failure));
    if (input->length == 0 || !valid) {
        buffer_free(input);
    }
    settle_account(connection);
    if (!valid) {
        connection_refuse(connection, &failure);
    }
}

/* Returns how many bytes came. */
static size_t read_some(connection_t *connection)
{
    static uint8_t bytes[READ_SIZE];
    ssize_t got = connection->hung_up ? -1 : recv(connection->fd, bytes, sizeof bytes, 0);
    if (got <= 0) {
        if (got == 0 || (errno != EAGAIN && errno != EINTR)) {
            connection_stop_reading(
                connection); /* half a frame is dropped: it was never acknowledged */
        }
        return 0;
    }
    buffer_append(&connection->input, bytes, (size_t)got);
    require_memory(!connection->input.failed);
    take_frames(connection);
    if (connection->batches.length >= BATCHES_PAUSE_SIZE) {
        event_del(connection->readable);
    }
    return (size_t)got;
}

void connection_drain(connection_t *connection)
{
    int waiting = 0;
    ioctl(connection->fd, FIONREAD, &waiting);
    /* One read more than that finds out whether the peer has gone. */
    size_t taken = 0;
    for (size_t got = 1; got > 0 && taken <= (size_t)waiting; taken += got) {
        got = read_some(connection);
    }
}

static void on_readable(evutil_socket_t fd, short what, void *argument)
{
    (void)fd;
    (void)what;
    connection_t *connection = argument;
    read_some(connection);
    connection->on_change(connection, connection->context);
}

static void write_some(connection_t *connection)
{
    struct evbuffer *output = connection->output;
    if (evbuffer_get_length(output) > 0 && evbuffer_write(output, connection->fd) < 0 &&
        errno != EAGAIN && errno != EINTR) {
        evbuffer_drain(output, evbuffer_get_length(output));
    }
    if (evbuffer_get_length(output) > 0) {
        event_add(connection->writable, &WRITE_PATIENCE);
    }
    settle_account(connection);
}

static void on_writable(evutil_socket_t fd, short what, void *argument)
{
    (void)fd;
    connection_t *connection = argument;
    if (what & EV_TIMEOUT) {
        shutdown(connection->fd, SHUT_RDWR); /* so the write fails, and the output is dropped */
    }
    write_some(connection);
    connection->on_change(connection, connection->context);
}

connection_t *connection_new(struct event_base *loop, int fd, users_t *users,
                             void (*on_change)(connection_t *, void *), void *context)
{
    struct ucred peer;
    if (getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){sizeof peer}) != 0) {
        close(fd);
        return NULL;
    }
    connection_t *connection = malloc(sizeof *connection);
    require_memory(connection);
    *connection = (connection_t){
        .user = users_enter(users, peer.uid),
        .may_read_all = users_may_read_all(users, fd),
        .users = users,
        .fd = fd,
        .output = evbuffer_new(),
        .readable = event_new(loop, fd, EV_READ | EV_PERSIST, on_readable, connection),
        .writable = event_new(loop, fd, EV_WRITE, on_writable, connection),
        .on_change = on_change,
        .context = context,
    };
    require_memory(connection->output && connection->readable && connection->writable);
    event_add(connection->readable, NULL);
    return connection;
}

void connection_free(connection_t *connection)
{
    connection->user->held_bytes -= connection->held_bytes;
    users_leave(connection->users, connection->user);
    event_free(connection->readable);
    event_free(connection->writable);
    evbuffer_free(connection->output);
    close(connection->fd);
    buffer_free(&connection->input);
    buffer_free(&connection->batches);
    ingest_client_free(&connection->ingest);
    frame_free(connection->hello);
    frame_free(connection->request);
    free(connection);
}

buffer_t connection_take_batches(connection_t *connection)
{
    buffer_t batches = connection->batches;
    connection->batches = (buffer_t){0};
    connection->ending = false;
    if (!connection->hung_up) {
        event_add(connection->readable, NULL);
    }
    return batches;
}

void connection_send_frames(connection_t *connection, const buffer_t *frames)
{
    require_memory(!frames->failed &&
                   evbuffer_add(connection->output, frames->data, frames->length) == 0);
    write_some(connection);
}

static void free_frames(const void *data, size_t size, void *unused)
{
    (void)size;
    (void)unused;
    buffer_free(&(buffer_t){.data = (uint8_t *)data});
}

/* Not by a copy, since an answer can be as large as a request's whole budget. */
void connection_reply(connection_t *connection, buffer_t *frames)
{
    frame_free(connection->request);
    connection->request = NULL;
    connection->request_bytes = 0;
    require_memory(
        !frames->failed &&
        (!frames->data || evbuffer_add_reference(connection->output, frames->data, frames->length,
                                                 free_frames, NULL) == 0));
    *frames = (buffer_t){0};
    write_some(connection);
}

bool connection_peer_is_gone(const connection_t *connection)
{
    struct pollfd socket = {.fd = connection->fd};
    return poll(&socket, 1, 0) > 0 && (socket.revents & (POLLHUP | POLLERR));
}

void connection_send(connection_t *connection, const Track__Frame *frame)
{
    buffer_t packed = {0};
    frame_append(&packed, frame);
    connection_send_frames(connection, &packed);
    buffer_free(&packed);
}

bool connection_is_finished(const connection_t *connection)
{
    return connection->hung_up && connection->jobs == 0 && connection->batches.length == 0 &&
           !connection->request && evbuffer_get_length(connection->output) == 0;
}
