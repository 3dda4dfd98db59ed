/* A twin is a second executable graph with the same nodes, and with stamp kernels around those that
 * it times. Each stamp writes the device's clock to host memory. The host's own graph is never
 * changed. */
#ifndef TRACK_SHIM_GPU_CUDA_GRAPHS_TWIN_GRAPH_H
#define TRACK_SHIM_GPU_CUDA_GRAPHS_TWIN_GRAPH_H

#include "shim/gpu/cuda/graphs/contents.h"
#include "shim/gpu/cuda/setup.h"

typedef struct {
    uint32_t node;
    uint32_t before; /* stamps */
    uint32_t after;
    float weight; /* how many nodes it stands for */
    replay_kernel_t kernel;
    bool disabled;
} timed_node_t;

/* All zeros is empty. */
typedef struct {
    buffer_t timed;  /* timed_node_t, by node */
    uint32_t stamps; /* the last two follow all the nodes, with nothing between them */
    size_t size;     /* of the host's memory, once it is built */

    CUgraph graph;
    CUgraphExec exec;
    CUgraphNode *handles; /* one for each node of the contents */
} twin_graph_t;

/* Chooses the nodes to time: of those that share a row, `most_alike` at most. It calls no driver.
 * False when out of memory. */
bool twin_graph_plan(twin_graph_t *twin, const contents_t *contents, size_t most_alike);

/* In the current context, which is `setup`'s. Stamp i goes to `stamps` + 8 i. */
bool twin_graph_build(twin_graph_t *twin, const contents_t *contents, unsigned long long flags,
                      const setup_t *setup, CUdeviceptr stamps);

/* Gives node `index` the params and the state of `node`. */
bool twin_graph_update(twin_graph_t *twin, uint32_t index, const node_t *node, CUcontext context);

/* `in_driver` is false if its context has gone, and has taken the driver's objects with it. */
void twin_graph_free(twin_graph_t *twin, bool in_driver);

#endif
