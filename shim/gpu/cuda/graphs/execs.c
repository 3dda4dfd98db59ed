#include "shim/gpu/cuda/graphs/execs.h"

#include "shim/gpu/cuda/graphs/twins.h"
#include "shim/host/settings.h"
#include "shim/record/launch_cache.h"

const char NOT_TIMING[] = "";

static exec_t *execs;
static uint64_t serials_given;
static size_t params_size;

exec_t *execs_first_locked(void)
{
    return execs;
}

exec_t *execs_find_locked(CUgraphExec handle)
{
    exec_t *exec;
    HASH_FIND_PTR(execs, &handle, exec);
    return exec;
}

exec_t *execs_find_or_add_locked(CUgraphExec handle)
{
    exec_t *exec = execs_find_locked(handle);
    if (!exec && (exec = calloc(1, sizeof *exec))) {
        exec->handle = handle;
        exec->serial = exec->structure = ++serials_given;
        exec->contents.gap = exec->contents.obstacle = "its instantiation was not seen";
        HASH_ADD_PTR(execs, handle, exec);
        if (!exec->hh.tbl) {
            free(exec);
            return NULL;
        }
    }
    return exec;
}

user_objects_t *execs_remove_locked(exec_t *exec)
{
    user_objects_t *objects = exec->user_objects;
    execs_note_new_kernels_locked(exec);
    execs_give_up_twin_locked(exec, NOT_TIMING);
    HASH_DEL(execs, exec);
    contents_free(&exec->contents);
    buffer_free(&exec->shares);
    free(exec);
    return objects;
}

void execs_note_new_kernels_locked(exec_t *exec)
{
    if (exec->replay) {
        exec->replay = NULL;
        exec->shared_row = NULL;
        launch_cache_forget_handles();
    }
}

void execs_retire_twin_locked(exec_t *exec)
{
    exec->structure = ++serials_given;
    exec->wants_twin = false;
    if (exec->twin) {
        twins_retire_locked(exec->twin);
        exec->twin = NULL;
    }
}

void execs_give_up_twin_locked(exec_t *exec, const char *because)
{
    execs_retire_twin_locked(exec);
    contents_drop_params(&exec->contents, because);
    params_size -= exec->accounted_size;
    exec->accounted_size = 0;
}

/* Among equals, the oldest. */
static exec_t *least_valuable(const exec_t *spared)
{
    exec_t *least = NULL;
    for (exec_t *exec = execs; exec; exec = exec->hh.next) {
        if (exec != spared && exec->accounted_size > 0 &&
            (!least || exec->device_ns < least->device_ns)) {
            least = exec;
        }
    }
    return least;
}

void execs_account_locked(exec_t *exec)
{
    params_size += exec->contents.params_size - exec->accounted_size;
    exec->accounted_size = exec->contents.params_size;
    size_t limit = settings.graph_memory / 2;
    while (params_size > limit && exec->accounted_size > 0) {
        exec_t *victim = exec->accounted_size > limit ? NULL : least_valuable(exec);
        execs_give_up_twin_locked(victim ? victim : exec, OUT_OF_GRAPH_MEMORY);
    }
}

size_t execs_params_size_locked(void)
{
    return params_size;
}

/* The driver's objects are the parent's, so they are neither used nor destroyed. */
void execs_reset_in_child(void)
{
    for (exec_t *exec = execs; exec; exec = exec->hh.next) {
        exec->twin = NULL;
        exec->wants_twin = false;
        exec->context = NULL;
        exec->user_objects = NULL;
    }
}
