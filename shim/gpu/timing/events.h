/* What timing needs of a driver that has events. Only sampled launches and the collector call
 * through this table. */
#ifndef TRACK_SHIM_GPU_TIMING_EVENTS_H
#define TRACK_SHIM_GPU_TIMING_EVENTS_H

#include "shim/host/compiler.h"

/* CUDA and HIP give these two the same handles. A backend never passes NULL for a stream. */
#define LEGACY_STREAM ((void *)1)
#define PER_THREAD_STREAM ((void *)2)

typedef struct sample sample_t;
typedef struct sample_pool sample_pool_t;

/* After the last, the context does no more work, and the user is told so by other means. */
typedef enum { EVENT_REACHED, EVENT_PENDING, EVENT_FAILED, EVENT_FATAL } event_state_t;

typedef enum { COLLECT_RUNNING, COLLECT_FINISHING, COLLECT_EXITING } collect_stage_t;

/* Work of a driver's own that the collector's thread does too. The first two run under its lock. */
typedef struct {
    void (*after_reading)(sample_pool_t *pool, bool is_last);
    bool (*round)(collect_stage_t stage); /* returns whether work remains */
    void (*before_destroy)(sample_pool_t *pool);
    bool (*has_unread)(void);
    bool (*is_in_long_call)(void);
} collector_chores_t;

typedef struct {
    bool (*create)(void **event);
    bool (*record)(void *event, void *stream);
    event_state_t (*query)(void *event);
    bool (*elapsed)(float *ms, void *start, void *end);
    bool (*is_capturing)(void *stream); /* true too if the driver will not say */

    /* Runs `read` where it may ask about the pool's events, and cannot break a capture. */
    void (*visit)(sample_pool_t *pool, void (*read)(sample_pool_t *pool));

    /* A calibration's sample is over. `raw_ns` is NULL if it measured nothing. */
    void (*calibrated)(const sample_t *sample, const uint64_t *raw_ns);

    /* What to take off a launch's time from stamp to stamp. NULL if the driver has no stamps. */
    int32_t (*drift_ns)(const sample_t *sample);

    const collector_chores_t *chores; /* may be NULL */
} event_driver_t;

#endif
