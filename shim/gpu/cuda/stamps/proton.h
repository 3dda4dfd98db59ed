/* Keeps the shim's own kernels out of Proton's profile, so that stamps can go on beside it. Proton
 * is given three of CUPTI's functions with a filter around them. Nobody else is. */
#ifndef TRACK_SHIM_GPU_CUDA_STAMPS_PROTON_H
#define TRACK_SHIM_GPU_CUDA_STAMPS_PROTON_H

#include "shim/host/compiler.h"

/* Whoever launches a kernel of the shim's sets it for that call. */
extern THREAD_LOCAL bool launching_own_kernel;

/* In the place of dlsym, for a name of CUPTI's in a given library. It must be jumped to, since its
 * return address tells who asks. */
void *proton_find_filtered(void *handle, const char *name);

/* How often Proton has started or stopped tracing. */
uint32_t proton_switches(void);

#endif
