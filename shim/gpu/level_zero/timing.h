/* Times a launch by lending it a timestamp event. Events are read on the host's own threads, at
 * later launches and after waits, since no other thread could know when the loader shuts down. */
#ifndef TRACK_SHIM_GPU_LEVEL_ZERO_TIMING_H
#define TRACK_SHIM_GPU_LEVEL_ZERO_TIMING_H

#include "shim/gpu/level_zero/handles.h"

typedef struct timing_event timing_event_t;

/* For a launch that the sampler is due to look at. If it lends an event, `*event` is its handle,
 * and the caller must pass it to timing_settle. An event of the host's is never replaced. */
timing_event_t *timing_lend(const list_t *list, tally_t *tally, ze_handle_t *event);
void timing_settle(timing_event_t *lent, bool launched);

/* From now on nothing is lent: an event could end up in a graph, and be signalled by any replay. */
void timing_give_up(void);

#endif
