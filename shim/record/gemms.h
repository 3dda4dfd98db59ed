/* The shapes of matrix products. A launch takes the shape of the call that its thread is in. */
#ifndef TRACK_SHIM_RECORD_GEMMS_H
#define TRACK_SHIM_RECORD_GEMMS_H

#include "shim/host/compiler.h"

enum { GEMM_BITS = 14, GEMMS_MAX = (1 << GEMM_BITS) - 1 };

/* As in the Gemm message. It has no padding, and is compared as bytes. */
typedef struct {
    uint64_t m, n, k, batch;
    uint8_t a_type, b_type, c_type;
    bool a_transposed, b_transposed, row_major;
    uint8_t unused[2];
} gemm_t;

/* A shape's number, with this bit set after the call's first launch. 0 is none. */
enum { LATER_IN_GEMM = 1 << GEMM_BITS };
extern THREAD_LOCAL uint32_t own_gemm;

/* Its number, or 0 when there is no room. It takes no lock for a shape that it has seen. */
uint32_t gemms_intern(const gemm_t *gemm);

#endif
