/* What the sampler has learnt of a function, or of a family of graphs. Any thread may write it, and
 * an update that is lost in a race does no harm. */
#ifndef TRACK_SHIM_RECORD_SAMPLING_TIME_HISTORY_H
#define TRACK_SHIM_RECORD_SAMPLING_TIME_HISTORY_H

#include "shim/host/compiler.h"

/* All zeros is new. */
typedef struct {
    _Atomic float mean_ns;   /* a moving average */
    _Atomic float variation; /* the same, of the squared relative distance from what was expected */
    _Atomic uint32_t samples; /* that were read */
    _Atomic uint32_t first_tries;
    uint32_t generation;                          /* see rows.c */
    const _Atomic uint64_t *_Atomic newest_count; /* the launches of its newest row */
} time_history_t;

#endif
