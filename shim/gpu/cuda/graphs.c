#include "shim/gpu/cuda/graphs.h"

#include "shim/gpu/cuda/driver.h"
#include "shim/gpu/cuda/entry_points.h"
#include "shim/gpu/cuda/names.h"
#include "shim/host/lock.h"
#include "shim/host/problems.h"
#include "shim/record/launch_cache.h"
#include "shim/record/replays.h"

enum { NESTING_MAX = 64 };

typedef struct {
    CUgraphNode handle; /* the node of the top graph: itself, or the child that it lies in */
    const function_t *function;
    shape_t shape;
    bool disabled;
} node_t;

/* The kernel nodes of a graph and of its children, in the driver's order. */
typedef struct {
    buffer_t nodes;
    const char *gap; /* why there may be other kernels, or NULL */
} contents_t;

typedef struct {
    UT_hash_handle hh;
    CUgraphExec handle;
    contents_t contents;
    const replay_t *replay; /* NULL until it is launched in its present state */
    bool launched;
} exec_t;

static exec_t *execs;

static node_t kernel_node(CUgraphNode handle, const CUDA_KERNEL_NODE_PARAMS *params, bool has_kern)
{
    CUfunction function = params->func || !has_kern ? params->func : params->kern;
    return (node_t){handle, cuda_function_of(function), SHAPE_OF(params), false};
}

static void read_graph(CUgraph graph, CUgraphNode top, int depth, contents_t *contents);

// NOLINTNEXTLINE(misc-no-recursion): bounded by NESTING_MAX
static bool read_node(CUgraphNode handle, CUgraphNode top, int depth, contents_t *contents)
{
    int type;
    if (DRIVER(cuGraphNodeGetType, handle, &type) != CUDA_SUCCESS) {
        return false;
    }
    if (type == CU_GRAPH_NODE_TYPE_KERNEL) {
        CUDA_KERNEL_NODE_PARAMS params = {0};
        if (DRIVER(cuGraphKernelNodeGetParams, handle, &params) != CUDA_SUCCESS) {
            return false;
        }
        node_t node = kernel_node(top, &params, true);
        if (node.function) {
            buffer_append(&contents->nodes, &node, sizeof node);
        }
        return node.function && !contents->nodes.failed;
    }
    if (type == CU_GRAPH_NODE_TYPE_GRAPH) {
        CUgraph child;
        if (DRIVER(cuGraphChildGraphNodeGetGraph, handle, &child) != CUDA_SUCCESS) {
            return false;
        }
        read_graph(child, top, depth + 1, contents);
    } else if (type == CU_GRAPH_NODE_TYPE_CONDITIONAL) {
        contents->gap = "the device decides how often a conditional node runs";
    }
    return true;
}

// NOLINTNEXTLINE(misc-no-recursion): bounded by NESTING_MAX
static void read_graph(CUgraph graph, CUgraphNode top, int depth, contents_t *contents)
{
    size_t count = 0;
    bool whole =
        depth < NESTING_MAX && DRIVER(cuGraphGetNodes, graph, NULL, &count) == CUDA_SUCCESS;
    CUgraphNode *handles = whole && count > 0 ? calloc(count, sizeof *handles) : NULL;
    if (handles && DRIVER(cuGraphGetNodes, graph, handles, &count) == CUDA_SUCCESS) {
        for (size_t i = 0; i < count; i++) {
            whole &= read_node(handles[i], top ? top : handles[i], depth, contents);
        }
    } else if (count > 0) {
        whole = false;
    }
    free(handles);
    if (!whole) {
        contents->gap = "a node could not be read";
    }
}

static exec_t *find(CUgraphExec handle)
{
    exec_t *exec;
    HASH_FIND_PTR(execs, &handle, exec);
    return exec;
}

static exec_t *find_or_add(CUgraphExec handle)
{
    exec_t *exec = find(handle);
    if (!exec && (exec = calloc(1, sizeof *exec))) {
        exec->handle = handle;
        exec->contents.gap = "its instantiation was not seen";
        HASH_ADD_PTR(execs, handle, exec);
        if (!exec->hh.tbl) {
            free(exec);
            return NULL;
        }
    }
    return exec;
}

static void changed(exec_t *exec)
{
    if (exec->replay) {
        exec->replay = NULL;
        launch_cache_forget_handles();
    }
}

/* After an update the host goes on naming nodes by the first graph's handles, and those that it
 * disabled stay disabled. */
static void inherit_identities(contents_t *updated, const contents_t *old)
{
    if (updated->nodes.length != old->nodes.length) {
        return;
    }
    const node_t *before = BUFFER_ITEMS(&old->nodes, node_t);
    FOR_EACH(node_t, node, &updated->nodes) {
        node->handle = before->handle;
        node->disabled = before->disabled;
        before++;
    }
}

static CUresult take_contents(CUresult result, const CUgraphExec *handle, CUgraph graph,
                              bool update)
{
    if (result != CUDA_SUCCESS) {
        return result;
    }
    contents_t contents = {0};
    read_graph(graph, NULL, 0, &contents);
    shim_lock();
    exec_t *exec = find_or_add(*handle);
    if (exec) {
        if (update) {
            inherit_identities(&contents, &exec->contents);
        }
        contents_t old = exec->contents;
        exec->contents = contents;
        contents = old;
        exec->launched &= update;
        changed(exec);
    }
    shim_unlock();
    buffer_free(&contents.nodes);
    return result;
}

