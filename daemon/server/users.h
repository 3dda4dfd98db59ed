/* What each user may see, and how much of the daemon each has in use. */
#ifndef TRACK_DAEMON_SERVER_USERS_H
#define TRACK_DAEMON_SERVER_USERS_H

#include <sys/types.h>
#include <uthash.h>

#include "daemon/config/settings.h"

typedef struct {
    UT_hash_handle hh;
    uid_t uid;
    uint64_t connections;
    size_t held_bytes; /* frames that are half read or still in use, and unread answers */

    /* Of the requests that run: see requests.c. */
    unsigned reading_requests;
    unsigned large_requests;
    bool is_writing;
} user_t;

typedef struct {
    user_t *connected;
    bool has_readers;
    gid_t readers;
} users_t;

/* Fails if the settings name a group that does not exist. */
bool users_init(users_t *users, const settings_t *settings, failure_t *failure);
bool find_group(const char *name, gid_t *group, failure_t *failure);

/* Counts a connection. The result is valid until its last is counted out again. */
user_t *users_enter(users_t *users, uid_t uid);
void users_leave(users_t *users, user_t *user);

/* Whether the peer of the socket is root or in the readers' group, as it was when it connected. */
bool users_may_read_all(const users_t *users, int fd);

#endif
