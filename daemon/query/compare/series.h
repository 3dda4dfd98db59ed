/* Lines up a history's readings by session: one series for the total, each label and each kernel.
 * All but the list's buffer lives in the arena. */
#ifndef TRACK_DAEMON_QUERY_COMPARE_SERIES_H
#define TRACK_DAEMON_QUERY_COMPARE_SERIES_H

#include "daemon/query/compare/sides.h"

typedef struct {
    metric_t metric;
    const char *scope;
    const char *label;          /* below the reference */
    const item_t *item;         /* a kernel's latest variant and grid */
    struct member *members;     /* and all that stand for that kernel */
    const reading_t **readings; /* for each session; NULL where it has none */
} series_t;

typedef struct {
    arena_t *arena;
    const session_t **sessions; /* those that count, the oldest first; at most POINTS_MAX */
    size_t count;
    buffer_t list; /* series_t; the owner frees it */
} series_set_t;

/* It scales the labels' readings. */
void series_add_labels(series_set_t *set, comparison_t *history);

/* It sorts `items`, and adds no series once the set is full. */
void series_add_kernels(series_set_t *set, item_t **items, metric_t metric);

static inline bool series_set_is_full(const series_set_t *set)
{
    return BUFFER_COUNT(&set->list, series_t) * set->count >= HISTORY_READINGS_MAX;
}

#endif
