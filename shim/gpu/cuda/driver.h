/* The driver functions that the shim calls for its own ends. None creates a context or loads the
 * host's code, and only cuModuleLoadData can wait for the device: see setup.h. */
#ifndef TRACK_SHIM_GPU_CUDA_DRIVER_H
#define TRACK_SHIM_GPU_CUDA_DRIVER_H

#include "shim/gpu/cuda/types.h"
#include "shim/host/compiler.h"

/* The node that is made, its graph, and the nodes that it follows. */
#define NEW_NODE CUgraphNode *, CUgraph, const CUgraphNode *, size_t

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
    X(cuDevicePrimaryCtxRelease, "_v2", CUdevice)                                                  \
    X(cuDevicePrimaryCtxRetain, "", CUcontext *, CUdevice)                                         \
    X(cuDriverGetVersion, "", int *)                                                               \
    X(cuEventCreate, "", CUevent *, unsigned)                                                      \
    X(cuEventDestroy, "_v2", CUevent)                                                              \
    X(cuEventElapsedTime, "", float *, CUevent, CUevent)                                           \
    X(cuEventQuery, "", CUevent)                                                                   \
    X(cuEventRecord, "", CUevent, CUstream)                                                        \
    X(cuFuncGetModule, "", CUmodule *, CUfunction)                                                 \
    X(cuFuncGetName, "", const char **, CUfunction)                                                \
    X(cuFuncGetParamInfo, "", CUfunction, size_t, size_t *, size_t *)                              \
    X(cuGraphAddEmptyNode, "", NEW_NODE)                                                           \
    X(cuGraphAddEventRecordNode, "", NEW_NODE, CUevent)                                            \
    X(cuGraphAddEventWaitNode, "", NEW_NODE, CUevent)                                              \
    X(cuGraphAddHostNode, "", NEW_NODE, const void *)                                              \
    X(cuGraphAddKernelNode, "_v2", NEW_NODE, const CUDA_KERNEL_NODE_PARAMS *)                      \
    X(cuGraphAddMemcpyNode, "", NEW_NODE, const void *, CUcontext)                                 \
    X(cuGraphAddMemsetNode, "", NEW_NODE, const void *, CUcontext)                                 \
    X(cuGraphChildGraphNodeGetGraph, "", CUgraphNode, CUgraph *)                                   \
    X(cuGraphClone, "", CUgraph *, CUgraph)                                                        \
    X(cuGraphCreate, "", CUgraph *, unsigned)                                                      \
    X(cuGraphDestroy, "", CUgraph)                                                                 \
    X(cuGraphDestroyNode, "", CUgraphNode)                                                         \
    X(cuGraphEventRecordNodeGetEvent, "", CUgraphNode, void *)                                     \
    X(cuGraphEventWaitNodeGetEvent, "", CUgraphNode, void *)                                       \
    X(cuGraphExecDestroy, "", CUgraphExec)                                                         \
    X(cuGraphExecEventRecordNodeSetEvent, "", CUgraphExec, CUgraphNode, CUevent)                   \
    X(cuGraphExecEventWaitNodeSetEvent, "", CUgraphExec, CUgraphNode, CUevent)                     \
    X(cuGraphExecHostNodeSetParams, "", CUgraphExec, CUgraphNode, const void *)                    \
    X(cuGraphExecKernelNodeSetParams, "_v2", CUgraphExec, CUgraphNode,                             \
      const CUDA_KERNEL_NODE_PARAMS *)                                                             \
    X(cuGraphExecMemcpyNodeSetParams, "", CUgraphExec, CUgraphNode, const void *, CUcontext)       \
    X(cuGraphExecMemsetNodeSetParams, "", CUgraphExec, CUgraphNode, const void *, CUcontext)       \
    X(cuGraphGetEdges_v2, "", CUgraph, CUgraphNode *, CUgraphNode *, CUgraphEdgeData *, size_t *)  \
    X(cuGraphGetNodes, "", CUgraph, CUgraphNode *, size_t *)                                       \
    X(cuGraphHostNodeGetParams, "", CUgraphNode, void *)                                           \
    X(cuGraphInstantiateWithFlags, "", CUgraphExec *, CUgraph, unsigned long long)                 \
    X(cuGraphKernelNodeGetAttribute, "", CUgraphNode, int, void *)                                 \
    X(cuGraphKernelNodeGetParams, "_v2", CUgraphNode, CUDA_KERNEL_NODE_PARAMS *)                   \
    X(cuGraphKernelNodeSetAttribute, "", CUgraphNode, int, const void *)                           \
    X(cuGraphLaunch, "", CUgraphExec, CUstream)                                                    \
    X(cuGraphMemcpyNodeGetParams, "", CUgraphNode, void *)                                         \
    X(cuGraphMemsetNodeGetParams, "", CUgraphNode, void *)                                         \
    X(cuGraphNodeGetType, "", CUgraphNode, int *)                                                  \
    X(cuGraphNodeSetEnabled, "", CUgraphExec, CUgraphNode, unsigned)                               \
    X(cuGraphUpload, "", CUgraphExec, CUstream)                                                    \
    X(cuKernelGetLibrary, "", CUmodule *, CUfunction)                                              \
    X(cuKernelGetName, "", const char **, CUfunction)                                              \
    X(cuKernelGetParamInfo, "", CUfunction, size_t, size_t *, size_t *)                            \
    X(cuLaunchKernel, "", CUfunction, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned,  \
      unsigned, CUstream, void **, void **)                                                        \
    X(cuLaunchKernelEx, "", const CUlaunchConfig *, CUfunction, void **, void **)                  \
    X(cuMemHostGetDevicePointer, "_v2", CUdeviceptr *, void *, unsigned)                           \
    X(cuMemHostRegister, "_v2", void *, size_t, unsigned)                                          \
    X(cuModuleGetFunction, "", CUfunction *, CUmodule, const char *)                               \
    X(cuModuleLoadData, "", CUmodule *, const void *)                                              \
    X(cuPointerGetAttributes, "", unsigned, int *, void **, CUdeviceptr)                           \
    X(cuStreamCreate, "", CUstream *, unsigned)                                                    \
    X(cuStreamGetCaptureInfo_v3, "", CUstream, int *, uint64_t *, CUgraph *, const CUgraphNode **, \
      const CUgraphEdgeData **, size_t *)                                                          \
    X(cuStreamGetCtx, "", CUstream, CUcontext *)                                                   \
    X(cuStreamGetGreenCtx, "", CUstream, void **)                                                  \
    X(cuStreamIsCapturing, "", CUstream, int *)                                                    \
    X(cuStreamQuery, "", CUstream)                                                                 \
    X(cuStreamWaitEvent, "", CUstream, CUevent, unsigned)                                          \
    X(cuStreamWaitValue32, "_v2", CUstream, CUdeviceptr, uint32_t, unsigned)                       \
    X(cuStreamWriteValue32, "_v2", CUstream, CUdeviceptr, uint32_t, unsigned)                      \
    X(cuThreadExchangeStreamCaptureMode, "", int *)

typedef struct {
#define DECLARE_MEMBER(name, suffix, ...) CUresult (*(name))(__VA_ARGS__);
    DRIVER_FUNCTIONS(DECLARE_MEMBER)
#undef DECLARE_MEMBER
} driver_t;

/* A member is NULL until driver_find, and where this driver lacks the function. */
extern HIDDEN driver_t driver;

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
