/* The part of the CUDA driver's interface that the shim uses, so that it builds with no toolkit.
 * tests/e2e/test_shim_binary.py checks the layouts and values against NVIDIA's header. */
#ifndef TRACK_SHIM_GPU_CUDA_TYPES_H
#define TRACK_SHIM_GPU_CUDA_TYPES_H

#include <stddef.h>
#include <stdint.h>

typedef int CUresult;
typedef int CUdevice;
typedef unsigned long long CUdeviceptr;
typedef void *CUcontext;
typedef void *CUevent;
typedef void *CUfunction; /* or a CUkernel, wherever a launch takes one */
typedef void *CUgraph;
typedef void *CUgraphExec;
typedef void *CUgraphNode;
typedef void *CUmodule; /* or a CUlibrary */
typedef void *CUstream;

#define CU_STREAM_LEGACY ((CUstream)0x1)
#define CU_STREAM_PER_THREAD ((CUstream)0x2)

enum {
    CUDA_SUCCESS = 0,
    CUDA_ERROR_NOT_FOUND = 500,
    CUDA_ERROR_NOT_READY = 600,
    CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR = 75,
    CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR = 76,
    CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM = 2,
    CU_GRAPH_NODE_TYPE_KERNEL = 0,
    CU_GRAPH_NODE_TYPE_GRAPH = 4,
    CU_GRAPH_NODE_TYPE_CONDITIONAL = 13,
    CU_MEMHOSTREGISTER_DEVICEMAP = 2,
    CU_STREAM_CAPTURE_MODE_RELAXED = 2,
    CU_STREAM_CAPTURE_STATUS_NONE = 0,
    CU_STREAM_WAIT_VALUE_GEQ = 0,
};

typedef struct {
    unsigned gridDimX, gridDimY, gridDimZ;
    unsigned blockDimX, blockDimY, blockDimZ;
    unsigned sharedMemBytes;
    CUstream hStream;
    void *attrs;
    unsigned numAttrs;
} CUlaunchConfig;

/* The first version of it ends before `kern`. */
typedef struct {
    CUfunction func;
    unsigned gridDimX, gridDimY, gridDimZ;
    unsigned blockDimX, blockDimY, blockDimZ;
    unsigned sharedMemBytes;
    void **kernelParams;
    void **extra;
    CUfunction kern;
    CUcontext ctx;
} CUDA_KERNEL_NODE_PARAMS;

/* The members that are read; the driver's is larger. */
typedef struct {
    int type;
    int reserved0[3];
    union {
        CUDA_KERNEL_NODE_PARAMS kernel;
        CUgraph graph;
    };
} CUgraphNodeParams;

/* A shape_t from either struct that has these members. */
#define SHAPE_OF(dims)                                                                             \
    ((shape_t){{(dims)->gridDimX, (dims)->gridDimY, (dims)->gridDimZ},                             \
               {(dims)->blockDimX, (dims)->blockDimY, (dims)->blockDimZ}})

#endif
