/* The pairs of events that time launches. A launching thread claims its context's pool, opens a
 * sample, launches, and closes it. The collector reads it later and puts it back. */
#ifndef TRACK_SHIM_GPU_TIMING_SAMPLES_H
#define TRACK_SHIM_GPU_TIMING_SAMPLES_H

#include "shim/gpu/timing/events.h"
#include "shim/record/parameters.h"
#include "shim/record/rows.h"

enum { SAMPLES_PER_POOL_MAX = 2048 };
enum { OPENING_STAMP, CLOSING_STAMP, STAMPS_PER_SAMPLE };

/* One for each context. It is never freed: a thread may hold it when the host destroys that. */
struct sample_pool {
    const event_driver_t *driver;
    const void *context;
    _Atomic bool destroyed;
    _Atomic bool has_failed; /* the context does no more work, so no stamp is to be waited for */

    /* One launch at a time is timed, by the thread that holds `claimed`. */
    _Atomic bool claimed;
    _Atomic uint32_t phase; /* odd while a timed launch is being queued */
    unsigned made;

    unsigned destroy_calls; /* under the collector's lock: calls that may be destroying it */
    sample_t *spare;        /* under shim_lock */
    sample_t *pending;      /* under shim_lock, oldest first */
    sample_pool_t *next;
};

/* A pair of events or stamps, which is used again and again. */
struct sample {
    void *start;
    void *end;
    unsigned index;           /* among the pool's */
    _Atomic uint64_t *stamps; /* if not NULL, the device writes the times here; 0 until it has */
    bool ends_with_stamp;     /* and `end` is not recorded */
    uint8_t references_ahead; /* these three are the backend's */
    uint8_t references_generation;
    void *references;
    sample_pool_t *pool;
    void *stream;
    row_t *row;   /* NULL for a calibration */
    uint8_t kind; /* of calibration: the backend's own number */
    float weight;
    bool gated;
    bool is_cold;  /* the thread's last launch was of another kernel */
    bool is_a_try; /* it has neither a gate nor a known backlog, so its failing loses nothing */
    Track__TimingMethod method;
    uint8_t argument_count;
    int64_t arguments[ARGUMENTS_MAX];
    uint64_t host_ns; /* what starting it cost */
    uint32_t phase;
    uint64_t began_ns;
    const void *stream_handle; /* these two are for its stream's progress: see flight/streams.h */
    uint64_t began_ticks;
    _Atomic bool queued;  /* both events are recorded, or never will be */
    _Atomic bool spoiled; /* it does not measure the launch alone */
    _Atomic bool unused;  /* the launch failed, so nothing is lost with it */
    sample_t *prev;
    sample_t *next;
};

/* It never waits. False if another thread has the pool, or the process is exiting. */
bool samples_claim(sample_pool_t *pool);
void samples_release(sample_pool_t *pool);

/* Lends the claimant a sample, which is pending from now on. NULL if too many are pending, the
 * driver gives no events, or the process is exiting. */
sample_t *samples_open(sample_pool_t *pool, void *stream, row_t *row, Track__TimingMethod method);

/* Records one of its two events on its stream. A failure spoils it, and so does the exit. */
void samples_record(sample_t *sample, void *event);

/* Gives it up to the collector. */
void samples_close(sample_t *sample, bool launched);

/* A launch on `stream` was queued while the pool's phase went from `first` to `last`. */
void samples_spoil_overlapping(sample_pool_t *pool, const void *stream, uint32_t first,
                               uint32_t last);

/* Call it after queueing anything, with the phase from before: it may have slipped in between
 * another thread's two events. */
HOT void samples_check_overlap(sample_pool_t *pool, const void *stream, uint32_t first)
{
    uint32_t last = pool->phase;
    if (UNLIKELY(last != first || last % 2 == 1)) {
        samples_spoil_overlapping(pool, stream, first, last);
    }
}

#endif
