/* What a graph holds, read from the driver: its nodes in an order in which they can run, with those
 * of its child graphs among them. With their params, that is all that a twin is made from. */
#ifndef TRACK_SHIM_GPU_CUDA_GRAPHS_CONTENTS_H
#define TRACK_SHIM_GPU_CUDA_GRAPHS_CONTENTS_H

#include "shim/gpu/cuda/graphs/node_params.h"
#include "shim/record/replays.h"

typedef struct {
    const function_t *function; /* NULL unless it is a kernel */
    node_params_t *params; /* owned; NULL for a node that only joins others, or if none are kept */
    shape_t shape;
    uint32_t first_dependency; /* in `dependencies`, up to the next node's first */
    uint32_t version;          /* of the contents, when this node last changed */
    uint16_t gemm;
    uint8_t type;
    bool disabled;
} node_t;

/* A node of the top graph, as the host names it: itself, or all that a child graph holds. */
typedef struct {
    CUgraphNode handle;
    uint32_t first;
    uint32_t count;
    uint64_t topology; /* of a child graph */
} top_node_t;

/* All zeros is empty. */
typedef struct {
    buffer_t nodes;        /* node_t */
    buffer_t dependencies; /* uint32_t, each the index of an earlier node */
    buffer_t tops;         /* top_node_t, by handle */
    uint64_t topology;     /* a digest of the nodes' types and edges */
    size_t params_size;
    bool has_params;
    bool has_branches;
    bool has_dependent_launches;
    const char *gap;      /* why it may launch other kernels, or NULL */
    const char *obstacle; /* why it has no params, and so no twin, or NULL */
} contents_t;

/* `no_params_because` is NULL to copy the params. The caller frees the result. */
contents_t contents_read(CUgraph graph, const char *no_params_because);

/* Without the tops. Its `has_params` is false when out of memory. */
contents_t contents_copy(const contents_t *contents);

/* Frees the params. It keeps an earlier obstacle. */
void contents_drop_params(contents_t *contents, const char *because);
void contents_free(contents_t *contents);

static inline node_t *contents_node(const contents_t *contents, size_t index)
{
    return &BUFFER_ITEMS(&contents->nodes, node_t)[index];
}

static inline size_t contents_count(const contents_t *contents)
{
    return BUFFER_COUNT(&contents->nodes, node_t);
}

static inline replay_kernel_t node_kernel(const node_t *node)
{
    return (replay_kernel_t){node->function, node->shape, node->gemm, 1};
}

const uint32_t *contents_dependencies(const contents_t *contents, size_t index, size_t *count);

/* NULL if there is no such node. */
const top_node_t *contents_find_top(const contents_t *contents, CUgraphNode handle);

/* The function that a node with these params launches. NULL when out of memory. */
const function_t *kernel_node_function(const CUDA_KERNEL_NODE_PARAMS *params, bool has_kern);

#endif
