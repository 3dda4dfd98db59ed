/* Decides which requests run, so that none waits for a large one.
 *
 * Nothing tells a request's size beforehand, so each begins as small. One that outgrows that
 * needs one of the few places for large requests. If none is free, it is undone, and begins again
 * when there is one. So some threads are always left for small requests. */
#ifndef TRACK_DAEMON_SERVER_REQUESTS_H
#define TRACK_DAEMON_SERVER_REQUESTS_H

#include "daemon/server/jobs.h"

enum {
    REQUESTS_MAX = 8,
    /* One more for an urgent request, and one for a scrape. */
    READERS_MAX = REQUESTS_MAX + 2,
    READERS_AT_START = 2,
};

typedef struct requests requests_t;

/* Call it once the store is mapped and the threads are started: it measures what memory is left. */
requests_t *requests_new(job_context_t *job_context);

/* None may be waiting or running. `requests` may be NULL. */
void requests_free(requests_t *requests);

/* Queues the connection's request, which may begin once that many commits are over. It holds the
 * connection alive until it has replied. */
void requests_add(requests_t *requests, connection_t *connection, uint64_t after_commit);

/* Begins those that can begin. */
void requests_dispatch(requests_t *requests, uint64_t commits_over);

/* Drops the waiting ones whose clients have gone. Running ones notice that by themselves. */
void requests_drop_abandoned(requests_t *requests);

#endif
