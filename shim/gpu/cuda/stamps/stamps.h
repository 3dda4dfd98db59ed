/* Times a launch in a stream by two kernels that write the device's clock to host memory. The
 * second is a programmatic dependent launch, so it starts without the flush that delays an event by
 * steps of 0.8 us. The program's own launch is not changed. */
#ifndef TRACK_SHIM_GPU_CUDA_STAMPS_STAMPS_H
#define TRACK_SHIM_GPU_CUDA_STAMPS_STAMPS_H

#include "shim/gpu/cuda/contexts.h"

/* The caller of the first four has claimed the context's pool. */

/* Gives the context room for stamps, if its device can run them and the user allows it. */
void stamps_prepare(context_t *context, CUstream stream);

/* Whether a launch is to be timed by stamps now, and not by events. */
bool stamps_are_usable(const context_t *context);

/* Each queues one stamp of the sample, and the first also any spacers that it needs. A failure
 * spoils the sample, and ends the context's stamps. */
void stamps_open(sample_t *sample);
void stamps_close(sample_t *sample);

/* A kernel that may start before the one ahead has ended would start before its stamp has. */
bool stamps_suit(const CUlaunchConfig *config);

#endif
