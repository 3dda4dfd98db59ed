/* Where one process's wall time went, under each of its labels. */
#ifndef TRACK_DAEMON_QUERY_SUMMARY_CAUSES_H
#define TRACK_DAEMON_QUERY_SUMMARY_CAUSES_H

#include "daemon/query/select/visit.h"

/* Each is a sum, and includes the labels below. Times are in nanoseconds. */
typedef enum {
    ENTRIES,
    WALL,
    START_UP, /* before the first use of a GPU, less any compiling */
    LAUNCHES,
    HOST_CALLS,    /* launches, replays, copies and fills: what the host pays for */
    PACED_CALLS,   /* those of a process whose pace is known, */
    LAUNCHING,     /* and what they take at that pace */
    TIMED_CALLS,   /* launches and replays that have a device time, */
    UNTIMED_CALLS, /* and those that have none */
    DEVICE,        /* as `query` has it */
    COPY,
    COPY_BYTES,
    COPY_HOST,
    UNTIMED_COPY_HOST, /* the part of it in copies that have no device time */
    SYNC,
    AWAITED, /* SYNC and timed copies' COPY_HOST, as far as the process's GPU work explains them */
    WAITING,
    COMPILE,
    AUTOTUNING, /* a part of COMPILE */

    /* For one of the process's GPUs, on average: */
    GPU_BUSY,
    GPU_WORK, /* less an autotuner's trials, which count as compiling */
    GPU_COPY,
    GPU_WAITING,
    AMOUNTS
} amount_t;

enum { COMPILERS_MAX = 24 };

/* The names that a request has met. The last place is for any further ones. */
typedef struct {
    const char *names[COMPILERS_MAX];
} compilers_t;

/* All zeros is nothing. */
typedef struct {
    double amounts[AMOUNTS];
    double *by_compiler; /* NULL, or COMPILERS_MAX of them */
    const char *error;   /* the name of a GPU error, or NULL */
    double stuck_ns;     /* the longest that a stream has been stuck for */
    bool lacks_wall;     /* then ENTRIES is unknown too */
    bool lacks_start_up;
    bool is_filtered; /* by run --kernel, so the GPU may have done more */
    bool lacks_calls; /* it used a GPU on which its copies and waits were not recorded */
} causes_t;

typedef struct {
    causes_t *labels; /* by number; 0 is the whole process */
    size_t count;
    uint32_t streams;   /* the most that one of its GPUs was given much work on; 0 is unknown */
    bool records_calls; /* else its copies and waits are unknown */
    bool knows_start_up;
    bool has_work;
    int64_t from_unix_ns; /* the part of its life that the figures cover */
    int64_t to_unix_ns;
} process_causes_t;

static inline causes_t *causes_under(process_causes_t *process, uint32_t label)
{
    process->has_work = true;
    return &process->labels[label < process->count ? label : 0];
}

/* Of the walk's process, within the request's window. It lasts as long as the definitions. */
process_causes_t causes_of_process(walk_t *walk, compilers_t *compilers);

/* Adds `scale` times `more`. */
void causes_add(causes_t *sum, const causes_t *more, double scale, arena_t *arena);

#endif
