/* The shape of a cuBLAS call, ready to be shown. */
#ifndef TRACK_DAEMON_MODEL_GEMM_H
#define TRACK_DAEMON_MODEL_GEMM_H

#include "proto/base/arena.h"
#include "record.pb-c.h"

/* A matrix product in row-major terms, as PyTorch has it: C[M, N] = A[M, K] B[K, N]. */
typedef struct {
    const char *shape; /* these two are JSON, and NULL if there is no such product */
    const char *types;
    double flops;
} gemm_t;

/* `stored` may be NULL. The texts are in `arena`. */
gemm_t gemm_describe(const Track__Gemm *stored, arena_t *arena);

#endif
