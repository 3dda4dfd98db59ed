/* What one process's flight record says. Its times are on the process's monotonic clock. */
#ifndef TRACK_DAEMON_MODEL_FLIGHT_FLIGHT_H
#define TRACK_DAEMON_MODEL_FLIGHT_FLIGHT_H

#include "daemon/model/launch_rows.h"

typedef struct {
    const process_t *process;
    const Track__Flight *record; /* empty, unless `has_record` */
    bool has_record;
    bool is_connected;
    uint64_t now_ns; /* the present if it is connected, and else when it was last heard of */
    bool knows_failed_device;
} flight_t;

/* In the reader's arena. */
flight_t flight_read(const reader_t *reader, const process_t *process);

/* The last record of its latest long wait in a collective that has ended, as of that record. */
flight_t flight_read_last_wait(const reader_t *reader, const process_t *process);

/* From then until `now_ns`. */
int64_t flight_age_ns(const flight_t *flight, uint64_t then_ns);

/* Whether the error may come from its launches. */
bool stream_has_failed(const flight_t *flight, const Track__StreamState *stream);

/* Whether it has work, no error, and has not been seen to advance for a second. */
bool stream_is_stuck(const flight_t *flight, const Track__StreamState *stream);

/* The same, or else it was held up in a collective when the process was killed. */
bool stream_is_held_up(const flight_t *flight, const Track__StreamState *stream);

/* Of those, one that is in a collective, and else the one that has stood longest; or NULL. */
const Track__StreamState *flight_held_up_stream(const flight_t *flight);

/* A row of any kind by its number, in the definitions' arena. */
launch_row_t flight_row(definitions_t *definitions, uint32_t number);

/* A thread that is in one call, or in a compile. */
typedef struct {
    uint32_t thread; /* 0 is unknown */
    uint32_t pid;    /* a compile worker's, or the process's own */
    const char *activity;
    const char *callsite; /* may be NULL */
    uint64_t since_ns;
    bool is_compile;
} blocked_t;

/* Calls, and then compiles, of each thread the innermost. They are in the reader's arena. */
blocked_t *flight_blocked(const flight_t *flight, const reader_t *reader, size_t *count);

/* The first error of any of its processes, in `arena`; or NULL. */
const char *session_error_name(const reader_t *reader, const session_t *session, arena_t *arena);

#endif
