/* Queues what goes before and after one timed launch: a gate, and two events or stamps. The caller
 * has claimed the context's pool. */
#ifndef TRACK_SHIM_GPU_CUDA_BRACKETS_H
#define TRACK_SHIM_GPU_CUDA_BRACKETS_H

#include "shim/gpu/cuda/contexts.h"

/* Whether a sample of `row` may be one behind a backlog. */
bool brackets_may_queue(const context_t *context, const row_t *row);

/* `row` is NULL for a calibration. With `by_stamps`, `method` only says whether there is a gate.
 * NULL if the pool has no sample to lend. */
sample_t *brackets_open(context_t *context, CUstream stream, row_t *row, Track__TimingMethod method,
                        bool by_stamps);

/* The device may have begun a sample before all of it was queued, which spoils it. If there was a
 * gate, that has then held up the host. */
typedef enum { CLOSED_IN_TIME, CLOSED_TOO_LATE, CLOSED_AFTER_STALL } closing_t;

/* Gives the sample up to the collector. */
closing_t brackets_close(sample_t *sample, bool launched);

/* What a calibration puts between the two. */
bool brackets_launch_empty(const context_t *context, CUstream stream, bool is_wide);

/* As gate_close. If the context's first gate is refused, it gives up. */
bool brackets_close_gate(context_t *context, CUstream stream);

/* No launch of the context will be timed, and the user is told why. */
void brackets_give_up(context_t *context, const char *obstacle);

#endif
