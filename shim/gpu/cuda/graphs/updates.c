/* The calls that make, change and destroy an executable graph. Each change reaches our copy of its
 * contents, or ends its twin: a stale twin must never run. */
#include "proto/base/system.h"
#include "shim/gpu/cuda/entry_points.h"
#include "shim/gpu/cuda/graphs/execs.h"
#include "shim/gpu/cuda/graphs/graphs.h"
#include "shim/host/lock.h"
#include "shim/host/settings.h"
#include "shim/record/pending.h"
#include "shim/record/sampling/budget.h"

enum { EVENTS_MAX = 256, COPY_NS_PER_NODE = 1000 };
static const char UNFOLLOWED[] = "an updated node could not be followed";

/* Some programs update a whole graph before each replay. */
static budget_t copy_budget = {.capacity_ns = 40 * NS_PER_MS, .wall_ns_per_ns = 2000};

/* The events that copied nodes name. Written under shim_lock, and read without it. */
static _Atomic(CUevent) named_events[EVENTS_MAX];
static _Atomic size_t named_event_count;

static size_t find_named_event(CUevent event)
{
    size_t index = 0;
    while (index < named_event_count && named_events[index] != event) {
        index++;
    }
    return index;
}

static bool watch_event_locked(const node_t *node)
{
    CUevent event = node->params ? node_params_event(node->params) : NULL;
    if (!event || find_named_event(event) < named_event_count) {
        return true;
    }
    size_t index = find_named_event(NULL);
    if (index == EVENTS_MAX) {
        return false;
    }
    named_events[index] = event;
    named_event_count += index == named_event_count;
    return true;
}

/* A graph outlives its events, but no node can be made from one that is gone. */
HANDLER(event_destroy)
{
    size_t index = event ? find_named_event(event) : EVENTS_MAX;
    if (index < named_event_count && named_events[index] == event) {
        shim_lock();
        named_events[index] = NULL;
        for (exec_t *exec = execs_first_locked(); exec; exec = exec->hh.next) {
            FOR_EACH(node_t, node, &exec->contents.nodes) {
                if (node->params && node_params_event(node->params) == event) {
                    execs_give_up_twin_locked(exec, "an event that it uses was destroyed");
                }
            }
        }
        shim_unlock();
        graphs_cancel_builds();
    }
    return FORWARD(event_destroy);
}

static void settle_locked(exec_t *exec, size_t first, size_t end)
{
    for (size_t i = first; i < end; i++) {
        if (!watch_event_locked(contents_node(&exec->contents, i))) {
            execs_give_up_twin_locked(exec, "the process's graphs use more than 256 events");
        }
    }
    execs_account_locked(exec);
}

static const char *obstacle_of_flags(unsigned long long flags)
{
    if (settings.timing == TIMING_OFF || settings.launches_block ||
        pending_unwanted & CAN_TIME_IN_GRAPHS) {
        return NOT_TIMING;
    }
    if (flags & CUDA_GRAPH_INSTANTIATE_FLAG_DEVICE_LAUNCH) {
        return "the device may launch it";
    }
    unsigned long long known = CUDA_GRAPH_INSTANTIATE_FLAG_AUTO_FREE_ON_LAUNCH |
                               CUDA_GRAPH_INSTANTIATE_FLAG_UPLOAD |
                               CUDA_GRAPH_INSTANTIATE_FLAG_USE_NODE_PRIORITY;
    return flags & ~known ? "it was instantiated with a flag that trackd does not know" : NULL;
}

static user_objects_t *keep_user_objects(CUgraph graph, contents_t *contents)
{
    user_objects_t *objects = NULL;
    if (contents->has_params && user_objects_exist && !(objects = user_objects_keep(graph))) {
        contents_drop_params(contents, "the driver could not clone it");
    }
    return objects;
}

static CUresult instantiated(CUresult result, const CUgraphExec *handle, CUgraph graph,
                             unsigned long long flags)
{
    if (result != CUDA_SUCCESS) {
        return result;
    }
    contents_t contents = contents_read(graph, obstacle_of_flags(flags));
    user_objects_t *objects = keep_user_objects(graph, &contents);
    shim_lock();
    exec_t *exec = execs_find_locked(*handle);
    user_objects_t *unwanted = exec ? execs_remove_locked(exec) : NULL;
    if ((exec = execs_find_or_add_locked(*handle))) {
        exec->flags = flags;
        exec->was_seen_made = true;
        exec->contents = contents;
        exec->user_objects = objects;
        settle_locked(exec, 0, contents_count(&contents));
    }
    shim_unlock();
    user_objects_release(unwanted);
    if (!exec) {
        contents_free(&contents);
        user_objects_release(objects);
    }
    /* Now, because the host may never launch it itself. */
    if (flags & CUDA_GRAPH_INSTANTIATE_FLAG_DEVICE_LAUNCH) {
        wrappers_report_gap(
            "a graph that the device may launch: only the host's launches of it are counted");
    }
    return result;
}

