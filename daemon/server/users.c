#include "daemon/server/users.h"

#include <errno.h>
#include <grp.h>
#include <sys/socket.h>

#include "proto/base/system.h"

bool find_group(const char *name, gid_t *group, failure_t *failure)
{
    const struct group *found = getgrnam(name);
    uint64_t number = found ? found->gr_gid : 0;
    if (!found && !parse_unsigned(name, UINT32_MAX - 1, &number)) {
        return FAIL_USAGE(failure, "there is no group '%.100s'; create it, or name another", name);
    }
    *group = (gid_t)number;
    return true;
}

bool users_init(users_t *users, const settings_t *settings, failure_t *failure)
{
    *users = (users_t){0};
    users->has_readers = find_group(settings->readers_group ? settings->readers_group : "trackd",
                                    &users->readers, failure);
    return users->has_readers || !settings->readers_group;
}

user_t *users_enter(users_t *users, uid_t uid)
{
    user_t *user;
    HASH_FIND(hh, users->connected, &uid, sizeof uid, user);
    if (!user) {
        user = calloc(1, sizeof *user);
        require_memory(user);
        user->uid = uid;
        HASH_ADD(hh, users->connected, uid, sizeof uid, user);
    }
    user->connections++;
    return user;
}

void users_leave(users_t *users, user_t *user)
{
    if (--user->connections == 0) {
        HASH_DEL(users->connected, user);
        free(user);
    }
}

static bool peer_is_in(int fd, gid_t group)
{
    socklen_t size = 0;
    if (getsockopt(fd, SOL_SOCKET, SO_PEERGROUPS, NULL, &size) == 0 || errno != ERANGE) {
        return false;
    }
    gid_t *groups = malloc(size);
    bool found = false;
    if (groups && getsockopt(fd, SOL_SOCKET, SO_PEERGROUPS, groups, &size) == 0) {
        for (size_t i = 0; i < size / sizeof *groups; i++) {
            found |= groups[i] == group;
        }
    }
    free(groups);
    return found;
}

bool users_may_read_all(const users_t *users, int fd)
{
    struct ucred peer;
    return getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){sizeof peer}) == 0 &&
           (peer.uid == 0 ||
            (users->has_readers && (peer.gid == users->readers || peer_is_in(fd, users->readers))));
}
