/* What each kernel did between two answers to the same query. */
#ifndef TRACK_CLIENT_TOP_ACTIVITY_H
#define TRACK_CLIENT_TOP_ACTIVITY_H

#include "client/output/table.h"

/* Adds the columns launches_per_s and busy_percent to `now`, and puts the busiest rows first. Both
 * are unknown if `before` is empty. A kernel that is in `recent`, the same query over the last few
 * seconds, takes its mean and median from there. The queries must be by session and variant. */
void activity_add(table_t *now, const table_t *before, const table_t *recent,
                  double seconds_between);

#endif
