/* Times a launch by lending it a timestamp event. Events are read on the host's own threads, at
 * later launches and after waits, since no other thread could know when the loader shuts down. */
#ifndef TRACK_SHIM_GPU_LEVEL_ZERO_TIMING_H
#define TRACK_SHIM_GPU_LEVEL_ZERO_TIMING_H

#include "shim/gpu/level_zero/handles.h"

typedef struct loan loan_t;

/* For a launch that the sampler is due to look at. If it gives a loan, `*event` is that loan's, and
 * the caller must pass the loan to timing_settle. An event of the host's is never replaced. */
loan_t *timing_lend(const list_t *list, tally_t *tally, ze_handle_t *event);
void timing_settle(loan_t *loan, bool launched);

/* From now on nothing is lent: an event could end up in a graph, and be signalled by any replay. */
void timing_give_up(void);

#endif
