/* Follows executable graphs through instantiation and updates, to know what a replay launches. */
#ifndef TRACK_SHIM_GPU_CUDA_GRAPHS_GRAPHS_H
#define TRACK_SHIM_GPU_CUDA_GRAPHS_GRAPHS_H

#include "shim/gpu/cuda/contexts.h"
#include "shim/record/replays.h"

bool graphs_was_launched(CUgraphExec exec);

/* The driver has accepted a launch of `exec`. If its instantiation was never seen, its replays are
 * counted and its kernels are reported as unknown. False when out of memory. */
bool graphs_note_launch(CUgraphExec exec);

/* As replays_row_locked. */
bool graphs_replay_row_locked(CUgraphExec exec, row_key_t key, row_t **row);

/* Counts the kernels of a replay that was counted in a shared row. */
void graphs_count_shared(CUgraphExec exec, const row_t *row);

/* Call it before each launch of `exec`. True if its twin was launched in its place, so that the
 * caller must not launch it. `context` and `tally` may be NULL. */
bool graphs_launch_twin(CUgraphExec exec, context_t *context, CUstream stream,
                        const tally_t *tally);

/* Call it before a module is unloaded. No twin is then built from its functions unless the host
 * replays that graph again, which shows that they still exist. */
void graphs_cancel_builds(void);

void graphs_reset_in_child(void);

#endif