HANDLER(instantiate)
{
    return take_contents(FORWARD(instantiate), exec, graph, false);
}

HANDLER(instantiate_with_flags)
{
    return take_contents(FORWARD(instantiate_with_flags), exec, graph, false);
}

HANDLER(instantiate_with_params)
{
    return take_contents(FORWARD(instantiate_with_params), exec, graph, false);
}

HANDLER(exec_update)
{
    return take_contents(FORWARD(exec_update), &exec, graph, true);
}

HANDLER(exec_update_v2)
{
    return take_contents(FORWARD(exec_update_v2), &exec, graph, true);
}

/* Gives the kernels under one node of the top graph the functions and shapes of `fresh`. */
static void replace_nodes(CUgraphExec handle, CUgraphNode top, const node_t *fresh, size_t count)
{
    shim_lock();
    exec_t *exec = find(handle);
    size_t used = 0;
    if (exec) {
        FOR_EACH(node_t, node, &exec->contents.nodes) {
            if (node->handle != top || used == count || !fresh[used].function) {
                continue;
            }
            if (node->function != fresh[used].function ||
                memcmp(&node->shape, &fresh[used].shape, sizeof node->shape) != 0) {
                node->function = fresh[used].function;
                node->shape = fresh[used].shape;
                changed(exec);
            }
            used++;
        }
        if (used < count && !exec->contents.gap) {
            exec->contents.gap = "an updated node could not be followed";
            changed(exec);
        }
    }
    shim_unlock();
}

static CUresult set_kernel(CUresult result, CUgraphExec exec, CUgraphNode handle,
                           const CUDA_KERNEL_NODE_PARAMS *params, bool has_kern)
{
    if (result == CUDA_SUCCESS) {
        node_t fresh = kernel_node(handle, params, has_kern);
        replace_nodes(exec, handle, &fresh, 1);
    }
    return result;
}

static CUresult set_child(CUresult result, CUgraphExec exec, CUgraphNode handle, CUgraph graph)
{
    if (result == CUDA_SUCCESS) {
        contents_t fresh = {0};
        read_graph(graph, handle, 1, &fresh);
        replace_nodes(exec, handle, BUFFER_ITEMS(&fresh.nodes, node_t),
                      BUFFER_COUNT(&fresh.nodes, node_t));
        buffer_free(&fresh.nodes);
    }
    return result;
}

HANDLER(set_kernel_node)
{
    return set_kernel(FORWARD(set_kernel_node), exec, node, params, false);
}

HANDLER(set_kernel_node_v2)
{
    return set_kernel(FORWARD(set_kernel_node_v2), exec, node, params, true);
}

HANDLER(set_child_node)
{
    return set_child(FORWARD(set_child_node), exec, node, graph);
}

HANDLER(set_node)
{
    CUresult result = FORWARD(set_node);
    if (result == CUDA_SUCCESS && params->type == CU_GRAPH_NODE_TYPE_KERNEL) {
        set_kernel(result, exec, node, &params->kernel, true);
    } else if (result == CUDA_SUCCESS && params->type == CU_GRAPH_NODE_TYPE_GRAPH) {
        set_child(result, exec, node, params->graph);
    }
    return result;
}

HANDLER(enable_node)
{
    CUresult result = FORWARD(enable_node);
    shim_lock();
    exec_t *state = result == CUDA_SUCCESS ? find(exec) : NULL;
    if (state) {
        FOR_EACH(node_t, each, &state->contents.nodes) {
            if (each->handle == node && each->disabled != !enabled) {
                each->disabled = !enabled;
                changed(state);
            }
        }
    }
    shim_unlock();
    return result;
}

HANDLER(exec_destroy)
{
    /* First, because another thread can be given the same handle before the call returns. */
    shim_lock();
    exec_t *state = find(exec);
    if (state) {
        changed(state);
        HASH_DEL(execs, state);
        buffer_free(&state->contents.nodes);
        free(state);
    }
    shim_unlock();
    return FORWARD(exec_destroy);
}

bool graphs_was_launched(CUgraphExec exec)
{
    shim_lock();
    const exec_t *state = find(exec);
    bool launched = state && state->launched;
    shim_unlock();
    return launched;
}

bool graphs_note_launch(CUgraphExec exec)
{
    shim_lock();
    exec_t *state = find_or_add(exec);
    if (state) {
        state->launched = true;
    }
    shim_unlock();
    return state != NULL;
}

static const replay_t *replay_of(const contents_t *contents)
{
    buffer_t kernels = {0};
    FOR_EACH(node_t, node, &contents->nodes) {
        replay_kernel_t kernel = {node->function, node->shape, 1};
        if (!node->disabled) {
            buffer_append(&kernels, &kernel, sizeof kernel);
        }
    }
    const replay_t *replay =
        kernels.failed ? NULL
                       : replays_intern(BUFFER_ITEMS(&kernels, replay_kernel_t),
                                        BUFFER_COUNT(&kernels, replay_kernel_t), contents->gap);
    buffer_free(&kernels);
    if (contents->gap) {
        problem_count_locked(PROBLEM_GRAPH_INCOMPLETE, 1, contents->gap);
    }
    return replay;
}

bool graphs_replay_row(CUgraphExec exec, row_key_t key, row_t **row)
{
    exec_t *state = find(exec);
    if (state && !state->replay) {
        state->replay = replay_of(&state->contents);
    }
    return state && state->replay && replays_row(state->replay, key, row);
}
