/* For a table by time: how busy the GPU was in each window, and where nothing was launched. */
#ifndef TRACK_DAEMON_QUERY_LAUNCHES_IDLE_H
#define TRACK_DAEMON_QUERY_LAUNCHES_IDLE_H

#include "daemon/query/launches/group_keys.h"
#include "daemon/query/table/groups.h"

typedef struct {
    groups_t busiest; /* for each row of the answer, whatever its kind: a share in percent */
    groups_t devices; /* for each of those and a device: its time in the process being read */
    buffer_t windows; /* span_t: those with launches */
    span_t life;      /* of the sessions that are selected whole */
} idle_t;

idle_t idle_begin(answer_t *answer);
void idle_add_process(idle_t *idle, const walk_t *walk);

/* Returns where the busy share of the row's group is, on its busiest GPU. It lasts as long as the
 * answer, and is NAN while no launch has a time. */
const double *idle_add_row(idle_t *idle, const bool by[KEYS], identity_t identity,
                           const launch_row_t *row, const process_t *process);

/* An array of span_t, which the caller frees. */
buffer_t idle_stretches(idle_t *idle);

void idle_free(idle_t *idle);

#endif
