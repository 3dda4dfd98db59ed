/* Graphs: their nodes, edges and user objects. execs.c runs them. */
#include <stdlib.h>
#include <string.h>

#include "tests/standin/standin.h"

struct CUuserObject_st {
    _Atomic unsigned references;
    CUhostFn destroy;
    void *argument;
    _Atomic bool is_held; /* by a launch that the device has not run */
};

static struct CUuserObject_st objects[POOL_SIZE];
static _Atomic unsigned objects_made;

CUresult cuUserObjectCreate(CUuserObject *object, void *argument, CUhostFn destroy,
                            unsigned references, unsigned flags)
{
    (void)flags;
    *object = &objects[objects_made++];
    **object = (struct CUuserObject_st){references, destroy, argument, false};
    return CUDA_SUCCESS;
}

CUresult cuUserObjectRelease(CUuserObject object, unsigned count)
{
    if (object && atomic_fetch_sub(&object->references, count) == count) {
        object->destroy(object->argument);
    }
    return CUDA_SUCCESS;
}

/* One for each graph is enough here. */
CUresult cuGraphRetainUserObject(CUgraph graph, CUuserObject object, unsigned count, unsigned flags)
{
    graph->object = object;
    if (object && !(flags & CU_GRAPH_USER_OBJECT_MOVE)) {
        object->references += count;
    }
    return CUDA_SUCCESS;
}

void graph_keep_object_while_held(CUgraph graph)
{
    if (graph->object && device_is_held() && !atomic_exchange(&graph->object->is_held, true)) {
        graph->object->references++;
    }
}

void release_held_objects(void)
{
    for (CUuserObject object = objects; object < objects + objects_made; object++) {
        if (atomic_exchange(&object->is_held, false)) {
            cuUserObjectRelease(object, 1);
        }
    }
}

CUresult cuGraphCreate(CUgraph *graph, unsigned flags)
{
    (void)flags;
    *graph = calloc(1, sizeof **graph);
    return CUDA_SUCCESS;
}

// NOLINTNEXTLINE(misc-no-recursion): tests nest a few graphs
static void free_node(CUgraphNode node)
{
    if (node->child) {
        cuGraphDestroy(node->child);
    }
    free(node->kernel.arguments);
    free(node->after);
    free(node);
}

// NOLINTNEXTLINE(misc-no-recursion): tests nest a few graphs
CUresult cuGraphDestroy(CUgraph graph)
{
    for (size_t i = 0; i < graph->count; i++) {
        free_node(graph->nodes[i]);
    }
    cuUserObjectRelease(graph->object, 1);
    free(graph->nodes);
    free(graph);
    return CUDA_SUCCESS;
}

CUresult cuGraphDestroyNode(CUgraphNode node)
{
    CUgraph graph = node->graph;
    graph->count--;
    for (size_t i = node->index; i < graph->count; i++) {
        CUgraphNode later = graph->nodes[i] = graph->nodes[i + 1];
        later->index = i;
        for (size_t j = later->after_count; j-- > 0;) {
            later->after[j] =
                later->after[j] == node ? later->after[--later->after_count] : later->after[j];
        }
    }
    free_node(node);
    return CUDA_SUCCESS;
}

static CUgraphNode add_node(CUgraph graph, const CUgraphNode *after, size_t count,
                            CUgraphNodeType type)
{
    CUgraphNode node = calloc(1, sizeof *node);
    *node = (struct CUgraphNode_st){.graph = graph,
                                    .type = type,
                                    .after = calloc(count + 1, sizeof(CUgraphNode)),
                                    .after_count = count,
                                    .index = graph->count};
    for (size_t i = 0; i < count; i++) {
        if (after[i]->graph != graph) {
            violation("a node was to follow one of another graph");
        }
        node->after[i] = after[i];
    }
    graph->nodes = reallocarray(graph->nodes, graph->count + 1, sizeof(CUgraphNode));
    return graph->nodes[graph->count++] = node;
}

CUresult cuGraphAddKernelNode(CUgraphNode *node, CUgraph graph, const CUgraphNode *after,
                              size_t count, const CUDA_KERNEL_NODE_PARAMS *params)
{
    *node = add_node(graph, after, count, CU_GRAPH_NODE_TYPE_KERNEL);
    if (kernel_set(&(*node)->kernel, params) != CUDA_SUCCESS) {
        violation("a kernel node was made from an invalid handle, or with the wrong arguments");
    }
    return CUDA_SUCCESS;
}

CUresult cuGraphAddMemsetNode(CUgraphNode *node, CUgraph graph, const CUgraphNode *after,
                              size_t count, const CUDA_MEMSET_NODE_PARAMS *params,
                              CUcontext context)
{
    *node = add_node(graph, after, count, CU_GRAPH_NODE_TYPE_MEMSET);
    (*node)->fill = *params;
    return context ? CUDA_SUCCESS : CUDA_ERROR_INVALID_CONTEXT;
}

CUresult cuGraphAddEventRecordNode(CUgraphNode *node, CUgraph graph, const CUgraphNode *after,
                                   size_t count, CUevent event)
{
    check_event(event);
    *node = add_node(graph, after, count, CU_GRAPH_NODE_TYPE_EVENT_RECORD);
    (*node)->event = event;
    return CUDA_SUCCESS;
}

