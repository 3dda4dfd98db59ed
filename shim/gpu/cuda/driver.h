/* The driver functions that the shim calls for its own ends. None of them synchronises, creates a
 * context or loads the host's code. */
#ifndef TRACK_SHIM_GPU_CUDA_DRIVER_H
#define TRACK_SHIM_GPU_CUDA_DRIVER_H

#include "shim/gpu/cuda/types.h"
#include "shim/host/compiler.h"

/* X(name, the suffix of its newer symbol, parameters...) */
#define DRIVER_FUNCTIONS(X)                                                                        \
    X(cuCtxFromGreenCtx, "", CUcontext *, void *)                                                  \
    X(cuCtxGetCurrent, "", CUcontext *)                                                            \
    X(cuCtxGetDevice, "", CUdevice *)                                                              \
    X(cuCtxPopCurrent, "_v2", CUcontext *)                                                         \
    X(cuCtxPushCurrent, "_v2", CUcontext)                                                          \
    X(cuDeviceGetAttribute, "", int *, int, CUdevice)                                              \
    X(cuDeviceGetName, "", char *, int, CUdevice)                                                  \
    X(cuDeviceGetUuid, "_v2", void *, CUdevice)                                                    \
    X(cuDevicePrimaryCtxGetState, "", CUdevice, unsigned *, int *)                                 \
    X(cuDriverGetVersion, "", int *)                                                               \
    X(cuEventCreate, "", CUevent *, unsigned)                                                      \
    X(cuEventElapsedTime, "", float *, CUevent, CUevent)                                           \
    X(cuEventQuery, "", CUevent)                                                                   \
    X(cuEventRecord, "", CUevent, CUstream)                                                        \
    X(cuFuncGetModule, "", CUmodule *, CUfunction)                                                 \
    X(cuFuncGetName, "", const char **, CUfunction)                                                \
    X(cuGraphChildGraphNodeGetGraph, "", CUgraphNode, CUgraph *)                                   \
    X(cuGraphGetNodes, "", CUgraph, CUgraphNode *, size_t *)                                       \
    X(cuGraphKernelNodeGetParams, "_v2", CUgraphNode, CUDA_KERNEL_NODE_PARAMS *)                   \
    X(cuGraphNodeGetType, "", CUgraphNode, int *)                                                  \
    X(cuKernelGetName, "", const char **, CUfunction)                                              \
    X(cuLaunchKernel, "", CUfunction, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned,  \
      unsigned, CUstream, void **, void **)                                                        \
    X(cuMemHostGetDevicePointer, "_v2", CUdeviceptr *, void *, unsigned)                           \
    X(cuMemHostRegister, "_v2", void *, size_t, unsigned)                                          \
    X(cuModuleGetFunction, "", CUfunction *, CUmodule, const char *)                               \
    X(cuModuleLoadData, "", CUmodule *, const void *)                                              \
    X(cuStreamGetCtx, "", CUstream, CUcontext *)                                                   \
    X(cuStreamIsCapturing, "", CUstream, int *)                                                    \
    X(cuStreamWaitValue32, "_v2", CUstream, CUdeviceptr, uint32_t, unsigned)                       \
    X(cuThreadExchangeStreamCaptureMode, "", int *)

typedef struct {
#define DECLARE_MEMBER(name, suffix, ...) CUresult (*(name))(__VA_ARGS__);
    DRIVER_FUNCTIONS(DECLARE_MEMBER)
#undef DECLARE_MEMBER
} driver_t;

/* A member is NULL until driver_find, and where this driver lacks the function. */
extern driver_t driver;

/* Calls a member, or fails if there is none. */
#define DRIVER(name, ...) (LIKELY(driver.name) ? driver.name(__VA_ARGS__) : CUDA_ERROR_NOT_FOUND)

/* Fills `driver` from the libcuda that the host has loaded, or else from the library that holds
 * `function`. Never loads one, and keeps the one it finds from being unloaded. Clears dlerror. */
void driver_find(const void *function);

/* What that library exports under `name`, or NULL. Clears dlerror. */
void *driver_symbol(const char *name);

/* Between these two, the calling thread is in `context`, and its calls cannot invalidate a graph
 * capture that another thread has under way. */
typedef struct {
    int capture_mode;
    bool relaxed;
    bool entered;
} driver_visit_t;

driver_visit_t driver_visit(CUcontext context);
void driver_leave(driver_visit_t visit);

#endif
