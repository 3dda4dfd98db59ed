/* Names a handle that the driver has accepted. */
#ifndef TRACK_SHIM_CUDA_NAMES_H
#define TRACK_SHIM_CUDA_NAMES_H

#include "shim/cuda/types.h"
#include "shim/functions.h"

/* The function that `handle` is bound to, asking the driver if it is not bound yet. NULL when out
 * of memory. */
const function_t *cuda_function_of(CUfunction handle);

#endif