CUresult cuGraphAddChildGraphNode(CUgraphNode *node, CUgraph graph, const CUgraphNode *after,
                                  size_t count, CUgraph child)
{
    *node = add_node(graph, after, count, CU_GRAPH_NODE_TYPE_GRAPH);
    return cuGraphClone(&(*node)->child, child);
}

CUresult cuGraphAddEmptyNode(CUgraphNode *node, CUgraph graph, const CUgraphNode *after,
                             size_t count)
{
    *node = add_node(graph, after, count, CU_GRAPH_NODE_TYPE_EMPTY);
    return CUDA_SUCCESS;
}

/* For the types that have no call of their own here. */
CUresult cuGraphAddNode(CUgraphNode *node, CUgraph graph, const CUgraphNode *after, size_t count,
                        CUgraphNodeParams *params)
{
    *node = add_node(graph, after, count, params->type);
    return CUDA_SUCCESS;
}

void node_assign(CUgraphNode node, CUgraphNode from)
{
    if (from->type == CU_GRAPH_NODE_TYPE_KERNEL) {
        kernel_set(&node->kernel, &from->kernel.params);
    }
    memcpy(node->attributes, from->attributes, sizeof node->attributes);
    node->fill = from->fill;
    node->event = from->event;
}

// NOLINTNEXTLINE(misc-no-recursion): tests nest a few graphs
CUresult cuGraphClone(CUgraph *clone, CUgraph graph)
{
    cuGraphCreate(clone, 0);
    cuGraphRetainUserObject(*clone, graph->object, 1, 0);
    for (size_t i = 0; i < graph->count; i++) {
        CUgraphNode from = graph->nodes[i];
        CUgraphNode node = add_node(*clone, NULL, 0, from->type);
        node->after = reallocarray(node->after, from->after_count + 1, sizeof(CUgraphNode));
        for (; node->after_count < from->after_count; node->after_count++) {
            node->after[node->after_count] = (*clone)->nodes[from->after[node->after_count]->index];
        }
        node->origin = from;
        node_assign(node, from);
        if (from->child) {
            cuGraphClone(&node->child, from->child);
        }
    }
    return CUDA_SUCCESS;
}

CUresult cuGraphGetNodes(CUgraph graph, CUgraphNode *nodes, size_t *count)
{
    for (size_t i = 0; nodes && i < graph->count && i < *count; i++) {
        nodes[i] = graph->nodes[i];
    }
    *count = graph->count;
    return CUDA_SUCCESS;
}

#ifndef STANDIN_BEFORE_12_3
CUresult cuGraphGetEdges_v2(CUgraph graph, CUgraphNode *from, CUgraphNode *to,
                            CUgraphEdgeData *data, size_t *count)
{
    size_t edges = 0;
    for (size_t i = 0; i < graph->count; i++) {
        for (size_t j = 0; j < graph->nodes[i]->after_count; j++, edges++) {
            if (from && edges < *count) {
                from[edges] = graph->nodes[i]->after[j];
                to[edges] = graph->nodes[i];
                data[edges] = (CUgraphEdgeData){0};
            }
        }
    }
    *count = edges;
    return CUDA_SUCCESS;
}
#endif

CUresult cuGraphNodeGetType(CUgraphNode node, CUgraphNodeType *type)
{
    *type = node->type;
    return CUDA_SUCCESS;
}

static CUresult if_type(CUgraphNode node, CUgraphNodeType type)
{
    return node->type == type ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

CUresult cuGraphKernelNodeGetParams(CUgraphNode node, CUDA_KERNEL_NODE_PARAMS *params)
{
    *params = node->kernel.params;
    return if_type(node, CU_GRAPH_NODE_TYPE_KERNEL);
}

CUresult cuGraphMemsetNodeGetParams(CUgraphNode node, CUDA_MEMSET_NODE_PARAMS *params)
{
    *params = node->fill;
    return if_type(node, CU_GRAPH_NODE_TYPE_MEMSET);
}

CUresult cuGraphEventRecordNodeGetEvent(CUgraphNode node, CUevent *event)
{
    *event = node->event;
    return if_type(node, CU_GRAPH_NODE_TYPE_EVENT_RECORD);
}

CUresult cuGraphChildGraphNodeGetGraph(CUgraphNode node, CUgraph *graph)
{
    *graph = node->child;
    return if_type(node, CU_GRAPH_NODE_TYPE_GRAPH);
}

CUresult cuGraphKernelNodeGetAttribute(CUgraphNode node, CUkernelNodeAttrID id,
                                       CUkernelNodeAttrValue *value)
{
    if ((int)id >= ATTRIBUTES) {
        return CUDA_ERROR_INVALID_VALUE;
    }
    *value = node->attributes[id];
    return if_type(node, CU_GRAPH_NODE_TYPE_KERNEL);
}

CUresult cuGraphKernelNodeSetAttribute(CUgraphNode node, CUkernelNodeAttrID id,
                                       const CUkernelNodeAttrValue *value)
{
    if ((int)id >= ATTRIBUTES) {
        return CUDA_ERROR_INVALID_VALUE;
    }
    node->attributes[id] = *value;
    return if_type(node, CU_GRAPH_NODE_TYPE_KERNEL);
}
