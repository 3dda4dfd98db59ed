/* Names a handle that the driver has accepted. */
#ifndef TRACK_SHIM_GPU_CUDA_NAMES_H
#define TRACK_SHIM_GPU_CUDA_NAMES_H

#include "shim/gpu/cuda/types.h"
#include "shim/record/functions.h"

/* The function that `handle` is bound to, asking the driver if it is not bound yet. NULL when out
 * of memory. */
const function_t *cuda_function_of(CUfunction handle);

/* A CUkernel's function has a module of its own, so only the kernel leads to their binary. */
void cuda_name_after_kernel(CUfunction function, CUfunction kernel);

/* See backend_t.bind. */
const function_t *cuda_bind(const void *handle, const void *module, function_facts_t facts);

#endif
