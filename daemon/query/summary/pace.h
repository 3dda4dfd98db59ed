/* How fast a process launches while it is launching. Counts alone cannot tell a slow, even pace
 * from bursts with pauses between them. */
#ifndef TRACK_DAEMON_QUERY_SUMMARY_PACE_H
#define TRACK_DAEMON_QUERY_SUMMARY_PACE_H

#include "daemon/query/select/visit.h"

/* The mean time from one launch of a thread to its next, without the pauses. It is taken from the
 * newest launches of the walk's process. NaN if its timeline has too few. */
double pace_ns(const walk_t *walk);

#endif
