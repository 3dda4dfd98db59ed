/* Walks a process's windows in order, with its log applied.
 *
 * The log has counts since the process began, and the higher count wins. So a batch that comes
 * late moves launches from a later window into its own, and the windows' sum never changes by it.
 */
#ifndef TRACK_DAEMON_STORE_COUNTS_WINDOWS_H
#define TRACK_DAEMON_STORE_COUNTS_WINDOWS_H

#include "daemon/store/counts/ledger.h"
#include "daemon/store/counts/window.h"
#include "proto/spans.h"

typedef struct window_piece window_piece_t;

/* What lies in one window of the axis: stored windows, and entries of the log. */
typedef struct {
    span_t span; /* as far as they go, which can be less than that window */
    const window_piece_t *pieces;
    size_t piece_count;
    bool is_changed; /* by the log; known once it has been read */
} window_group_t;

typedef struct {
    ledger_t *ledger;
    axis_t axis;
    arena_t arena;
    buffer_t pieces;
    size_t next;
    row_table_t counts;
    bool has_reached_log;
    window_group_t group;
} windows_t;

/* Do not copy or move it after this. */
void windows_open(windows_t *windows, ledger_t *ledger, axis_t axis);
void windows_close(windows_t *windows);

/* Moves on to the next group. False at the end. */
bool windows_next(windows_t *windows);

/* Whether the log may change the group. Such a one must be read before the walk goes on. */
bool windows_must_read(const windows_t *windows);

/* Adds the group's launches and samples to `sum`, once. */
void windows_read(windows_t *windows, window_t *sum);

/* Puts `sum` in place of the group's stored windows. Returns how many bytes that adds. */
int64_t windows_replace(windows_t *windows, window_t *sum);

#endif
