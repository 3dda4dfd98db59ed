/* Memory, copies and fills. Nothing is stored or moved: an address only says what kind it is. */
#include <string.h>

#include "tests/standin/standin.h"

/* No pointer of the host's has any of these bits. */
static const CUdeviceptr ON_DEVICE = 1ULL << 60;
static const CUdeviceptr ON_SECOND_DEVICE = 1ULL << 59;
static const CUdeviceptr PINNED = 1ULL << 58;
static const CUdeviceptr MANAGED = 1ULL << 57;

enum {
    WITHIN_GBPS = 1000,
    PINNED_GBPS = 50,
    PAGEABLE_GBPS = 10,
    INLINE_MAX_SIZE = 64 << 10,
    STAGING_SIZE = 1 << 20
};

/* The one address that does not say what it is: the last that was freed, once it is used again. */
static _Atomic CUdeviceptr freed, now_managed;
static _Atomic int questions;

int standin_pointer_questions(void)
{
    return questions;
}

CUresult cuMemUnmap(CUdeviceptr pointer, size_t size)
{
    (void)size;
    freed = pointer;
    return CUDA_SUCCESS;
}

CUresult cuMemFreeAsync(CUdeviceptr pointer, CUstream stream)
{
    (void)stream;
    return cuMemUnmap(pointer, 0);
}

CUresult cuIpcCloseMemHandle(CUdeviceptr pointer)
{
    return cuMemUnmap(pointer, 0);
}

CUresult cuMemAlloc(CUdeviceptr *pointer, size_t size)
{
    (void)size;
    *pointer = ON_DEVICE | (current_context()->device ? ON_SECOND_DEVICE : 0);
    return CUDA_SUCCESS;
}

CUresult cuMemAllocHost(void **pointer, size_t size)
{
    (void)size;
    memcpy(pointer, &PINNED, sizeof *pointer);
    return CUDA_SUCCESS;
}

CUresult cuMemAllocManaged(CUdeviceptr *pointer, size_t size, unsigned flags)
{
    (void)size, (void)flags;
    now_managed = freed;
    *pointer = freed ? freed : MANAGED | ON_DEVICE;
    return CUDA_SUCCESS;
}

// NOLINTNEXTLINE(readability-non-const-parameter): as NVIDIA declares it
CUresult cuPointerGetAttributes(unsigned count, CUpointer_attribute *attributes, void **data,
                                CUdeviceptr pointer)
{
    questions++;
    pointer |= pointer && pointer == now_managed ? MANAGED : 0;
    for (unsigned i = 0; i < count; i++) {
        int *answer = data[i];
        if (attributes[i] == CU_POINTER_ATTRIBUTE_MEMORY_TYPE) {
            *answer = pointer & ON_DEVICE ? CU_MEMORYTYPE_DEVICE
                      : pointer & PINNED  ? CU_MEMORYTYPE_HOST
                                          : 0;
        } else if (attributes[i] == CU_POINTER_ATTRIBUTE_IS_MANAGED) {
            *answer = (pointer & MANAGED) != 0;
        } else if (attributes[i] == CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL) {
            *answer = pointer & (ON_DEVICE | PINNED) ? (pointer & ON_SECOND_DEVICE) != 0 : -2;
        } else {
            return CUDA_ERROR_INVALID_VALUE;
        }
    }
    return CUDA_SUCCESS;
}

/* The real driver would sit behind the gate until the shim's watchdog opened it. */
static void refuse_gate(CUstream stream)
{
    if (stream->just_gated) {
        violation("a copy that waits for its stream was gated");
    }
}

