/* The time axis. Time is counted in slots of 2 s since 1970. A window is 2^n slots that start at a
 * multiple of 2^n, so the windows of all processes line up, and younger ones fit into older ones.
 */
#ifndef TRACK_PROTO_SPANS_H
#define TRACK_PROTO_SPANS_H

#include <stdbool.h>

#include "stored.pb-c.h"

static const int64_t SLOT_NS = 2000000000;
static const int64_t LAST_SLOT = INT64_MAX / 2000000000 - (1 << 23);

/* A window is no longer than its age divided by this, while its session has room. */
enum { WINDOW_RATIO = 30 };

/* In slots. `end` is not part of it. */
typedef struct {
    int64_t start;
    int64_t end;
} span_t;

static inline bool spans_overlap(span_t a, span_t b)
{
    return a.start < b.end && b.start < a.end;
}

static inline span_t spans_join(span_t a, span_t b)
{
    return (span_t){a.start < b.start ? a.start : b.start, a.end > b.end ? a.end : b.end};
}

/* The windows as they are at the slot `latest`. */
typedef struct {
    int64_t latest;
    uint32_t ratio;
} axis_t;

int64_t slot_of(int64_t unix_ns);

/* The slot of what a process sent at `clock`. That may be NULL, for the process's start. */
int64_t slot_of_clock(const Track__Process *process, const Track__ClockAnchor *clock);

/* From the process's start to its latest batch. */
span_t span_of_process(const Track__Process *process, const Track__StoredProgress *progress);

/* The least span of whole windows that holds `span`, which must not be empty. */
span_t axis_widen(axis_t axis, span_t span);

/* A window's span as the number in its key, which sorts by the start. */
uint64_t span_as_number(span_t span);
span_t span_of_number(uint64_t number);

#endif
