#include "tests/standin/cublas.h"

#include <string.h>

#pragma GCC diagnostic ignored "-Wunused-parameter"

enum { ROWS = 2, COLUMNS = 3, BATCH = 5, A_OP = 3, INVALID_VALUE = 7 };

static int multiply(CUstream stream, uint64_t m, uint64_t n, uint64_t k, uint64_t batch)
{
    static CUfunction product, reduce;
    if (!product) {
        CUmodule module;
        cuModuleLoadData(&module, ".version 6.0 .entry gemm_takes_argument(.param .u64 ns)");
        cuModuleGetFunction(&product, module, "gemm_takes_argument");
        cuModuleGetFunction(&reduce, module, "reduce_takes_2000ns");
    }
    uint64_t ns = 2 * m * n * k * batch / 100000;
    return (int)cuLaunchKernel(product, 132, 1, 1, 384, 1, 1, 0, stream, (void *[]){&ns}, NULL) ||
           (k >= SPLIT_FROM_K && cuLaunchKernel(reduce, 1, 1, 1, 32, 1, 1, 0, stream, NULL, NULL));
}

// NOLINTBEGIN(misc-unused-parameters): the signatures are cuBLAS's
int cublasGemmEx(CUstream stream, int a_op, int b_op, int m, int n, int k, void *alpha, void *a,
                 int a_type, int lda, void *b, int b_type, int ldb, void *beta, void *c, int c_type,
                 int ldc, int compute, int algorithm)
{
    /* The last argument is checked, to show that a wrapper passes them all. */
    return m < 0 || algorithm != -1 ? INVALID_VALUE
                                    : multiply(stream, (uint64_t)m, (uint64_t)n, (uint64_t)k, 1);
}

int cublasLtMatmul(void *handle, descriptor_t *operation, void *alpha, void *a,
                   descriptor_t *a_layout, void *b, descriptor_t *b_layout, void *beta, void *c,
                   descriptor_t *c_layout, void *d, descriptor_t *d_layout, void *algorithm,
                   void *workspace, size_t workspace_size, CUstream stream)
{
    return multiply(stream, d_layout->attributes[ROWS], d_layout->attributes[COLUMNS],
                    a_layout->attributes[operation->attributes[A_OP] ? ROWS : COLUMNS],
                    d_layout->attributes[BATCH]);
}
// NOLINTEND(misc-unused-parameters)

int cublasLtMatrixLayoutGetAttribute(descriptor_t *object, int attribute, void *value, size_t size,
                                     size_t *written)
{
    memcpy(value, &object->attributes[attribute], *written = size);
    return 0;
}

int cublasLtMatmulDescGetAttribute(descriptor_t *object, int attribute, void *value, size_t size,
                                   size_t *written)
{
    return cublasLtMatrixLayoutGetAttribute(object, attribute, value, size, written);
}
