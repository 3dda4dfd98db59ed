/* The host's executable graphs. All of it is under shim_lock. */
#ifndef TRACK_SHIM_GPU_CUDA_GRAPHS_EXECS_H
#define TRACK_SHIM_GPU_CUDA_GRAPHS_EXECS_H

#include "shim/gpu/cuda/graphs/contents.h"
#include "shim/gpu/cuda/graphs/user_objects.h"

typedef struct twin twin_t;

typedef struct {
    UT_hash_handle hh;
    CUgraphExec handle;
    uint64_t serial;    /* of its instantiation, since handles are used again */
    uint64_t structure; /* changes when no twin of its earlier contents can be brought up to date */
    uint32_t version;   /* goes up with each change to a node */
    bool was_seen_made;
    unsigned long long flags;
    contents_t contents;
    user_objects_t *user_objects;
    size_t accounted_size;
    bool handles_are_uncertain; /* an update may have paired its branches in another way than we did
                                 */

    replay_t *replay; /* NULL until it is launched in its present state */
    buffer_t shares;  /* replay_share_t, in its present state and under this row: */
    const row_t *shared_row;
    bool launched;
    double device_ns;   /* of all its replays, roughly */
    const void *queue;  /* the stream of its last launch, or for a per-thread stream the thread */
    context_t *context; /* the same launch's */

    twin_t *twin;
    bool wants_twin;
    bool wants_upload; /* of its twin, by the collector */
    bool has_been_timed;
} exec_t;

/* The reason for having no params that is not worth telling: nothing is timed anyway. */
extern const char NOT_TIMING[];

exec_t *execs_first_locked(void);
exec_t *execs_find_locked(CUgraphExec handle);

/* One whose instantiation was not seen has no contents. NULL when out of memory. */
exec_t *execs_find_or_add_locked(CUgraphExec handle);

/* Its user objects are the caller's to release. */
user_objects_t *execs_remove_locked(exec_t *exec);

/* What it launches has changed, so its replays count under another graph from now on. */
void execs_note_new_kernels_locked(exec_t *exec);

/* No twin that exists, or is being built, may run for it. */
void execs_retire_twin_locked(exec_t *exec);

/* It gets no twin until an update replaces all its contents. */
void execs_give_up_twin_locked(exec_t *exec, const char *because);

/* Call it when its params have changed. If all params now take more than their half of
 * TRACK_GRAPH_MEMORY, the graphs with the least device time lose theirs. */
void execs_account_locked(exec_t *exec);
size_t execs_params_size_locked(void);

void execs_reset_in_child(void);

#endif
