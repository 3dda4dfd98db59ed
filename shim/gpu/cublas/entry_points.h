/* Every hooked function, its parameters, and the product that they describe. */
#ifndef TRACK_SHIM_GPU_CUBLAS_ENTRY_POINTS_H
#define TRACK_SHIM_GPU_CUBLAS_ENTRY_POINTS_H

/* cudaDataType */
enum { F32 = 0, F64 = 1, F16 = 2, C32 = 4, C64 = 5 };

/* X(symbol, library, parameters, the type of its sizes, the type of its elements unless it says) */
#define ENTRY_POINTS(X)                                                                            \
    X(cublasSgemm_v2, cublas, plain, int, F32)                                                     \
    X(cublasDgemm_v2, cublas, plain, int, F64)                                                     \
    X(cublasHgemm, cublas, plain, int, F16)                                                        \
    X(cublasCgemm_v2, cublas, plain, int, C32)                                                     \
    X(cublasZgemm_v2, cublas, plain, int, C64)                                                     \
    X(cublasSgemmStridedBatched, cublas, strided, int, F32)                                        \
    X(cublasDgemmStridedBatched, cublas, strided, int, F64)                                        \
    X(cublasHgemmStridedBatched, cublas, strided, int, F16)                                        \
    X(cublasCgemmStridedBatched, cublas, strided, int, C32)                                        \
    X(cublasZgemmStridedBatched, cublas, strided, int, C64)                                        \
    X(cublasSgemmBatched, cublas, batched, int, F32)                                               \
    X(cublasDgemmBatched, cublas, batched, int, F64)                                               \
    X(cublasHgemmBatched, cublas, batched, int, F16)                                               \
    X(cublasSgemmEx, cublas, typed, int, 0)                                                        \
    X(cublasGemmEx, cublas, ex, int, 0)                                                            \
    X(cublasGemmEx_64, cublas, ex, int64_t, 0)                                                     \
    X(cublasGemmBatchedEx, cublas, batched_ex, int, 0)                                             \
    X(cublasGemmStridedBatchedEx, cublas, strided_ex, int, 0)                                      \
    X(cublasGemmStridedBatchedEx_64, cublas, strided_ex, int64_t, 0)                               \
    X(cublasLtMatmul, cublasLt, lt, int, 0)

// clang-format off
#define SIZES(I) void *handle, int a_op, int b_op, I m, I n, I k, const void *alpha
#define SIZES_PASSED handle, a_op, b_op, m, n, k, alpha
#define PRODUCT(batch, a, b, c) product(m, n, k, batch, a, b, c, a_op, b_op)

#define PARAMETERS_plain(I) SIZES(I), void *a, I lda, void *b, I ldb, void *beta, void *c, I ldc
#define ARGUMENTS_plain SIZES_PASSED, a, lda, b, ldb, beta, c, ldc
#define SHAPE_plain(type) PRODUCT(1, type, type, type)

#define PARAMETERS_batched(I) PARAMETERS_plain(I), I batch
#define ARGUMENTS_batched ARGUMENTS_plain, batch
#define SHAPE_batched(type) PRODUCT(batch, type, type, type)

#define PARAMETERS_strided(I) SIZES(I), void *a, I lda, int64_t a_stride, void *b, I ldb, \
                              int64_t b_stride, void *beta, void *c, I ldc, int64_t c_stride, I batch
#define ARGUMENTS_strided SIZES_PASSED, a, lda, a_stride, b, ldb, b_stride, beta, c, ldc, c_stride, batch
#define SHAPE_strided SHAPE_batched

#define PARAMETERS_typed(I) SIZES(I), void *a, int a_type, I lda, void *b, int b_type, I ldb, \
                            void *beta, void *c, int c_type, I ldc
#define ARGUMENTS_typed SIZES_PASSED, a, a_type, lda, b, b_type, ldb, beta, c, c_type, ldc
#define SHAPE_typed(unused) PRODUCT(1, a_type, b_type, c_type)

#define PARAMETERS_ex(I) PARAMETERS_typed(I), int compute, int algorithm
#define ARGUMENTS_ex ARGUMENTS_typed, compute, algorithm
#define SHAPE_ex SHAPE_typed

#define PARAMETERS_batched_ex(I) PARAMETERS_typed(I), I batch, int compute, int algorithm
#define ARGUMENTS_batched_ex ARGUMENTS_typed, batch, compute, algorithm
#define SHAPE_batched_ex(unused) PRODUCT(batch, a_type, b_type, c_type)

#define PARAMETERS_strided_ex(I) SIZES(I), void *a, int a_type, I lda, int64_t a_stride, void *b, \
                                 int b_type, I ldb, int64_t b_stride, void *beta, void *c, int c_type, \
                                 I ldc, int64_t c_stride, I batch, int compute, int algorithm
#define ARGUMENTS_strided_ex SIZES_PASSED, a, a_type, lda, a_stride, b, b_type, ldb, b_stride, beta, \
                             c, c_type, ldc, c_stride, batch, compute, algorithm
#define SHAPE_strided_ex SHAPE_batched_ex

#define PARAMETERS_lt(I) void *handle, void *operation, void *alpha, void *a, void *a_layout, void *b, \
                         void *b_layout, void *beta, void *c, void *c_layout, void *d, void *d_layout, \
                         void *algorithm, void *workspace, size_t workspace_size, void *stream
#define ARGUMENTS_lt handle, operation, alpha, a, a_layout, b, b_layout, beta, c, c_layout, d, \
                     d_layout, algorithm, workspace, workspace_size, stream
#define SHAPE_lt(unused) lt_product(&getters[version], operation, a_layout, b_layout, d_layout)
// clang-format on

#endif