static CUresult copy(CUdeviceptr to, CUdeviceptr from, size_t bytes, CUstream stream, bool is_async)
{
    stream = resolve(stream, false);
    if (!to || !from || !stream) {
        return CUDA_ERROR_INVALID_VALUE;
    }
    if (stream->capture) {
        return CUDA_SUCCESS;
    }
    bool is_within = to & from & ON_DEVICE;
    bool is_pageable = !(to & (ON_DEVICE | PINNED)) || !(from & (ON_DEVICE | PINNED));
    bool is_inline = to & ON_DEVICE && bytes <= INLINE_MAX_SIZE;
    if ((to | from) & MANAGED || (!is_within && (!is_async || (is_pageable && !is_inline)))) {
        refuse_gate(stream);
    }
    static struct CUfunc_st transfer = {.is_transfer = true};
    CUresult result = begin_work(&stream, false, &transfer);
    if (is_pageable && !is_inline) { /* the device waits for the host to stage one piece */
        stream->clock_ns += (bytes < STAGING_SIZE ? bytes : STAGING_SIZE) / PAGEABLE_GBPS;
    }
    stream->clock_ns += bytes / (is_within     ? WITHIN_GBPS
                                 : is_pageable ? PAGEABLE_GBPS
                                               : PINNED_GBPS);
    return result;
}

#define DEFINE_COPIES(name, async_name, to_type, from_type)                                        \
    CUresult name(to_type to, from_type from, size_t bytes)                                        \
    {                                                                                              \
        return copy((CUdeviceptr)to, (CUdeviceptr)from, bytes, NULL, false);                       \
    }                                                                                              \
    CUresult async_name(to_type to, from_type from, size_t bytes, CUstream stream)                 \
    {                                                                                              \
        return copy((CUdeviceptr)to, (CUdeviceptr)from, bytes, stream, true);                      \
    }

DEFINE_COPIES(cuMemcpy, cuMemcpyAsync, CUdeviceptr, CUdeviceptr)
DEFINE_COPIES(cuMemcpyHtoD, cuMemcpyHtoDAsync, CUdeviceptr, const void *)
DEFINE_COPIES(cuMemcpyDtoH, cuMemcpyDtoHAsync, void *, CUdeviceptr)
DEFINE_COPIES(cuMemcpyDtoD, cuMemcpyDtoDAsync, CUdeviceptr, CUdeviceptr)

CUresult cuMemcpyHtoDAsync_v2_ptsz(CUdeviceptr to, const void *from, size_t bytes, CUstream stream)
{
    return cuMemcpyHtoDAsync(to, from, bytes, resolve(stream, true));
}

#define SIDE(box, side)                                                                            \
    ((box)->side##MemoryType == CU_MEMORYTYPE_HOST ? (CUdeviceptr)(box)->side##Host                \
                                                   : (box)->side##Device)

CUresult cuMemcpy2DAsync(const CUDA_MEMCPY2D *box, CUstream stream)
{
    return copy(SIDE(box, dst), SIDE(box, src), box->WidthInBytes * box->Height, stream, true);
}

CUresult cuMemcpy3D(const CUDA_MEMCPY3D *box)
{
    return copy(SIDE(box, dst), SIDE(box, src), box->WidthInBytes * box->Height * box->Depth, NULL,
                false);
}

CUresult cuMemcpyBatchAsync_v2(const CUdeviceptr *to, const CUdeviceptr *from, const size_t *sizes,
                               size_t count, void *attributes, void *places, size_t attribute_count,
                               CUstream stream)
{
    (void)attributes, (void)places, (void)attribute_count;
    CUresult result = CUDA_SUCCESS;
    for (size_t i = 0; i < count && !result; i++) {
        result = copy(to[i], from[i], sizes[i], stream, true);
    }
    return result;
}

CUresult cuMemsetD8Async(CUdeviceptr to, unsigned char value, size_t count, CUstream stream)
{
    (void)value;
    return copy(to, ON_DEVICE, count, stream, true);
}

CUresult cuMemsetD32(CUdeviceptr to, unsigned value, size_t count)
{
    return copy(to, ON_DEVICE, count * sizeof value, NULL, false);
}

CUresult cuMemsetD2D16Async(CUdeviceptr to, size_t pitch, unsigned short value, size_t width,
                            size_t height, CUstream stream)
{
    (void)pitch;
    return copy(to, ON_DEVICE, width * height * sizeof value, stream, true);
}
