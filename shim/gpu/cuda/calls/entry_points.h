/* The hooked copies, fills, frees and synchronisations: a part of ../entry_points.h. */
#ifndef TRACK_SHIM_GPU_CUDA_CALLS_ENTRY_POINTS_H
#define TRACK_SHIM_GPU_CUDA_CALLS_ENTRY_POINTS_H

/* Before CUDA 3.2, addresses had 32 bits. Those functions are left alone. */
#define BLOCKING_V2(X, name, handler) X(name, _v2, 3020, handler) X(name, _v2_ptds, 3020, handler)
#define ASYNC_V2(X, name, handler) X(name, _v2, 3020, handler) X(name, _v2_ptsz, 3020, handler)
#define BLOCKING(X, name, handler) X(name, , 0, handler) X(name, _ptds, 0, handler)
#define ASYNC(X, name, handler) X(name, , 0, handler) X(name, _ptsz, 0, handler)

#define CALL_ENTRY_POINTS(X)                                                                       \
    BLOCKING(X, cuMemcpy, copy)                                                                    \
    ASYNC(X, cuMemcpyAsync, copy_async)                                                            \
    BLOCKING_V2(X, cuMemcpyHtoD, copy_in)                                                          \
    ASYNC_V2(X, cuMemcpyHtoDAsync, copy_in_async)                                                  \
    BLOCKING_V2(X, cuMemcpyDtoH, copy_out)                                                         \
    ASYNC_V2(X, cuMemcpyDtoHAsync, copy_out_async)                                                 \
    BLOCKING_V2(X, cuMemcpyDtoD, copy_within)                                                      \
    ASYNC_V2(X, cuMemcpyDtoDAsync, copy_within_async)                                              \
    BLOCKING(X, cuMemcpyPeer, copy_peer)                                                           \
    ASYNC(X, cuMemcpyPeerAsync, copy_peer_async)                                                   \
    BLOCKING_V2(X, cuMemcpy2D, copy_2d)                                                            \
    BLOCKING_V2(X, cuMemcpy2DUnaligned, copy_2d)                                                   \
    ASYNC_V2(X, cuMemcpy2DAsync, copy_2d_async)                                                    \
    BLOCKING_V2(X, cuMemcpy3D, copy_3d)                                                            \
    ASYNC_V2(X, cuMemcpy3DAsync, copy_3d_async)                                                    \
    BLOCKING(X, cuMemcpy3DPeer, copy_3d_peer)                                                      \
    ASYNC(X, cuMemcpy3DPeerAsync, copy_3d_peer_async)                                              \
    ASYNC(X, cuMemcpyBatchAsync, copy_batch)                                                       \
    X(cuMemcpyBatchAsync, _v2, 13000, copy_batch_v2)                                               \
    X(cuMemcpyBatchAsync, _v2_ptsz, 13000, copy_batch_v2)                                          \
    BLOCKING_V2(X, cuMemsetD8, fill_8)                                                             \
    BLOCKING_V2(X, cuMemsetD16, fill_16)                                                           \
    BLOCKING_V2(X, cuMemsetD32, fill_32)                                                           \
    ASYNC(X, cuMemsetD8Async, fill_8_async)                                                        \
    ASYNC(X, cuMemsetD16Async, fill_16_async)                                                      \
    ASYNC(X, cuMemsetD32Async, fill_32_async)                                                      \
    BLOCKING_V2(X, cuMemsetD2D8, fill_2d_8)                                                        \
    BLOCKING_V2(X, cuMemsetD2D16, fill_2d_16)                                                      \
    BLOCKING_V2(X, cuMemsetD2D32, fill_2d_32)                                                      \
    ASYNC(X, cuMemsetD2D8Async, fill_2d_8_async)                                                   \
    ASYNC(X, cuMemsetD2D16Async, fill_2d_16_async)                                                 \
    ASYNC(X, cuMemsetD2D32Async, fill_2d_32_async)                                                 \
    X(cuMemFree, _v2, 3020, free_memory)                                                           \
    X(cuIpcCloseMemHandle, , 0, free_memory)                                                       \
    ASYNC(X, cuMemFreeAsync, free_memory_async)                                                    \
    X(cuMemUnmap, , 0, unmap_memory)                                                               \
    ASYNC(X, cuStreamSynchronize, sync_stream)                                                     \
    X(cuEventSynchronize, , 0, sync_event)                                                         \
    X(cuCtxSynchronize, , 0, sync_context)                                                         \
    X(cuCtxSynchronize, _v2, 13000, sync_context_v2)

// clang-format off
#define PARAMETERS_copy CUdeviceptr to, CUdeviceptr from, size_t bytes
#define ARGUMENTS_copy to, from, bytes
#define PARAMETERS_copy_async PARAMETERS_copy, CUstream stream
#define ARGUMENTS_copy_async ARGUMENTS_copy, stream
#define PARAMETERS_copy_in PARAMETERS_copy
#define ARGUMENTS_copy_in ARGUMENTS_copy
#define PARAMETERS_copy_in_async PARAMETERS_copy_async
#define ARGUMENTS_copy_in_async ARGUMENTS_copy_async
#define PARAMETERS_copy_out PARAMETERS_copy
#define ARGUMENTS_copy_out ARGUMENTS_copy
#define PARAMETERS_copy_out_async PARAMETERS_copy_async
#define ARGUMENTS_copy_out_async ARGUMENTS_copy_async
#define PARAMETERS_copy_within PARAMETERS_copy
#define ARGUMENTS_copy_within ARGUMENTS_copy
#define PARAMETERS_copy_within_async PARAMETERS_copy_async
#define ARGUMENTS_copy_within_async ARGUMENTS_copy_async
#define PARAMETERS_copy_peer CUdeviceptr to, CUcontext to_context, CUdeviceptr from, \
                             CUcontext from_context, size_t bytes
