/* Follows executable graphs through instantiation and updates, to know what a replay launches. */
#ifndef TRACK_SHIM_GPU_CUDA_GRAPHS_H
#define TRACK_SHIM_GPU_CUDA_GRAPHS_H

#include "shim/gpu/cuda/types.h"
#include "shim/record/rows.h"

bool graphs_was_launched(CUgraphExec exec);

/* The driver has accepted a launch of `exec`. If its instantiation was never seen, its replays are
 * counted and its kernels are reported as unknown. False when out of memory. */
bool graphs_note_launch(CUgraphExec exec);

/* The caller holds shim_lock. As replays_row. */
bool graphs_replay_row(CUgraphExec exec, row_key_t key, row_t **row);

#endif
