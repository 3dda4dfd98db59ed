/* The two kinds of work that the loop hands to its threads. Each job holds its connections alive,
 * replies to them when it finishes, calls `finished` on the loop, and frees itself. */
#ifndef TRACK_DAEMON_SERVER_JOBS_H
#define TRACK_DAEMON_SERVER_JOBS_H

#include "daemon/config/health.h"
#include "daemon/query/query.h"
#include "daemon/server/connection.h"
#include "daemon/server/job_thread.h"
#include "daemon/store/store.h"

typedef struct {
    store_t *store;
    worker_t *writer;
    worker_t *reader;
    connection_t *connections;
    health_t health;
    unsigned jobs_under_way;
    size_t refused_size; /* of the commit that failed last */
    void (*finished)(void *context, bool was_commit);
    void *context;
} workshop_t;

/* What a job knows of the loop. The caller frees `connected`. */
daemon_state_t workshop_state(const workshop_t *workshop);

/* Writes the batches of every connection in one transaction, and then acknowledges them. It first
 * makes room, and with `by_age` evicts what is too old. With no batches, it only does that, and
 * finds out whether a store that was degraded has recovered. */
void jobs_commit(workshop_t *workshop, bool by_age);

/* Answers the connection's request. */
void jobs_answer(workshop_t *workshop, connection_t *connection);

#endif