#define ARGUMENTS_copy_peer to, to_context, from, from_context, bytes
#define PARAMETERS_copy_peer_async PARAMETERS_copy_peer, CUstream stream
#define ARGUMENTS_copy_peer_async ARGUMENTS_copy_peer, stream
#define PARAMETERS_copy_2d const CUDA_MEMCPY2D *box
#define ARGUMENTS_copy_2d box
#define PARAMETERS_copy_2d_async PARAMETERS_copy_2d, CUstream stream
#define ARGUMENTS_copy_2d_async box, stream
#define PARAMETERS_copy_3d const CUDA_MEMCPY3D *box
#define ARGUMENTS_copy_3d box
#define PARAMETERS_copy_3d_async PARAMETERS_copy_3d, CUstream stream
#define ARGUMENTS_copy_3d_async box, stream
#define PARAMETERS_copy_3d_peer PARAMETERS_copy_3d /* whose layout it has */
#define ARGUMENTS_copy_3d_peer box
#define PARAMETERS_copy_3d_peer_async PARAMETERS_copy_3d_async
#define ARGUMENTS_copy_3d_peer_async box, stream
#define BATCH_OF_COPIES CUdeviceptr *to, CUdeviceptr *from, size_t *sizes, size_t count, \
                        void *attributes, size_t *places, size_t attribute_count
#define PARAMETERS_copy_batch BATCH_OF_COPIES, size_t *at_fault, CUstream stream
#define ARGUMENTS_copy_batch to, from, sizes, count, attributes, places, attribute_count, at_fault, stream
#define PARAMETERS_copy_batch_v2 BATCH_OF_COPIES, CUstream stream
#define ARGUMENTS_copy_batch_v2 to, from, sizes, count, attributes, places, attribute_count, stream

#define FILL_OF(type) CUdeviceptr to, type value, size_t width
#define FILL_2D_OF(type) CUdeviceptr to, size_t pitch, type value, size_t width, size_t height
#define PARAMETERS_fill_8 FILL_OF(uint8_t)
#define PARAMETERS_fill_16 FILL_OF(uint16_t)
#define PARAMETERS_fill_32 FILL_OF(uint32_t)
#define ARGUMENTS_fill_8 to, value, width
#define ARGUMENTS_fill_16 ARGUMENTS_fill_8
#define ARGUMENTS_fill_32 ARGUMENTS_fill_8
#define PARAMETERS_fill_8_async FILL_OF(uint8_t), CUstream stream
#define PARAMETERS_fill_16_async FILL_OF(uint16_t), CUstream stream
#define PARAMETERS_fill_32_async FILL_OF(uint32_t), CUstream stream
#define ARGUMENTS_fill_8_async to, value, width, stream
#define ARGUMENTS_fill_16_async ARGUMENTS_fill_8_async
#define ARGUMENTS_fill_32_async ARGUMENTS_fill_8_async
#define PARAMETERS_fill_2d_8 FILL_2D_OF(uint8_t)
#define PARAMETERS_fill_2d_16 FILL_2D_OF(uint16_t)
#define PARAMETERS_fill_2d_32 FILL_2D_OF(uint32_t)
#define ARGUMENTS_fill_2d_8 to, pitch, value, width, height
#define ARGUMENTS_fill_2d_16 ARGUMENTS_fill_2d_8
#define ARGUMENTS_fill_2d_32 ARGUMENTS_fill_2d_8
#define PARAMETERS_fill_2d_8_async FILL_2D_OF(uint8_t), CUstream stream
#define PARAMETERS_fill_2d_16_async FILL_2D_OF(uint16_t), CUstream stream
#define PARAMETERS_fill_2d_32_async FILL_2D_OF(uint32_t), CUstream stream
#define ARGUMENTS_fill_2d_8_async to, pitch, value, width, height, stream
#define ARGUMENTS_fill_2d_16_async ARGUMENTS_fill_2d_8_async
#define ARGUMENTS_fill_2d_32_async ARGUMENTS_fill_2d_8_async

#define PARAMETERS_free_memory CUdeviceptr address
#define ARGUMENTS_free_memory address
#define PARAMETERS_free_memory_async CUdeviceptr address, CUstream stream
#define ARGUMENTS_free_memory_async address, stream
#define PARAMETERS_unmap_memory CUdeviceptr address, size_t bytes
#define ARGUMENTS_unmap_memory address, bytes

#define PARAMETERS_sync_stream CUstream stream
#define ARGUMENTS_sync_stream stream
#define PARAMETERS_sync_event CUevent event
#define ARGUMENTS_sync_event event
/* It has no parameter, and a handler must. Whatever is in that register is passed on unread. */
#define PARAMETERS_sync_context void *nothing
#define ARGUMENTS_sync_context nothing
#define PARAMETERS_sync_context_v2 CUcontext context
#define ARGUMENTS_sync_context_v2 context
// clang-format on

#endif
