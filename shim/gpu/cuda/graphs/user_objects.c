#include "shim/gpu/cuda/graphs/user_objects.h"

#include "shim/gpu/cuda/entry_points.h"

struct user_objects {
    CUgraph clone;
    const setup_t *setup; /* of the context that it was made in, or NULL */
    _Atomic unsigned references;
};

_Atomic bool user_objects_exist;

HANDLER(retain_user_object)
{
    user_objects_exist = true;
    return FORWARD(retain_user_object);
}

/* If this fails, the clone only takes more memory. */
static void remove_nodes(CUgraph graph)
{
    size_t count = 0;
    DRIVER(cuGraphGetNodes, graph, NULL, &count);
    CUgraphNode *nodes = count > 0 ? calloc(count, sizeof *nodes) : NULL;
    if (nodes && DRIVER(cuGraphGetNodes, graph, nodes, &count) == CUDA_SUCCESS) {
        for (size_t i = 0; i < count; i++) {
            int type = CU_GRAPH_NODE_TYPE_GRAPH;
            DRIVER(cuGraphNodeGetType, nodes[i], &type);
            if (type != CU_GRAPH_NODE_TYPE_GRAPH) { /* a child graph has objects of its own */
                DRIVER(cuGraphDestroyNode, nodes[i]);
            }
        }
    }
    free(nodes);
}

user_objects_t *user_objects_keep(CUgraph graph)
{
    user_objects_t *objects = calloc(1, sizeof *objects);
    if (!objects || DRIVER(cuGraphClone, &objects->clone, graph) != CUDA_SUCCESS) {
        free(objects);
        return NULL;
    }
    remove_nodes(objects->clone);
    CUcontext context = NULL;
    DRIVER(cuCtxGetCurrent, &context);
    objects->setup = setup_find(context);
    objects->references = 1;
    return objects;
}

user_objects_t *user_objects_share(user_objects_t *objects)
{
    if (objects) {
        objects->references++;
    }
    return objects;
}

void user_objects_release(user_objects_t *objects)
{
    if (objects && --objects->references == 0) {
        if (!objects->setup || !objects->setup->destroyed) {
            DRIVER(cuGraphDestroy, objects->clone);
        }
        free(objects);
    }
}
