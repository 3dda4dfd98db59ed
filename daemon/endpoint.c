#include "daemon/endpoint.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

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
        if (tries == LOCK_TRIES || is_served(address)) {
            return FAIL(failure,
                        "another trackd is using %s; use that one, or stop it with trackctl stop",
                        endpoint->directory);
        }
        usleep(LOCK_RETRY_US);
    }
    return true;
}

bool endpoint_claim(endpoint_t *endpoint, const char *directory, failure_t *failure)
{
    *endpoint = (endpoint_t){.lock = -1, .listener = -1};
    location_t location;
    struct sockaddr_un address;
    if (!location_resolve(&(location_hints_t){.track_dir = directory}, &location, failure) ||
        !socket_address(location.socket, &address, failure) ||
        !location_prepare(&location, failure)) {
        return false;
    }
    memcpy(endpoint->directory, location.directory, PATH_MAX);
    memcpy(endpoint->socket_path, location.socket, PATH_MAX);
    return take_lock(endpoint, &address, failure);
}

bool endpoint_listen(endpoint_t *endpoint, failure_t *failure)
{
    const char *path = endpoint->socket_path;
    struct sockaddr_un address;
    struct stat status;
    if (!socket_address(path, &address, failure)) {
        return false;
    }
    if (lstat(path, &status) == 0 && !S_ISSOCK(status.st_mode)) {
        return FAIL(failure, "%s is in the way, and is not a socket; move it", path);
    }
    unlink(path);
    endpoint->listener = new_socket();
    if (endpoint->listener < 0 ||
        bind(endpoint->listener, (const struct sockaddr *)&address, sizeof address) != 0 ||
        listen(endpoint->listener, SOMAXCONN) != 0 || lstat(path, &status) != 0) {
        return FAIL(failure, "cannot listen on %s: %s; choose a directory on a local file system",
                    path, strerror(errno));
    }
    endpoint->socket_inode = status.st_ino;
    return true;
}

bool endpoint_is_reachable(const endpoint_t *endpoint)
{
    struct stat status;
    return lstat(endpoint->socket_path, &status) == 0 && status.st_ino == endpoint->socket_inode;
}

void endpoint_withdraw(const endpoint_t *endpoint)
{
    if (endpoint_is_reachable(endpoint)) {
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
