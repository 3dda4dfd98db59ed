/* A copy of all that makes one node of a graph, from which an equal node can be made. For a kernel
 * that is its arguments and attributes too. */
#ifndef TRACK_SHIM_GPU_CUDA_GRAPHS_NODE_PARAMS_H
#define TRACK_SHIM_GPU_CUDA_GRAPHS_NODE_PARAMS_H

#include "shim/gpu/cuda/driver.h"

/* One block of memory, which its owner frees. */
typedef struct {
    uint32_t size; /* of the whole block */
    uint16_t attributes_size;
    uint8_t type; /* a CU_GRAPH_NODE_TYPE */
    uint64_t words[];
} node_params_t;

/* Whether nodes of that type can be copied. */
bool node_params_can_copy(int type);

/* Each returns NULL on any failure. `has_kern` is false for the first version of the struct. A new
 * kernel keeps the attributes of `old`. */
node_params_t *node_params_read(CUgraphNode node, int type);
node_params_t *node_params_of_kernel(const CUDA_KERNEL_NODE_PARAMS *kernel, bool has_kern,
                                     const node_params_t *old);
node_params_t *node_params_of(int type, const void *drivers_struct);
node_params_t *node_params_copy(const node_params_t *params);

bool node_params_equal(const node_params_t *a, const node_params_t *b);
bool node_params_have_equal_attributes(const node_params_t *a, const node_params_t *b);

/* NULL for another type of node, and for a kernel that names no context. */
CUevent node_params_event(const node_params_t *params);
CUcontext node_params_context(const node_params_t *params);

CUresult node_params_add(const node_params_t *params, CUgraphNode *node, CUgraph graph,
                         const CUgraphNode *after, size_t count, CUcontext context);
CUresult node_params_apply(const node_params_t *params, CUgraphExec exec, CUgraphNode node,
                           CUcontext context);

/* Of a kernel node's grid and arguments, or 0 if they cannot be read. */
uint64_t node_digest_of_launch(CUgraphNode node, uint64_t seed);

/* Whether the device may change this kernel node. */
bool node_is_device_updatable(CUgraphNode node);

#endif
