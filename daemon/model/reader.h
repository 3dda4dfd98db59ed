/* All that is needed to read sessions from the store, with no request at hand. */
#ifndef TRACK_DAEMON_MODEL_READER_H
#define TRACK_DAEMON_MODEL_READER_H

#include "daemon/config/health.h"
#include "daemon/model/number.h"
#include "daemon/store/keys.h"
#include "proto/frame.h"

typedef struct {
    uid_t owner;
    uint8_t id[PROCESS_ID_SIZE];
} connected_t;

/* A copy of what the event loop knew when it handed a job to another thread. */
typedef struct {
    buffer_t connected; /* connected_t, for each process that has a connection, as
                           connected_position orders them */
    health_t health;
} daemon_state_t;

/* It owns none of these. Sessions and their processes are read into the arena. */
typedef struct {
    transaction_t *transaction;
    arena_t *arena;
    const daemon_state_t *state;
} reader_t;

#endif
