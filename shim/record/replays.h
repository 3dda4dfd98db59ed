/* What one replay of a graph launches. Graphs with the same kernels and shapes are one graph here,
 * however often they are captured. The launch path counts only the replay; its kernels' counts are
 * derived from that. Past a limit, further graphs share one row, and each of their replays adds to
 * a row for each of its functions. */
#ifndef TRACK_SHIM_RECORD_REPLAYS_H
#define TRACK_SHIM_RECORD_REPLAYS_H

#include "shim/record/functions.h"
#include "shim/record/rows.h"

typedef struct {
    bool incomplete; /* a replay may launch other kernels too */
    bool has_branches;
    bool has_dependent_launches;
} replay_traits_t;

typedef struct replay replay_t;

/* An order in which kernels that share a row are neighbours. */
int replay_kernels_compare(const void *left, const void *right);

/* `kernels` is used as scratch space. The
 * result lives as long as the process, and is NULL when out of memory. */
replay_t *replays_intern_locked(replay_kernel_t *kernels, size_t count, replay_traits_t traits);

/* Gives the row for the label and device of `key`, or NULL if TRACK_KERNELS lets none of the
 * kernels through. False when out of memory. */
bool replays_row_locked(const replay_t *replay, row_key_t key, row_t **row);

/* Whether it would stand for the same kernels at any shapes. */
bool replays_ignore_shapes(const replay_t *replay);

/* Whether many graphs share `row`. Its kernels' counts are then the caller's to add. */
bool replays_row_is_shared(const row_t *row);

/* What one replay adds to a function's count under a shared row. */
typedef struct {
    tally_t *tally;
    uint32_t launches;
} replay_share_t;

/* Appends a replay_share_t for each function. `kernels` is used as scratch space. False when out of
 * memory. */
bool replays_find_shares_locked(const row_t *row, replay_kernel_t *kernels, size_t count,
                                buffer_t *shares);
void replays_add_shares_locked(const buffer_t *shares);

/* The number of the row that counts `kernel` under the replay's `row`, or 0. */
uint32_t replays_node_row_locked(const replay_t *replay, const row_t *row, replay_kernel_t kernel);

/* Says why its kernels are not timed. Only the first reason is kept. */
void replays_explain_locked(replay_t *replay, const char *untimed_because);

#endif
