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
    job_thread_t *writer;
    job_thread_t *reader;
    connection_t *connections;
    health_t health;
    unsigned jobs_under_way;
    size_t refused_size; /* of the commit that failed last */
    void (*finished)(void *context, bool was_commit);
    void *context;
} job_context_t;

/* What a job knows of the loop. The caller frees `connected`. */
daemon_state_t job_context_state(const job_context_t *job_context);

/* Writes the batches of every connection in one transaction, and then acknowledges them. It first
 * makes room, and with `by_age` evicts what is too old. With no batches, it only does that, and
 * finds out whether a store that was degraded has recovered. */
void jobs_commit(job_context_t *job_context, bool by_age);

/* Answers the connection's request. */
void jobs_answer(job_context_t *job_context, connection_t *connection);

#endif