HANDLER(instantiate)
{
    return instantiated(FORWARD(instantiate), exec, graph, 0);
}

HANDLER(instantiate_with_flags)
{
    return instantiated(FORWARD(instantiate_with_flags), exec, graph, flags);
}

HANDLER(instantiate_with_params)
{
    CUresult result = FORWARD(instantiate_with_params);
    return instantiated(result, exec, graph, result == CUDA_SUCCESS ? params->flags : 0);
}

HANDLER(exec_destroy)
{
    /* First, because another thread can be given the same handle before the call returns. */
    shim_lock();
    exec_t *state = execs_find_locked(exec);
    user_objects_t *objects = state ? execs_remove_locked(state) : NULL;
    shim_unlock();
    user_objects_release(objects);
    return FORWARD(exec_destroy);
}

/* Takes the params of `fresh`. */
static void update_node_locked(exec_t *exec, node_t *node, node_t *fresh)
{
    /* Finding the graph anew takes a look at every node, which a new grid is not always worth. */
    bool has_new_shape =
        node->gemm != fresh->gemm || memcmp(&node->shape, &fresh->shape, sizeof node->shape) != 0;
    if (node->function != fresh->function ||
        (has_new_shape && exec->replay && !replays_ignore_shapes(exec->replay))) {
        execs_note_new_kernels_locked(exec);
    }
    /* Its function decided where the stamps are, and attributes cannot be set on a twin. */
    if (node->function != fresh->function ||
        (node->params && fresh->params &&
         !node_params_have_equal_attributes(node->params, fresh->params))) {
        execs_retire_twin_locked(exec);
    }
    node->function = fresh->function;
    node->shape = fresh->shape;
    node->gemm = fresh->gemm;
    if (node->params && !fresh->params) {
        execs_give_up_twin_locked(exec, "an updated node's parameters could not be read");
    } else if (node->params && fresh->params && !node_params_equal(node->params, fresh->params)) {
        node_params_t *old = node->params;
        exec->contents.params_size += (size_t)fresh->params->size - old->size;
        node->params = fresh->params;
        node->version = ++exec->version;
        fresh->params = old;
    }
}

static void lose_track_locked(exec_t *exec)
{
    execs_give_up_twin_locked(exec, UNFOLLOWED);
    if (!exec->contents.gap) {
        exec->contents.gap = UNFOLLOWED;
        execs_note_new_kernels_locked(exec);
    }
}

/* Pairs the nodes from `first` to `end` with those of `fresh`, in order. Empty nodes are our own.
 */
static void update_nodes_locked(exec_t *exec, size_t first, size_t end, contents_t *fresh)
{
    size_t at = first;
    FOR_EACH(node_t, node, &fresh->nodes) {
        while (at < end && contents_node(&exec->contents, at)->type == CU_GRAPH_NODE_TYPE_EMPTY) {
            at++;
        }
        if (node->type == CU_GRAPH_NODE_TYPE_EMPTY) {
            continue;
        }
        if (at == end || contents_node(&exec->contents, at)->type != node->type ||
            fresh->gap == UNFOLLOWED) {
            lose_track_locked(exec);
            return;
        }
        update_node_locked(exec, contents_node(&exec->contents, at++), node);
    }
    settle_locked(exec, first, end);
}

static bool has_disabled_node(const contents_t *contents)
{
    FOR_EACH(node_t, node, &contents->nodes) {
        if (node->disabled) {
            return true;
        }
    }
    return false;
}

/* After an update the host goes on naming nodes by the first graph's handles, and those that it
 * disabled stay disabled. Leaves in `fresh` what is to be freed. */
