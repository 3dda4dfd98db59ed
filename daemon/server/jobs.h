/* What the work that the loop hands to its threads shares, and commits. Each job holds its
 * connections alive, replies to them when it finishes, calls `finished` on the loop, and frees
 * itself. */
#ifndef TRACK_DAEMON_SERVER_JOBS_H
#define TRACK_DAEMON_SERVER_JOBS_H

#include "daemon/config/health.h"
#include "daemon/model/reader.h"
#include "daemon/server/connection.h"
#include "daemon/server/job_thread.h"
#include "daemon/store/store.h"

typedef struct {
    store_t *store;
    job_threads_t *writer;
    job_threads_t *readers;
    connection_t *connections;
    connection_t *changed; /* those that the server has yet to review */
    buffer_t connected;    /* as in daemon_state_t */
    bool has_batches;      /* that no commit has taken */
    health_t health;
    unsigned jobs_under_way;
    size_t refused_size; /* of the commit that failed last */
    void (*finished)(void *context, bool was_commit);
    void *context;
} job_context_t;

/* Call it after anything has happened to a connection. The loop's work then follows the number of
 * events, and not that of the connections. */
void jobs_note_change(job_context_t *job_context, connection_t *connection);

/* What a job knows of the loop. The caller frees `connected`. */
daemon_state_t job_context_state(const job_context_t *job_context);

/* Writes the batches of every connection in one transaction, and then acknowledges them. It first
 * makes room, and with `by_age` evicts what is too old. With no batches, it only does that, and
 * finds out whether a store that was degraded has recovered. */
void jobs_commit(job_context_t *job_context, bool by_age);

#endif
