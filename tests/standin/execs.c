/* Executable graphs. Each is a copy of its graph, which updates change. In a replay a node begins
 * when all that it follows have ended, so branches run side by side. */
#include <string.h>

#include "tests/standin/standin.h"

struct CUgraphExec_st {
    CUgraph graph; /* NULL for a free slot */
    size_t last_found;
    enum { NEW, UPLOADED, LAUNCHED } stage;
};

/* How far a path through a graph has got: in time, and in nodes of the program's own. */
typedef struct {
    uint64_t ns;
    uint64_t depth;
} progress_t;

static _Atomic unsigned stamps_run, execs_live, idle_uploads, largest_waiting_launch;

unsigned standin_stamps_run(void)
{
    return stamps_run;
}

unsigned standin_execs_live(void)
{
    return execs_live;
}

/* Graphs that were uploaded and then not launched. On a real device they slow the others. */
unsigned standin_idle_uploads(void)
{
    return idle_uploads;
}

/* The most nodes that a launch had to upload to a busy stream. With thousands, the host waits. */
unsigned standin_largest_waiting_launch(void)
{
    return largest_waiting_launch;
}

/* Under a name that is not hooked, it gives a graph that the shim never saw made. */
CUresult standin_instantiate(CUgraphExec *exec, CUgraph graph)
{
    static struct CUgraphExec_st execs[POOL_SIZE];
    CUgraph copy;
    cuGraphClone(&copy, graph);
    pthread_mutex_lock(&pool_lock);
    for (*exec = execs; (*exec)->graph;) {
        ++*exec;
    }
    (*exec)->graph = copy;
    (*exec)->stage = NEW;
    pthread_mutex_unlock(&pool_lock);
    execs_live++;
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
    cuGraphDestroy(exec->graph);
    pthread_mutex_lock(&pool_lock);
    exec->graph = NULL;
    pthread_mutex_unlock(&pool_lock);
    execs_live--;
    return CUDA_SUCCESS;
}

CUresult cuGraphUpload(CUgraphExec exec, CUstream stream)
{
    (void)stream;
    if (!exec || !exec->graph) {
        return CUDA_ERROR_INVALID_VALUE;
    }
    if (exec->stage == NEW) {
        exec->stage = UPLOADED;
        idle_uploads++;
    }
    return CUDA_SUCCESS;
}

static _Thread_local CUstream running_on;

/* Returns a digest of what the node did, or 0 if that was nothing of the program's. */
static uint64_t run_node(CUgraphNode node, progress_t *at)
{
    uint64_t digest = 0;
    if (node->type == CU_GRAPH_NODE_TYPE_KERNEL) {
        if (!is_function(kernel_function(&node->kernel))) {
            violation("a graph ran a kernel whose module is gone");
        }
        if (kernel_is_stamp(&node->kernel) && !has_stopped(running_on)) {
            **(uint64_t **)node->kernel.arguments = at->ns;
            stamps_run++;
        }
        apply_fate(running_on, kernel_function(&node->kernel));
        at->ns += kernel_ns(&node->kernel);
        if (!kernel_is_shims(&node->kernel)) {
            digest =
                digest_add(kernel_digest(&node->kernel), node->attributes, sizeof node->attributes);
        }
    } else if (node->type != CU_GRAPH_NODE_TYPE_EMPTY) {
        digest = digest_add(node->type, &node->fill.value, sizeof node->fill.value);
    }
    at->depth += digest != 0;
    return digest ? digest_add(digest, &at->depth, sizeof at->depth) : 0;
}

static progress_t later_of(progress_t a, uint64_t ns, uint64_t depth)
{
    return (progress_t){a.ns > ns ? a.ns : ns, a.depth > depth ? a.depth : depth};
}

// NOLINTNEXTLINE(misc-no-recursion): tests nest a few graphs
static progress_t run_graph(CUgraph graph, progress_t start, uint64_t *digest)
{
    progress_t end = start;
    for (size_t i = 0; i < graph->count; i++) {
        CUgraphNode node = graph->nodes[i];
        progress_t at = start;
        for (size_t j = 0; j < node->after_count; j++) {
            at = later_of(at, node->after[j]->end_ns, node->after[j]->depth);
        }
        if (node->child) {
            at = run_graph(node->child, at, digest);
        } else if (!node->disabled) {
            *digest += run_node(node, &at);
        }
        node->end_ns = at.ns;
        node->depth = at.depth;
        end = later_of(end, at.ns, at.depth);
    }
    return end;
}

