/* A process's timeline, read from its end. */
#ifndef TRACK_DAEMON_MODEL_TIMING_NEWEST_RUNS_H
#define TRACK_DAEMON_MODEL_TIMING_NEWEST_RUNS_H

#include "daemon/store/store.h"

/* False to go no further back. `run` lasts for the call. */
typedef bool see_run_t(void *context, const Track__TimelineRun *run);

/* It also stops at a record that is damaged. */
void newest_runs_read(transaction_t *transaction, uint64_t session, uint32_t process,
                      see_run_t *see, void *context);

#endif