static void replace_contents_locked(exec_t *exec, contents_t *fresh)
{
    contents_t *old = &exec->contents;
    bool is_alike =
        old->topology == fresh->topology && contents_count(old) == contents_count(fresh);
    exec->handles_are_uncertain |= !is_alike || fresh->has_branches;
    bool is_lost = exec->handles_are_uncertain && has_disabled_node(old);
    if (is_alike && old->has_params && fresh->has_params) {
        update_nodes_locked(exec, 0, contents_count(old), fresh);
    } else {
        bool launches_the_same = is_alike && old->gap == fresh->gap;
        for (size_t i = 0; is_alike && i < contents_count(old); i++) {
            replay_kernel_t before = node_kernel(contents_node(old, i));
            replay_kernel_t after = node_kernel(contents_node(fresh, i));
            contents_node(fresh, i)->disabled = contents_node(old, i)->disabled;
            launches_the_same &= memcmp(&before, &after, sizeof before) == 0;
        }
        contents_t unwanted = *old;
        *old = *fresh;
        *fresh = unwanted;
        if (is_alike) {
            fresh->tops = old->tops;
            old->tops = unwanted.tops;
        } else {
            buffer_free(&old->tops);
        }
        if (!launches_the_same) {
            execs_note_new_kernels_locked(exec);
        }
        execs_retire_twin_locked(exec);
        settle_locked(exec, 0, contents_count(old));
    }
    if (is_lost) {
        execs_give_up_twin_locked(exec, UNFOLLOWED);
    }
}

/* Once it is spent it must fill up again, so that the params last long enough for a twin to run. */
static const char *obstacle_to_update_locked(const exec_t *exec)
{
    uint64_t now = monotonic_ns();
    int64_t needed_ns = exec->contents.has_params ? 0 : copy_budget.capacity_ns / 2;
    const char *obstacle = obstacle_of_flags(exec->flags);
    if (!obstacle && settings.timing != TIMING_ALL &&
        budget_balance_ns(&copy_budget, now) < needed_ns) {
        return "it is updated so often that only some of its states are copied";
    }
    if (!obstacle) {
        budget_spend(&copy_budget, COPY_NS_PER_NODE * contents_count(&exec->contents), now);
    }
    return obstacle;
}

static CUresult updated(CUresult result, CUgraphExec handle, CUgraph graph)
{
    if (result != CUDA_SUCCESS) {
        return result;
    }
    shim_lock();
    exec_t *exec = execs_find_locked(handle);
    /* Unless its flags are known, the device might launch it. */
    const char *obstacle = exec && exec->was_seen_made ? obstacle_to_update_locked(exec)
                                                       : "its instantiation was not seen";
    shim_unlock();
    contents_t fresh = contents_read(graph, obstacle);
    user_objects_t *objects = keep_user_objects(graph, &fresh);
    shim_lock();
    if ((exec = execs_find_or_add_locked(handle))) {
        replace_contents_locked(exec, &fresh);
        user_objects_t *old = exec->user_objects;
        exec->user_objects = objects;
        objects = old;
    }
    shim_unlock();
    user_objects_release(objects);
    contents_free(&fresh);
    return result;
}

HANDLER(exec_update)
{
    return updated(FORWARD(exec_update), exec, graph);
}

HANDLER(exec_update_v2)
{
    return updated(FORWARD(exec_update_v2), exec, graph);
}

/* NULL, and the graph has lost its twin, if the node is not known. */
static const top_node_t *find_top_locked(exec_t *exec, CUgraphNode handle)
{
    const top_node_t *top = contents_find_top(&exec->contents, handle);
    if (!top) {
        lose_track_locked(exec);
    } else if (exec->handles_are_uncertain) {
        execs_give_up_twin_locked(exec, UNFOLLOWED);
    }
    return top;
}

/* A copy of the node's params, for their attributes. NULL if none are kept. */
static node_params_t *copy_params(CUgraphExec handle, CUgraphNode node)
{
    shim_lock();
    exec_t *exec = execs_find_locked(handle);
    const top_node_t *top = exec ? contents_find_top(&exec->contents, node) : NULL;
    const node_t *found =
        top && top->count == 1 ? contents_node(&exec->contents, top->first) : NULL;
    node_params_t *copy =
        found && found->function && found->params ? node_params_copy(found->params) : NULL;
    shim_unlock();
    return copy;
}

/* Frees `fresh`. `topology` is 0 unless the node is a child graph. */
static void update_top(CUgraphExec handle, CUgraphNode node, contents_t *fresh, uint64_t topology)
{
    shim_lock();
    exec_t *exec = execs_find_locked(handle);
    const top_node_t *top = exec ? find_top_locked(exec, node) : NULL;
    if (top && (top->topology != topology || fresh->obstacle)) {
        execs_give_up_twin_locked(exec, fresh->obstacle ? fresh->obstacle : UNFOLLOWED);
    }
    if (top) {
        update_nodes_locked(exec, top->first, top->first + top->count, fresh);
    }
    shim_unlock();
    contents_free(fresh);
}

