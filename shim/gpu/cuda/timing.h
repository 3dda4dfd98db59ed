/* Puts events, and a gate, around a launch that the sampler has chosen. No call here waits for the
 * device or for another thread: a launch that cannot be timed at once goes untimed. */
#ifndef TRACK_SHIM_GPU_CUDA_TIMING_H
#define TRACK_SHIM_GPU_CUDA_TIMING_H

#include "shim/gpu/cuda/collector.h"

/* Call it before the context's first kernel, because a later load can wait on a collective. */
void timing_prepare(context_t *context, CUstream stream);

/* Returns NULL if this launch is not timed. Otherwise the caller launches, and then calls
 * timing_end, whatever the result. */
sample_t *timing_begin(context_t *context, CUstream stream, tally_t *tally);
void timing_end(sample_t *sample, bool launched);

#endif
