/* A library that is linked to cuBLAS, as PyTorch's is, and calls it as PyTorch does: with A and B
 * exchanged, for a row-major product. */
#include "tests/standin/cublas.h"

enum { BF16 = 14, FP32 = 0 };

int linear(int m, int n, int k, CUstream stream)
{
    return cublasGemmEx(stream, 1, 0, n, m, k, NULL, NULL, BF16, k, NULL, BF16, k, NULL, NULL, BF16,
                        n, 0, -1);
}

int batched(uint64_t batch, uint64_t m, uint64_t n, uint64_t k)
{
    descriptor_t operation = {{0}};
    descriptor_t a = {{FP32, 0, n, k, 0, batch}};
    descriptor_t b = {{FP32, 0, k, m, 0, batch}};
    descriptor_t d = {{FP32, 0, n, m, 0, batch}};
    return cublasLtMatmul(NULL, &operation, NULL, NULL, &a, NULL, &b, NULL, NULL, &d, NULL, &d,
                          NULL, NULL, 0, NULL);
}
