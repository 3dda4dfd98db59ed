#include "daemon/server/systemd.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "proto/base/system.h"
#include "proto/env/location.h"

enum { FIRST_PASSED_DESCRIPTOR = 3 };

/* 0 if it is not set, or not a number. */
static uint64_t number_in(const char *variable)
{
    const char *text = environment_value(variable);
    uint64_t number;
    return text && parse_unsigned(text, UINT64_MAX, &number) ? number : 0;
}

static bool has_option(int fd, int option, int expected)
{
    int value;
    return getsockopt(fd, SOL_SOCKET, option, &value, &(socklen_t){sizeof value}) == 0 &&
           value == expected;
}

bool systemd_take_listener(int *listener, failure_t *failure)
{
    int fd = FIRST_PASSED_DESCRIPTOR;
    *listener = -1;
    if (number_in("LISTEN_PID") != (uint64_t)getpid() || number_in("LISTEN_FDS") == 0) {
        return true;
    }
    if (number_in("LISTEN_FDS") != 1 || !has_option(fd, SO_DOMAIN, AF_UNIX) ||
        !has_option(fd, SO_TYPE, SOCK_STREAM) || !has_option(fd, SO_ACCEPTCONN, 1) ||
        fcntl(fd, F_SETFL, O_NONBLOCK) != 0) {
        return FAIL_USAGE(failure, "what systemd passed in is not one listening Unix socket; give "
                                   "trackd.socket one ListenStream= with a path, and Accept=no");
    }
    *listener = fd;
    return true;
}

void systemd_notify(const char *state)
{
    const char *path = environment_value("NOTIFY_SOCKET");
    struct sockaddr_un address;
    failure_t unused;
    if (!path || !strchr("/@", path[0]) || !socket_address(path, &address, &unused)) {
        return;
    }
    address.sun_path[0] = path[0] == '@' ? 0 : '/';
    /* Kept, since the watchdog must be fed even when clients have taken every descriptor. */
    static int fd = -1;
    fd = fd < 0 ? socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0) : fd;
    if (fd >= 0) {
        sendto(fd, state, strlen(state), MSG_NOSIGNAL, (struct sockaddr *)&address,
               (socklen_t)(offsetof(struct sockaddr_un, sun_path) + strlen(path)));
    }
}

uint64_t systemd_watchdog_us(void)
{
    uint64_t watched = number_in("WATCHDOG_PID");
    return watched == 0 || watched == (uint64_t)getpid() ? number_in("WATCHDOG_USEC") : 0;
}
