#include "daemon/server/endpoint.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include "daemon/server/systemd.h"
#include "daemon/server/users.h"

/* A daemon that is stopping has withdrawn its socket, and still holds the lock for a moment. */
enum { LOCK_TRIES = 500, LOCK_RETRY_US = 10000 };

static int new_socket(void)
{
    return socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
}

static bool is_served(const struct sockaddr_un *address)
{
    int fd = new_socket();
    bool served = fd >= 0 && (connect(fd, (const struct sockaddr *)address, sizeof *address) == 0 ||
                              errno == EAGAIN);
    if (fd >= 0) {
        close(fd);
    }
    return served;
}

static bool take_lock(endpoint_t *endpoint, const struct sockaddr_un *address, failure_t *failure)
{
    char path[PATH_MAX];
    if (!path_join(path, endpoint->directory, "trackd.lock", failure)) {
        return false;
    }
    endpoint->lock = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    for (int tries = 1; endpoint->lock < 0 || flock(endpoint->lock, LOCK_EX | LOCK_NB) != 0;
         tries++) {
        if (errno != EWOULDBLOCK) {
            return FAIL(failure,
                        "cannot lock %s: %s; the store needs a writable local file system with "
                        "working locks: choose such a directory (TRACK_DIR, or trackd --dir)",
                        path, strerror(errno));
        }
        if (tries == LOCK_TRIES || (!endpoint->is_systemds && is_served(address))) {
            return FAIL(failure,
                        "another trackd is using %s; use that one, or stop it with trackctl stop",
                        endpoint->directory);
        }
        usleep(LOCK_RETRY_US);
    }
    return true;
}

/* Others must be able to pass through it, if the mode lets them use the socket. */
static bool make_socket_directory(const char *socket_path, mode_t socket_mode, failure_t *failure)
{
    char directory[PATH_MAX];
    snprintf(directory, sizeof directory, "%.*s", (int)(strrchr(socket_path, '/') - socket_path),
             socket_path);
    mode_t mask = umask(0);
    bool made = make_directories(directory, socket_mode & 077 ? 0711 : 0700, failure);
    umask(mask);
    return made;
}

bool endpoint_claim(endpoint_t *endpoint, const settings_t *settings, failure_t *failure)
{
    *endpoint = (endpoint_t){.lock = -1};
    location_hints_t hints = {.track_dir = settings->directory, .track_socket = settings->socket};
    location_t location;
    struct sockaddr_un address = {0};
    if (!systemd_take_listener(&endpoint->listener, failure) ||
        !location_resolve(&hints, &location, failure)) {
        return false;
    }
    endpoint->is_systemds = endpoint->listener >= 0;
    if (endpoint->is_systemds) {
        getsockname(endpoint->listener, (struct sockaddr *)&address, &(socklen_t){sizeof address});
    } else if (!socket_address(location.socket, &address, failure) ||
               !make_socket_directory(location.socket, (mode_t)settings->socket_mode, failure)) {
        return false;
    }
    memcpy(endpoint->directory, location.directory, PATH_MAX);
    memcpy(endpoint->socket_path, address.sun_path, sizeof address.sun_path);
    return location_prepare(&location, failure) && take_lock(endpoint, &address, failure);
}

bool endpoint_listen(endpoint_t *endpoint, const settings_t *settings, failure_t *failure)
{
    const char *path = endpoint->socket_path;
    struct sockaddr_un address;
    struct stat status;
    gid_t group = (gid_t)-1;
    if (endpoint->is_systemds) {
        return true;
    }
    if (!socket_address(path, &address, failure) ||
        (settings->socket_group && !find_group(settings->socket_group, &group, failure))) {
        return false;
    }
    if (lstat(path, &status) == 0 && !S_ISSOCK(status.st_mode)) {
        return FAIL(failure, "%s is in the way, and is not a socket; move it", path);
    }
    if (is_served(&address)) {
        return FAIL(failure, "something else listens on %s; stop it, or choose another --socket",
                    path);
    }
    unlink(path);
    endpoint->listener = new_socket();
    if (endpoint->listener < 0 ||
        bind(endpoint->listener, (const struct sockaddr *)&address, sizeof address) != 0 ||
        (settings->socket_group && lchown(path, (uid_t)-1, group) != 0) ||
        chmod(path, (mode_t)settings->socket_mode) != 0 ||
        listen(endpoint->listener, SOMAXCONN) != 0 || lstat(path, &status) != 0) {
        return FAIL(failure,
                    "cannot listen on %s: %s; choose a directory of yours on a local file system",
                    path, strerror(errno));
    }
    endpoint->socket_inode = status.st_ino;
    return true;
}

bool endpoint_is_reachable(const endpoint_t *endpoint)
{
    struct stat status;
    return endpoint->is_systemds ||
           (lstat(endpoint->socket_path, &status) == 0 && status.st_ino == endpoint->socket_inode);
}

void endpoint_withdraw(const endpoint_t *endpoint)
{
    if (!endpoint->is_systemds && endpoint_is_reachable(endpoint)) {
        unlink(endpoint->socket_path);
    }
}

void endpoint_release(endpoint_t *endpoint)
{
    if (endpoint->listener >= 0) {
        close(endpoint->listener);
    }
    if (endpoint->lock >= 0) {
        close(endpoint->lock);
    }
    endpoint->listener = endpoint->lock = -1;
}
