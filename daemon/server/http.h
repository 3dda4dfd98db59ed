/* Serves /metrics over HTTP, on the loop. One of the readers' threads does the reading. */
#ifndef TRACK_DAEMON_SERVER_HTTP_H
#define TRACK_DAEMON_SERVER_HTTP_H

#include "daemon/server/jobs.h"

typedef struct metrics metrics_t;

/* Listens at the address of the settings. Call it before any job runs. NULL on a failure. */
metrics_t *metrics_start(struct event_base *loop, job_context_t *job_context, failure_t *failure);

/* From then on it begins no job. `metrics` may be NULL, here and below. */
void metrics_stop(metrics_t *metrics);

/* Every job must have finished. */
void metrics_free(metrics_t *metrics);

/* Where it listens, with the port that the system chose for 0. */
const char *metrics_url(const metrics_t *metrics);

#endif
