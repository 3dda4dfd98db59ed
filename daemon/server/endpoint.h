/* The daemon's claim on its directory, and the socket in it. */
#ifndef TRACK_DAEMON_SERVER_ENDPOINT_H
#define TRACK_DAEMON_SERVER_ENDPOINT_H

#include <sys/types.h>

#include "daemon/config/settings.h"
#include "proto/env/location.h"

typedef struct {
    char directory[PATH_MAX];
    char socket_path[PATH_MAX];
    int lock;
    int listener; /* -1 when not listening */
    ino_t socket_inode;
    bool is_systemds; /* it made the socket, and keeps it for the next daemon */
} endpoint_t;

/* Creates the directory and locks it. Fails, harming nothing, if another daemon has it. */
bool endpoint_claim(endpoint_t *endpoint, const settings_t *settings, failure_t *failure);

/* Replaces a stale socket, but never a live one or another kind of file. */
bool endpoint_listen(endpoint_t *endpoint, const settings_t *settings, failure_t *failure);

/* Whether the socket is still where clients look for it. */
bool endpoint_is_reachable(const endpoint_t *endpoint);

/* New clients find no socket from now on. Those that have connected can still be accepted. */
void endpoint_withdraw(const endpoint_t *endpoint);

void endpoint_release(endpoint_t *endpoint);

#endif
