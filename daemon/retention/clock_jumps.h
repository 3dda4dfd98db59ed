/* Keeps a wrong clock from making sessions old. */
#ifndef TRACK_DAEMON_RETENTION_CLOCK_JUMPS_H
#define TRACK_DAEMON_RETENTION_CLOCK_JUMPS_H

#include "daemon/store/store.h"

/* Notes the time. If the clock has jumped since the last call, in this run or an earlier one, the
 * sessions' times of writing move with it. Returns by how much. */
int64_t clock_jumps_absorb(transaction_t *transaction, uint64_t now_unix_ns, uint64_t max_age_s);

#endif
