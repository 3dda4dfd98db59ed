#include "proto/env/location.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "proto/base/buffer.h"
#include "proto/base/system.h"

static const uint32_t NETWORK_FILE_SYSTEMS[] = {
    0x6969,     /* NFS */
    0x517b,     /* SMB */
    0xff534d42, /* CIFS */
    0xfe534d42, /* SMB2 */
    0x0bd00bd0, /* Lustre */
    0x47504653, /* GPFS */
    0x19830326, /* BeeGFS */
    0x00c36400, /* Ceph */
    0x5346414f, /* OpenAFS */
    0x6b414653, /* kAFS */
    0xaad7aaea, /* PanFS */
    0x18031977, /* WekaFS */
    0x65735546, /* FUSE, as in GlusterFS and sshfs */
};

const char *environment_value(const char *name)
{
    const char *value = getenv(name);
    return value && *value ? value : NULL;
}

location_hints_t location_hints_from_environment(void)
{
    return (location_hints_t){
        .track_socket = environment_value("TRACK_SOCKET"),
        .track_dir = environment_value("TRACK_DIR"),
        .state_home = environment_value("XDG_STATE_HOME"),
        .home = environment_value("HOME"),
    };
}

bool path_join(char out[PATH_MAX], const char *directory, const char *name, failure_t *failure)
{
    size_t length = strlen(directory);
    const char *separator = length > 0 && directory[length - 1] == '/' ? "" : "/";
    if (snprintf(out, PATH_MAX, "%s%s%s", directory, separator, name) >= PATH_MAX) {
        return FAIL(failure, "the path %.60s... is longer than %d bytes; choose a shorter one", out,
                    PATH_MAX - 1);
    }
    return true;
}

static bool make_absolute(char out[PATH_MAX], const char *path, const location_hints_t *hints,
                          failure_t *failure)
{
    if (path[0] == '/') {
        return path_join(out, "/", path + 1, failure);
    }
    char current[PATH_MAX];
    const char *base =
        hints->working_directory ? hints->working_directory : getcwd(current, sizeof current);
    if (!base) {
        return FAIL(failure, "cannot resolve %s: %s; give an absolute path", path, strerror(errno));
    }
    return path_join(out, base, path, failure);
}

/* Cuts `path` back to the part of it that exists. */
static void nearest_existing(char *path)
{
    char *slash;
    while (access(path, F_OK) != 0 && (slash = strrchr(path, '/')) && path[1]) {
        slash[slash == path] = 0;
    }
}

bool on_network_file_system(const char *path)
{
    struct statfs system;
    if (statfs(path, &system) != 0) {
        return false;
    }
    for (size_t i = 0; i < COUNT_OF(NETWORK_FILE_SYSTEMS); i++) {
        if ((uint32_t)system.f_type == NETWORK_FILE_SYSTEMS[i]) {
            return true;
        }
    }
    return false;
}

static bool can_hold_store(const char *directory)
{
    char existing[PATH_MAX];
    snprintf(existing, sizeof existing, "%s", directory);
    nearest_existing(existing);
    return access(existing, W_OK) == 0 && !on_network_file_system(existing);
}

static bool default_directory(const location_hints_t *hints, location_t *location,
                              failure_t *failure)
{
    bool by_xdg = hints->state_home && hints->state_home[0] == '/';
    const char *base = by_xdg ? hints->state_home : hints->home;
    if (base && base[0] == '/') {
        if (!path_join(location->directory, base, by_xdg ? "trackd" : ".local/state/trackd",
                       failure)) {
            return false;
        }
        if (can_hold_store(location->directory)) {
            return true;
        }
    }
    snprintf(location->directory, PATH_MAX, "/var/tmp/trackd-%u", (unsigned)geteuid());
    location->in_shared_parent = true;
    return true;
}

bool location_resolve(const location_hints_t *hints, location_t *location, failure_t *failure)
{
    location->private_daemon = false;
    location->in_shared_parent = false;
    location->output[0] = 0;
    if (hints->track_output &&
        !make_absolute(location->output, hints->track_output, hints, failure)) {
        return false;
    }
    if (!(hints->track_dir ? make_absolute(location->directory, hints->track_dir, hints, failure)
                           : default_directory(hints, location, failure))) {
        return false;
    }
    if (hints->track_socket) {
        return make_absolute(location->socket, hints->track_socket, hints, failure);
    }
    if (!hints->track_dir && access(SYSTEM_SOCKET, F_OK) == 0) {
        return make_absolute(location->socket, SYSTEM_SOCKET, hints, failure);
    }
    location->private_daemon = true;
    return path_join(location->socket, location->directory, SOCKET_NAME, failure);
}

bool make_directories(const char *path, mode_t mode, failure_t *failure)
{
    char partial[PATH_MAX];
    size_t length = strlen(path);
    if (length >= sizeof partial) {
        return FAIL(failure, "the path %.60s... is too long; choose a shorter one", path);
    }
    for (size_t end = 1; end <= length; end++) {
        if (end < length && path[end] != '/') {
            continue;
        }
        memcpy(partial, path, end);
        partial[end] = 0;
        int cause = mkdir(partial, mode) == 0 ? ENOTDIR : errno;
        struct stat status;
        if (stat_at(AT_FDCWD, partial, &status, 0) != 0 || !S_ISDIR(status.st_mode)) {
            return FAIL(failure,
                        "cannot make the directory %s: %s; choose a directory that you can write "
                        "to%s",
                        partial, strerror(cause == EEXIST ? ENOTDIR : cause),
                        mode == 0700 ? " (TRACK_DIR)" : "");
        }
    }
    return true;
}

bool location_prepare(const location_t *location, failure_t *failure)
{
    if (!make_directories(location->directory, 0700, failure)) {
        return false;
    }
    struct stat status;
    if (location->in_shared_parent &&
        (stat_at(AT_FDCWD, location->directory, &status, AT_SYMLINK_NOFOLLOW) != 0 ||
         !S_ISDIR(status.st_mode) || status.st_uid != geteuid() || (status.st_mode & 022))) {
        return FAIL(failure, "%s is not yours alone; remove it, or set TRACK_DIR to another place",
                    location->directory);
    }
    return true;
}

bool socket_address(const char *path, struct sockaddr_un *address, failure_t *failure)
{
    size_t length = strlen(path);
    if (length >= sizeof address->sun_path) {
        return FAIL(failure,
                    "the socket path %.300s is too long (%zu bytes, and Linux allows %zu); choose "
                    "a shorter TRACK_DIR or TRACK_SOCKET",
                    path, length, sizeof address->sun_path - 1);
    }
    *address = (struct sockaddr_un){.sun_family = AF_UNIX};
    memcpy(address->sun_path, path, length);
    return true;
}
