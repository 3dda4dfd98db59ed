/* What one replay of a graph launches. Graphs with the same kernels and shapes are one graph here,
 * however often they are captured. The launch path counts only the replay; its kernels' counts are
 * derived from that. */
#ifndef TRACK_SHIM_RECORD_REPLAYS_H
#define TRACK_SHIM_RECORD_REPLAYS_H

#include "shim/record/functions.h"
#include "shim/record/rows.h"

typedef struct {
    const function_t *function;
    shape_t shape;
    uint32_t launches;
} replay_kernel_t;

typedef struct replay replay_t;

/* The caller holds shim_lock. `kernels` is used as scratch space. `incomplete` says that a replay
 * may launch others too. The result lives as long as the process, and is NULL when out of memory.
 */
const replay_t *replays_intern(replay_kernel_t *kernels, size_t count, bool incomplete);

/* The caller holds shim_lock. Gives the row for the label and device of `key`, or NULL if
 * TRACK_KERNELS lets none of the kernels through. False when out of memory. */
bool replays_row(const replay_t *replay, row_key_t key, row_t **row);

#endif
