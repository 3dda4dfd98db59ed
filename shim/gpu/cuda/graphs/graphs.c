#include "shim/gpu/cuda/graphs/graphs.h"

#include "shim/gpu/cuda/contexts.h"
#include "shim/gpu/cuda/graphs/twins.h"
#include "shim/gpu/cuda/timing.h"
#include "shim/gpu/wrappers.h"
#include "shim/host/lock.h"
#include "shim/record/pending.h"

enum { USUAL_NODE_NS = 2000 };

bool graphs_was_launched(CUgraphExec exec)
{
    shim_lock();
    const exec_t *state = execs_find_locked(exec);
    bool launched = state && state->launched;
    shim_unlock();
    return launched;
}

bool graphs_note_launch(CUgraphExec exec)
{
    shim_lock();
    exec_t *state = execs_find_or_add_locked(exec);
    if (state) {
        state->launched = true;
    }
    shim_unlock();
    return state != NULL;
}

/* The caller frees the result. */
static buffer_t kernels_of(const contents_t *contents)
{
    buffer_t kernels = {0};
    FOR_EACH(node_t, node, &contents->nodes) {
        if (node->function && !node->disabled) {
            BUFFER_PUSH(&kernels, replay_kernel_t, node_kernel(node));
        }
    }
    return kernels;
}

static replay_t *replay_of(const contents_t *contents)
{
    buffer_t kernels = kernels_of(contents);
    replay_t *replay =
        kernels.failed
            ? NULL
            : replays_intern_locked(BUFFER_ITEMS(&kernels, replay_kernel_t),
                                    BUFFER_COUNT(&kernels, replay_kernel_t),
                                    (replay_traits_t){contents->gap, contents->has_branches,
                                                      contents->has_dependent_launches});
    buffer_free(&kernels);
    if (contents->gap) {
        problem_count_locked(PROBLEM_GRAPH_INCOMPLETE, 1, contents->gap);
    }
    return replay;
}

static void explain_locked(const exec_t *exec)
{
    const char *obstacle = exec->contents.obstacle;
    if (exec->replay && obstacle && obstacle != NOT_TIMING) {
        replays_explain_locked(exec->replay, obstacle);
    }
}

bool graphs_replay_row_locked(CUgraphExec exec, row_key_t key, row_t **row)
{
    exec_t *state = execs_find_locked(exec);
    if (state && !state->replay) {
        state->replay = replay_of(&state->contents);
        explain_locked(state);
    }
    return state && state->replay && replays_row_locked(state->replay, key, row);
}

void graphs_count_shared(CUgraphExec exec, const row_t *row)
{
    shim_lock();
    exec_t *state = execs_find_locked(exec);
    if (state && state->shared_row != row) {
        buffer_t kernels = kernels_of(&state->contents);
        buffer_clear(&state->shares);
        bool found =
            !kernels.failed &&
            replays_find_shares_locked(row, BUFFER_ITEMS(&kernels, replay_kernel_t),
                                       BUFFER_COUNT(&kernels, replay_kernel_t), &state->shares);
        state->shared_row = found && state->replay ? row : NULL;
        if (!found) {
            problem_count_locked(PROBLEM_GRAPH_INCOMPLETE, 1, "out of memory");
        }
        buffer_free(&kernels);
    }
    if (state) {
        replays_add_shares_locked(&state->shares);
    }
    shim_unlock();
}

/* The driver runs one executable graph's launches one after another, whatever their streams. It
 * does not know that the twin is one of them, so a twin only follows a launch on its own stream. */
static bool follows_on_same_stream(exec_t *exec, context_t *context, CUstream stream)
{
    static THREAD_LOCAL char this_thread;
    const void *queue = stream == CU_STREAM_PER_THREAD ? &this_thread : (const void *)stream;
    bool follows = exec->queue == queue && exec->context == context;
    exec->queue = queue;
    exec->context = context;
    return follows;
}

/* NULL unless this replay is to be the twin's. */
static twin_t *choose_twin_locked(exec_t *exec, const tally_t *tally)
{
    float mean_ns = LOAD_RELAXED(&tally->row->history->mean_ns);
    exec->device_ns +=
        mean_ns > 0 ? mean_ns : (double)(USUAL_NODE_NS * contents_count(&exec->contents));
    if (some_call_is_unhooked) {
        execs_give_up_twin_locked(exec, "the program can update it without trackd seeing that");
    }
    explain_locked(exec);
    if (!exec->contents.has_params || !exec->context->gate ||
        pending_unwanted & CAN_TIME_IN_GRAPHS) {
        return NULL;
    }
    return twins_claim_locked(exec, tally);
}

bool graphs_launch_twin(CUgraphExec exec, context_t *context, CUstream stream, const tally_t *tally)
{
    twin_t *chosen = NULL;
    twin_t *ahead = NULL;
    shim_lock();
    exec_t *state = execs_find_locked(exec);
    if (state && !follows_on_same_stream(state, context, stream)) {
        ahead = twins_pin_flying_locked(state);
    } else if (state && context && tally && state->replay && !replays_row_is_shared(tally->row)) {
        chosen = choose_twin_locked(state, tally);
    }
    bool wants_twin = state && state->wants_twin;
    shim_unlock();
    if (ahead) {
        twins_make_stream_wait(ahead, stream);
    }
    if (chosen || wants_twin) {
        collector_wake();
    }
    return chosen && twins_launch(chosen, state, stream, timing_may_use(stream));
}

void graphs_cancel_builds(void)
{
    shim_lock();
    for (exec_t *exec = execs_first_locked(); exec; exec = exec->hh.next) {
        exec->wants_twin = exec->wants_upload = false;
    }
    shim_unlock();
    if (twins_building) {
        collector_wait_for_round();
    }
}

void graphs_reset_in_child(void)
{
    execs_reset_in_child();
    twins_reset_in_child();
}
