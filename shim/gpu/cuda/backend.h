/* NVIDIA's driver. */
#ifndef TRACK_SHIM_GPU_CUDA_BACKEND_H
#define TRACK_SHIM_GPU_CUDA_BACKEND_H

#include "shim/process/backend.h"

extern const backend_t CUDA_BACKEND;

#endif
