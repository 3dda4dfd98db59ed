/* Graphs. A replay only advances the clock; an update is accepted and changes nothing. */
#include <stdlib.h>

#include "tests/standin/standin.h"

struct CUgraphExec_st {
    bool live;
    uint64_t duration_ns;
};

CUresult cuGraphCreate(CUgraph *graph, unsigned flags)
{
    (void)flags;
    *graph = calloc(1, sizeof **graph);
    return CUDA_SUCCESS;
}

CUresult cuGraphDestroy(CUgraph graph)
{
    free(graph);
    return CUDA_SUCCESS;
}

static CUresult add_node(CUgraphNode *node, CUgraph graph, struct CUgraphNode_st contents)
{
    if (graph->count == NODES_MAX) {
        return CUDA_ERROR_OUT_OF_MEMORY;
    }
    *node = &graph->nodes[graph->count++];
    **node = contents;
    return CUDA_SUCCESS;
}

CUresult cuGraphAddKernelNode(CUgraphNode *node, CUgraph graph, const CUgraphNode *after,
                              size_t count, const CUDA_KERNEL_NODE_PARAMS *params)
{
    (void)after, (void)count;
    return add_node(node, graph, (struct CUgraphNode_st){CU_GRAPH_NODE_TYPE_KERNEL, *params, NULL});
}

CUresult cuGraphAddChildGraphNode(CUgraphNode *node, CUgraph graph, const CUgraphNode *after,
                                  size_t count, CUgraph child)
{
    (void)after, (void)count;
    return add_node(node, graph,
                    (struct CUgraphNode_st){.type = CU_GRAPH_NODE_TYPE_GRAPH, .child = child});
}

CUresult cuGraphAddEmptyNode(CUgraphNode *node, CUgraph graph, const CUgraphNode *after,
                             size_t count)
{
    (void)after, (void)count;
    return add_node(node, graph, (struct CUgraphNode_st){.type = CU_GRAPH_NODE_TYPE_EMPTY});
}

CUresult cuGraphAddNode(CUgraphNode *node, CUgraph graph, const CUgraphNode *after, size_t count,
                        CUgraphNodeParams *params)
{
    (void)after, (void)count;
    return add_node(node, graph, (struct CUgraphNode_st){.type = params->type});
}

CUresult cuGraphGetNodes(CUgraph graph, CUgraphNode *nodes, size_t *count)
{
    for (size_t i = 0; nodes && i < graph->count && i < *count; i++) {
        nodes[i] = &graph->nodes[i];
    }
    *count = graph->count;
    return CUDA_SUCCESS;
}

CUresult cuGraphNodeGetType(CUgraphNode node, CUgraphNodeType *type)
{
    *type = node->type;
    return CUDA_SUCCESS;
}

CUresult cuGraphKernelNodeGetParams(CUgraphNode node, CUDA_KERNEL_NODE_PARAMS *params)
{
    *params = node->kernel;
    return node->type == CU_GRAPH_NODE_TYPE_KERNEL ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

CUresult cuGraphChildGraphNodeGetGraph(CUgraphNode node, CUgraph *graph)
{
    *graph = node->child;
    return node->child ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

// NOLINTNEXTLINE(misc-no-recursion): tests nest a few graphs
static uint64_t duration_of(CUgraph graph)
{
    uint64_t total = 0;
    for (CUgraphNode node = graph->nodes; node < graph->nodes + graph->count; node++) {
        CUfunction function = node->kernel.func ? node->kernel.func : (CUfunction)node->kernel.kern;
        total +=
            (function ? function->duration_ns : 0) + (node->child ? duration_of(node->child) : 0);
    }
    return total;
}

/* Under a name that is not hooked, it gives a graph that the shim never saw made. */
CUresult standin_instantiate(CUgraphExec *exec, CUgraph graph)
{
    static struct CUgraphExec_st execs[POOL_SIZE];
    pthread_mutex_lock(&pool_lock);
    for (*exec = execs; (*exec)->live;) {
        ++*exec;
    }
    **exec = (struct CUgraphExec_st){true, duration_of(graph)};
    pthread_mutex_unlock(&pool_lock);
    return CUDA_SUCCESS;
}

CUresult cuGraphInstantiateWithFlags(CUgraphExec *exec, CUgraph graph, unsigned long long flags)
{
    (void)flags;
    return standin_instantiate(exec, graph);
}

CUresult cuGraphInstantiateWithParams(CUgraphExec *exec, CUgraph graph,
                                      CUDA_GRAPH_INSTANTIATE_PARAMS *params)
{
    (void)params;
    return standin_instantiate(exec, graph);
}

CUresult cuGraphExecDestroy(CUgraphExec exec)
{
    exec->live = false;
    return CUDA_SUCCESS;
}

static CUresult check(CUgraphExec exec)
{
    return exec && exec->live ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

CUresult cuGraphLaunch(CUgraphExec exec, CUstream stream)
{
    return check(exec) ? check(exec) : run_on_stream(stream, false, NULL, exec->duration_ns);
}

CUresult cuGraphExecUpdate(CUgraphExec exec, CUgraph graph, CUgraphExecUpdateResultInfo *outcome)
{
    (void)graph, (void)outcome;
    return check(exec);
}

CUresult cuGraphExecKernelNodeSetParams(CUgraphExec exec, CUgraphNode node,
                                        const CUDA_KERNEL_NODE_PARAMS *params)
{
    (void)node, (void)params;
    return check(exec);
}

CUresult cuGraphExecChildGraphNodeSetParams(CUgraphExec exec, CUgraphNode node, CUgraph child)
{
    (void)node, (void)child;
    return check(exec);
}

CUresult cuGraphExecNodeSetParams(CUgraphExec exec, CUgraphNode node, CUgraphNodeParams *params)
{
    (void)node, (void)params;
    return check(exec);
}

CUresult cuGraphNodeSetEnabled(CUgraphExec exec, CUgraphNode node, unsigned enabled)
{
    (void)node, (void)enabled;
    return check(exec);
}
