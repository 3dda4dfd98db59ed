/* Asks the driver whether a stream has finished. Marks alone cannot tell a stream that is idle from
 * one that is stuck in the launches after its last mark. */
#ifndef TRACK_SHIM_GPU_CUDA_FLIGHT_POLLING_H
#define TRACK_SHIM_GPU_CUDA_FLIGHT_POLLING_H

#include "shim/gpu/cuda/contexts.h"

/* For the collector, while the context cannot be destroyed: the streams that the sender doubts, or
 * with `all` each of them. */
void polling_ask_about(const context_t *context, bool all);

/* That context has been destroyed, and its captures will never end. */
void polling_forget_captures_in(CUcontext context);

void polling_reset_in_child(void);

#endif