static void update_one(CUgraphExec exec, CUgraphNode handle, node_t node)
{
    contents_t fresh = {0};
    buffer_append(&fresh.nodes, &node, sizeof node);
    if (fresh.nodes.failed || (node.type == CU_GRAPH_NODE_TYPE_KERNEL && !node.function)) {
        fresh.gap = fresh.obstacle = UNFOLLOWED;
    }
    if (fresh.nodes.failed) {
        free(node.params);
    }
    update_top(exec, handle, &fresh, 0);
}

static CUresult set_kernel(CUresult result, CUgraphExec exec, CUgraphNode handle,
                           const CUDA_KERNEL_NODE_PARAMS *params, bool has_kern)
{
    if (result == CUDA_SUCCESS) {
        node_t node = {.function = kernel_node_function(params, has_kern),
                       .shape = SHAPE_OF(params),
                       .type = CU_GRAPH_NODE_TYPE_KERNEL};
        node_params_t *old = copy_params(exec, handle);
        node.params = old ? node_params_of_kernel(params, has_kern, old) : NULL;
        free(old);
        update_one(exec, handle, node);
    }
    return result;
}

static CUresult set_other(CUresult result, CUgraphExec exec, CUgraphNode handle, int type,
                          const void *params)
{
    if (result == CUDA_SUCCESS) {
        node_params_t *copy = node_params_can_copy(type) ? node_params_of(type, params) : NULL;
        update_one(exec, handle, (node_t){.params = copy, .type = (uint8_t)type});
    }
    return result;
}

static CUresult set_child(CUresult result, CUgraphExec exec, CUgraphNode handle, CUgraph graph)
{
    if (result != CUDA_SUCCESS) {
        return result;
    }
    shim_lock();
    const exec_t *state = execs_find_locked(exec);
    const char *obstacle = state && state->contents.has_params ? NULL : NOT_TIMING;
    shim_unlock();
    if (!obstacle && user_objects_exist) {
        obstacle = "a child graph was replaced, and may own objects that trackd cannot keep";
    }
    contents_t fresh = contents_read(graph, obstacle);
    update_top(exec, handle, &fresh, fresh.topology);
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

HANDLER(set_memcpy_node)
{
    return set_other(FORWARD(set_memcpy_node), exec, node, CU_GRAPH_NODE_TYPE_MEMCPY, params);
}

HANDLER(set_memset_node)
{
    return set_other(FORWARD(set_memset_node), exec, node, CU_GRAPH_NODE_TYPE_MEMSET, params);
}

HANDLER(set_host_node)
{
    return set_other(FORWARD(set_host_node), exec, node, CU_GRAPH_NODE_TYPE_HOST, params);
}

HANDLER(set_record_node)
{
    return set_other(FORWARD(set_record_node), exec, node, CU_GRAPH_NODE_TYPE_EVENT_RECORD, &event);
}

HANDLER(set_wait_node)
{
    return set_other(FORWARD(set_wait_node), exec, node, CU_GRAPH_NODE_TYPE_WAIT_EVENT, &event);
}

HANDLER(set_node)
{
    CUresult result = FORWARD(set_node);
    if (result != CUDA_SUCCESS) {
        return result;
    }
    if (params->type == CU_GRAPH_NODE_TYPE_KERNEL) {
        return set_kernel(result, exec, node, &params->kernel, true);
    }
    if (params->type == CU_GRAPH_NODE_TYPE_GRAPH) {
        return set_child(result, exec, node, params->graph);
    }
    /* For the other types, the struct begins with the one that their own call takes. */
    size_t skipped = params->type == CU_GRAPH_NODE_TYPE_MEMCPY
                         ? SIZE_OF_CUDA_MEMCPY_NODE_PARAMS - SIZE_OF_CUDA_MEMCPY3D
                         : 0;
    return set_other(result, exec, node, params->type, params->reserved1 + skipped);
}

HANDLER(enable_node)
{
    CUresult result = FORWARD(enable_node);
    shim_lock();
    exec_t *state = result == CUDA_SUCCESS ? execs_find_locked(exec) : NULL;
    const top_node_t *top = state ? find_top_locked(state, node) : NULL;
    node_t *found = top && top->count == 1 ? contents_node(&state->contents, top->first) : NULL;
    if (found && found->disabled != !enabled) {
        found->disabled = !enabled;
        found->version = ++state->version;
        execs_note_new_kernels_locked(state);
    }
    shim_unlock();
    return result;
}
