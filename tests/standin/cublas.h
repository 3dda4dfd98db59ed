/* A little of cuBLAS, in one library. Its kernel takes 1 ns for each 100,000 flops, whatever the
 * shape, always with the same grid. A deep product is finished by a second kernel of 2 us. */
#ifndef TRACK_TESTS_STANDIN_CUBLAS_H
#define TRACK_TESTS_STANDIN_CUBLAS_H

#include <cuda.h>

enum { SPLIT_FROM_K = 16384 };

/* A matrix layout or an operation: each attribute's value, by its number. */
typedef struct {
    uint64_t attributes[8];
} descriptor_t;

/* The handle is the stream. */
int cublasGemmEx(CUstream stream, int a_op, int b_op, int m, int n, int k, void *alpha, void *a,
                 int a_type, int lda, void *b, int b_type, int ldb, void *beta, void *c, int c_type,
                 int ldc, int compute, int algorithm);
int cublasLtMatmul(void *handle, descriptor_t *operation, void *alpha, void *a,
                   descriptor_t *a_layout, void *b, descriptor_t *b_layout, void *beta, void *c,
                   descriptor_t *c_layout, void *d, descriptor_t *d_layout, void *algorithm,
                   void *workspace, size_t workspace_size, CUstream stream);

#endif
