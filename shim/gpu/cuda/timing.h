/* Puts stamps or events around a launch that the sampler has chosen, and a gate unless work is
 * queued ahead. No call here waits for the device or for another thread: a launch that cannot be
 * timed at once goes untimed. */
#ifndef TRACK_SHIM_GPU_CUDA_TIMING_H
#define TRACK_SHIM_GPU_CUDA_TIMING_H

#include "shim/gpu/cuda/contexts.h"

/* The legacy stream cannot be touched while a stream that it would wait for is being captured. */
bool timing_may_use(CUstream stream);

/* Makes the context's gate and calibrates it, unless that is done. */
void timing_prepare(context_t *context, CUstream stream);

typedef enum {
    WORK_PLAIN_KERNEL, /* one that suits stamps */
    WORK_MAY_BLOCK,    /* its call may wait for its stream, so it gets no gate */
    WORK_OTHER,
} timed_work_t;

/* Returns NULL if this launch is not timed. Otherwise the caller launches, and then calls
 * timing_end, whatever the result. */
sample_t *timing_begin(context_t *context, CUstream stream, tally_t *tally, timed_work_t work);
void timing_end(sample_t *sample, bool launched);

#endif
