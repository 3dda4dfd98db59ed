/* Carries the shape of a cuBLAS call from its capture to the node that it became. */
#ifndef TRACK_SHIM_GPU_CUDA_GRAPHS_CAPTURED_GEMMS_H
#define TRACK_SHIM_GPU_CUDA_GRAPHS_CAPTURED_GEMMS_H

#include "shim/gpu/cuda/types.h"
#include "shim/record/functions.h"

/* A launch of `handle` has just gone into the capture of `stream`. The latest 16,384 are kept. */
void captured_gemms_note(CUstream stream, CUfunction handle, uint32_t gemm);

/* 0 unless that node, or one that it is a copy of, was captured as a launch of `function` inside
 * such a call. */
uint32_t captured_gemms_find(CUgraphNode node, const function_t *function);

#endif
