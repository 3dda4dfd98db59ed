/* trackctl status: one row about the daemon, and about the sessions that the caller may read. */
#include <unistd.h>

#include "daemon/model/store_summary.h"
#include "daemon/query/sessions/requests.h"
#include "proto/base/system.h"

static void add_cells(query_t *query, const store_summary_t *summary)
{
    const health_t *health = &query->context->state.health;
    answer_t *answer = &query->answer;
    answer_text(answer, "health", health->degraded ? "degraded" : "ok");
    answer_text(answer, "error", health->degraded ? health->last_failure.text : NULL);
    answer_text(answer, "version", TRACKD_VERSION);
    answer_ordinal(answer, "pid", KNOWN(getpid()));
    answer_time(answer, "started_at", KNOWN(health->started_unix_ns));
    answer_text(answer, "socket", health->socket_path);
    answer_text(answer, "store", health->directory);
    answer_ordinal(answer, "store_format", KNOWN(STORE_FORMAT));
    answer_bytes(answer, "store_bytes", KNOWN(store_size_bytes(query->store)));
    answer_bytes(answer, "used_bytes", KNOWN(store_used_bytes(query->reader.transaction)));
    answer_bytes(answer, "max_bytes", KNOWN(health->settings->max_size));
    answer_duration(
        answer, "max_age_ns",
        KNOWN_IF(health->settings->max_age_s > 0, health->settings->max_age_s * NS_PER_S));
    answer_integer(answer, "evicted_sessions",
                   KNOWN(store_counter(query->reader.transaction, COUNTER_EVICTED_SESSIONS)));
    answer_integer(answer, "evicted_timelines",
                   KNOWN(store_counter(query->reader.transaction, COUNTER_EVICTED_TIMELINES)));
    answer_integer(answer, "connections", KNOWN(health->connections));
    answer_integer(answer, "refused_connections", KNOWN(health->refused_connections));
    answer_integer(answer, "commits", KNOWN(health->commits));
    answer_integer(answer, "failed_commits", KNOWN(health->failed_commits));
    answer_integer(answer, "running_requests", KNOWN(health->running_requests));
    answer_integer(answer, "waiting_requests", KNOWN(health->waiting_requests));
    answer_integer(answer, "cancelled_requests", KNOWN(health->cancelled_requests));
    answer_integer(answer, "sessions", KNOWN(summary->count));
    answer_integer(answer, "running_sessions", KNOWN(summary->running));
    answer_integer(answer, "cut_sessions", KNOWN(summary->cut));
    answer_integer(answer, "dropped", KNOWN(summary->dropped));
    answer_integer(answer, "missing_batches", KNOWN(summary->missing_batches));
}

bool answer_status(query_t *query)
{
    store_summary_t summary = {0};
    add_cells(query, &summary);
    answer_end_columns(&query->answer);
    summary = store_summary_read(&query->reader,
                                 KNOWN_IF(!query->context->may_read_all, query->context->caller));
    add_cells(query, &summary);
    answer_end_row(&query->answer);
    return true;
}
