/* Finds the ranks that keep the others waiting, by when they launch. Ranks run the same program, so
 * the nth launch of a kernel is the same point in each. docs/distributed.md has the rules. */
#ifndef TRACK_DAEMON_QUERY_RANKS_LATENESS_H
#define TRACK_DAEMON_QUERY_RANKS_LATENESS_H

#include "daemon/model/ranks/parties.h"
#include "daemon/query/ranks/launch_times.h"

/* All zeros is a party that was not found late. */
typedef struct {
    const char *kernel; /* at whose launches it shows most */
    uint64_t times;     /* how often it fell behind */
    double each_ns;     /* by how much, on average */
    double share;       /* of the time that was looked at */
} lateness_t;

/* How many launches of each party it takes, so that all together stay within a bound. */
size_t lateness_launches_each(size_t parties);

typedef struct {
    const lateness_t *of_party;
    bool is_unknown; /* no kernel could be compared, since the parties' counts differ */
} late_parties_t;

/* `times` and the result, which is in `arena`, have an entry for each party. */
late_parties_t lateness_find(const parties_t *parties, const launch_times_t *times, arena_t *arena);

#endif
