/* Where the daemon's socket and the user's private directory are. The shim and trackctl must
 * agree on both, so both ask here. */
#ifndef TRACK_PROTO_ENV_LOCATION_H
#define TRACK_PROTO_ENV_LOCATION_H

#include <limits.h>
#include <sys/types.h>
#include <sys/un.h>

#include "proto/base/failure.h"

#define SYSTEM_SOCKET "/run/trackd/trackd.sock"
#define SOCKET_NAME "trackd.sock"

/* The variables that decide, each NULL when unset. The strings are borrowed. */
typedef struct {
    const char *track_socket;
    const char *track_dir;
    const char *track_output; /* only for a process that is recorded, or runs one */
    const char *state_home;
    const char *home;
    const char *working_directory; /* for relative paths; NULL for the current one */
} location_hints_t;

typedef struct {
    char socket[PATH_MAX];
    char directory[PATH_MAX]; /* holds the spool, and the store of a private daemon */
    char output[PATH_MAX];    /* unless empty, records go here and to no daemon */
    bool private_daemon;      /* trackctl may start and stop the daemon at `socket` */
    bool in_shared_parent;    /* someone else could have made `directory` first */
} location_t;

/* Gives NULL for a variable that is unset or empty. */
const char *environment_value(const char *name);

location_hints_t location_hints_from_environment(void);

/* Fills `location` with absolute paths. Creates nothing. */
bool location_resolve(const location_hints_t *hints, location_t *location, failure_t *failure);

/* Creates the private directory, for the user alone, or checks that it can be trusted. */
bool location_prepare(const location_t *location, failure_t *failure);

/* Creates `path` and its parents where they are missing. */
bool make_directories(const char *path, mode_t mode, failure_t *failure);

/* Writes `directory`/`name`. Fails rather than truncate. */
bool path_join(char out[PATH_MAX], const char *directory, const char *name, failure_t *failure);

/* Fails rather than truncate. */
bool socket_address(const char *path, struct sockaddr_un *address, failure_t *failure);

bool on_network_file_system(const char *path);

#endif
