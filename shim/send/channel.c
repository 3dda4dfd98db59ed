#include "shim/send/channel.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include "proto/base/system.h"
#include "proto/env/location.h"
#include "proto/frame.h"
#include "shim/host/compiler.h"
#include "shim/host/debug.h"
#include "shim/host/fork_guard.h"

/* Out of the way of programs that expect to get, or to own, the low numbers. */
enum { PREFERRED_DESCRIPTOR = 200 };

static int new_socket(void)
{
    int low = socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    int high = low < 0 ? -1 : fcntl(low, F_DUPFD_CLOEXEC, PREFERRED_DESCRIPTOR);
    if (high < 0) {
        return low;
    }
    close(low);
    return high;
}

bool channel_open(channel_t *channel, const char *path)
{
    struct sockaddr_un address;
    failure_t failure;
    if (!socket_address(path, &address, &failure)) {
        debug_log("%s", failure.text);
        return false;
    }
    int fd = new_socket();
    struct stat status;
    if (fd < 0 || stat_fd(fd, &status) != 0 ||
        connect(fd, (struct sockaddr *)&address, sizeof address) != 0) {
        debug_log("cannot connect to %s: %s", path, strerror(errno));
        if (fd >= 0 && errno != EBADF && errno != ENOTSOCK) {
            close(fd);
        }
        return false;
    }
    channel->open = true;
    channel->fd = fd;
    channel->has_answered = false;
    channel->capabilities = 0;
    channel->device = status.st_dev;
    channel->inode = status.st_ino;
    buffer_clear(&channel->received);
    return true;
}

static bool still_ours(channel_t *channel)
{
    struct stat status;
    channel->open = channel->open && stat_fd(channel->fd, &status) == 0 &&
                    status.st_dev == channel->device && status.st_ino == channel->inode;
    return channel->open;
}

void channel_close(channel_t *channel)
{
    if (still_ours(channel)) {
        close(channel->fd);
    }
    channel->open = false;
}

size_t channel_send(channel_t *channel, const uint8_t *bytes, size_t size)
{
    if (size == 0 || !still_ours(channel)) {
        return 0;
    }
    ssize_t sent = send(channel->fd, bytes, size, MSG_NOSIGNAL | MSG_DONTWAIT);
    if (sent < 0 && errno != EAGAIN) {
        debug_log("lost the daemon: %s", strerror(errno));
        channel_close(channel);
    }
    return sent < 0 ? 0 : (size_t)sent;
}

static void receive(channel_t *channel)
{
    uint8_t bytes[2048];
    ssize_t got = recv(channel->fd, bytes, sizeof bytes, MSG_DONTWAIT);
    if (got > 0) {
        buffer_append(&channel->received, bytes, (size_t)got);
    }
    if (got == 0 || (got < 0 && errno != EAGAIN) || channel->received.failed) {
        channel_close(channel);
    }
}

uint64_t channel_read_acks(channel_t *channel)
{
    if (!still_ours(channel)) {
        return 0;
    }
    receive(channel);
    buffer_t *received = &channel->received;
    uint64_t acknowledged = 0;
    size_t size;
    frame_status_t status;
    while ((status = frame_measure(received->data, received->length, &size)) != FRAME_PARTIAL) {
        Track__Frame *frame = status == FRAME_COMPLETE ? frame_unpack(received->data, size) : NULL;
        channel->has_answered |= frame && frame->body_case != TRACK__FRAME__BODY_REFUSAL;
        if (frame && frame->body_case == TRACK__FRAME__BODY_WELCOME) {
            channel->capabilities = capabilities_of(frame->welcome);
        } else if (frame && frame->body_case == TRACK__FRAME__BODY_ACK) {
            acknowledged = frame->ack->batch;
            channel->told_to_fold |= frame->ack->fold;
        } else if (!frame || frame->body_case == TRACK__FRAME__BODY_REFUSAL) {
            debug_log("the daemon said: %s", frame ? frame->refusal->message : "(malformed)");
            channel_close(channel);
            size = received->length;
        }
        frame_free(frame);
        buffer_drop_front(received, size);
    }
    return acknowledged;
}

void channel_wait(const channel_t *channel, bool to_send, uint64_t timeout_ns)
{
    struct pollfd wanted = {.fd = channel->fd, .events = to_send ? POLLIN | POLLOUT : POLLIN};
    bool was_inside = fork_guard_suspend();
    poll(&wanted, 1, (int)(timeout_ns / NS_PER_MS) + 1);
    fork_guard_resume(was_inside);
}
