/* Which kind of memory an address is in. Asking the driver takes longer than the rest of what a
 * copy costs, so some addresses of device memory are remembered, until any is freed. */
#ifndef TRACK_SHIM_GPU_CUDA_CALLS_ADDRESSES_H
#define TRACK_SHIM_GPU_CUDA_CALLS_ADDRESSES_H

#include "shim/gpu/cuda/types.h"

typedef struct {
    uint8_t memory; /* a Track__Row__Memory */
    int ordinal;    /* of a device's memory, or -1 */
} residence_t;

residence_t residence_of(CUdeviceptr address);

/* Device memory is about to go, and its addresses may be given to another kind. */
void addresses_forget(void);

#endif