CUresult cuGraphLaunch(CUgraphExec exec, CUstream stream)
{
    CUstream resolved = resolve(stream, false);
    bool was_busy = resolved && stream_is_held(resolved);
    CUresult result =
        exec && exec->graph ? begin_work(&stream, false, NULL) : CUDA_ERROR_INVALID_VALUE;
    if (result) {
        return result;
    }
    if (exec->stage == NEW && was_busy && exec->graph->count > largest_waiting_launch) {
        largest_waiting_launch = (unsigned)exec->graph->count;
    }
    if (exec->stage != LAUNCHED) {
        idle_uploads -= exec->stage == UPLOADED;
        exec->stage = LAUNCHED;
    }
    uint64_t digest = 0;
    progress_t start = {stream->clock_ns, 0};
    running_on = stream;
    stream->clock_ns += run_graph(exec->graph, start, &digest).ns - start.ns;
    note_work(digest);
    graph_keep_object_while_held(exec->graph);
    return CUDA_SUCCESS;
}

// NOLINTNEXTLINE(misc-no-recursion): tests nest a few graphs
static bool are_alike(CUgraph a, CUgraph b)
{
    bool alike = a->count == b->count;
    for (size_t i = 0; alike && i < a->count; i++) {
        CUgraphNode x = a->nodes[i];
        CUgraphNode y = b->nodes[i];
        alike = x->type == y->type && x->after_count == y->after_count &&
                (!x->child || are_alike(x->child, y->child));
        for (size_t j = 0; alike && j < x->after_count; j++) {
            alike = x->after[j]->index == y->after[j]->index;
        }
    }
    return alike;
}

// NOLINTNEXTLINE(misc-no-recursion): tests nest a few graphs
static CUresult update(CUgraph graph, CUgraph from)
{
    if (!are_alike(graph, from)) {
        return CUDA_ERROR_GRAPH_EXEC_UPDATE_FAILURE;
    }
    for (size_t i = 0; i < graph->count; i++) {
        node_assign(graph->nodes[i], from->nodes[i]);
        if (graph->nodes[i]->child) {
            update(graph->nodes[i]->child, from->nodes[i]->child);
        }
    }
    CUuserObject old = graph->object;
    cuGraphRetainUserObject(graph, from->object, 1, 0);
    return cuUserObjectRelease(old, 1);
}

CUresult cuGraphExecUpdate(CUgraphExec exec, CUgraph graph, CUgraphExecUpdateResultInfo *outcome)
{
    (void)outcome;
    return update(exec->graph, graph);
}

/* NULL if the graph that it was instantiated from had no such node. */
static CUgraphNode copy_of(CUgraphExec exec, CUgraphNode origin)
{
    /* The node may be gone, so it is not read. Updates in order take one step each. */
    for (size_t tried = 0; exec->graph && tried < exec->graph->count; tried++) {
        size_t i = (exec->last_found + tried) % exec->graph->count;
        if (exec->graph->nodes[i]->origin == origin) {
            exec->last_found = i;
            return exec->graph->nodes[i];
        }
    }
    return NULL;
}

CUresult cuGraphExecKernelNodeSetParams(CUgraphExec exec, CUgraphNode node,
                                        const CUDA_KERNEL_NODE_PARAMS *params)
{
    node = copy_of(exec, node);
    return node && node->type == CU_GRAPH_NODE_TYPE_KERNEL ? kernel_set(&node->kernel, params)
                                                           : CUDA_ERROR_INVALID_VALUE;
}

CUresult cuGraphExecMemsetNodeSetParams(CUgraphExec exec, CUgraphNode node,
                                        const CUDA_MEMSET_NODE_PARAMS *params, CUcontext context)
{
    if (!context || !(node = copy_of(exec, node))) {
        return CUDA_ERROR_INVALID_VALUE;
    }
    node->fill = *params;
    return CUDA_SUCCESS;
}

CUresult cuGraphExecChildGraphNodeSetParams(CUgraphExec exec, CUgraphNode node, CUgraph child)
{
    node = copy_of(exec, node);
    return node && node->child ? update(node->child, child) : CUDA_ERROR_INVALID_VALUE;
}

CUresult cuGraphExecNodeSetParams(CUgraphExec exec, CUgraphNode node, CUgraphNodeParams *params)
{
    return params->type == CU_GRAPH_NODE_TYPE_KERNEL
               ? cuGraphExecKernelNodeSetParams(exec, node,
                                                (CUDA_KERNEL_NODE_PARAMS *)&params->kernel)
               : CUDA_ERROR_NOT_SUPPORTED;
}

CUresult cuGraphNodeSetEnabled(CUgraphExec exec, CUgraphNode node, unsigned enabled)
{
    if (!(node = copy_of(exec, node)) || node->type > CU_GRAPH_NODE_TYPE_MEMSET) {
        return CUDA_ERROR_INVALID_VALUE;
    }
    node->disabled = !enabled;
    return CUDA_SUCCESS;
}
