/* A graph may own objects of the host's, such as NCCL's plans, which are destroyed when no graph or
 * launch refers to them. The driver does not know that a twin's launch needs them too. So the shim
 * keeps a reference of its own, in a clone of the graph that has no nodes left. */
#ifndef TRACK_SHIM_GPU_CUDA_GRAPHS_USER_OBJECTS_H
#define TRACK_SHIM_GPU_CUDA_GRAPHS_USER_OBJECTS_H

#include "shim/gpu/cuda/contexts.h"

typedef struct user_objects user_objects_t;

/* Whether any graph of this process has had one. */
extern _Atomic bool user_objects_exist;

/* One reference to those of `graph`. NULL on a failure. */
user_objects_t *user_objects_keep(CUgraph graph);

/* Both take NULL. The caller of the second must not hold shim_lock. */
user_objects_t *user_objects_share(user_objects_t *objects);
void user_objects_release(user_objects_t *objects);

#endif
