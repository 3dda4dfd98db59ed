/* trackctl status: one row about the daemon, and about the sessions that the caller may read. */
#include <unistd.h>

#include "daemon/config/address_space.h"
#include "daemon/model/store_summary.h"
#include "daemon/model/trouble.h"
#include "daemon/query/sessions/requests.h"
#include "proto/base/system.h"

/* A few milliseconds' worth. */
enum { SCRUB_SIZE = 16 << 20 };

typedef struct {
    const char *health;
    const char *error;
    bool was_read; /* the rest is known */
    uint64_t used_bytes;
    uint64_t evicted_sessions;
    uint64_t evicted_timelines;
    store_summary_t summary;
} findings_t;

static void add_cells(query_t *query, const findings_t *found)
{
    const store_summary_t *summary = &found->summary;
    const health_t *health = &query->context->state.health;
    answer_t *answer = &query->answer;
    answer_text(answer, "health", found->health);
    answer_text(answer, "error", found->error);
    answer_text(answer, "version", TRACKD_VERSION);
    answer_ordinal(answer, "pid", KNOWN(getpid()));
    answer_time(answer, "started_at", KNOWN(health->started_unix_ns));
    answer_text(answer, "socket", health->socket_path);
    answer_text(answer, "store", health->directory);
    answer_ordinal(answer, "store_format", KNOWN(STORE_FORMAT));
    answer_bytes(answer, "store_bytes", KNOWN(store_size_bytes(query->store)));
    answer_bytes(answer, "used_bytes", KNOWN_IF(found->was_read, found->used_bytes));
    answer_bytes(answer, "max_bytes", KNOWN(health->settings->max_size));
    answer_duration(
        answer, "max_age_ns",
        KNOWN_IF(health->settings->max_age_s > 0, health->settings->max_age_s * NS_PER_S));
    answer_integer(answer, "evicted_sessions", KNOWN_IF(found->was_read, found->evicted_sessions));
    answer_integer(answer, "evicted_timelines",
                   KNOWN_IF(found->was_read, found->evicted_timelines));
    answer_integer(answer, "connections", KNOWN(health->connections));
    answer_integer(answer, "refused_connections", KNOWN(health->refused_connections));
    answer_integer(answer, "commits", KNOWN(health->commits));
    answer_integer(answer, "failed_commits", KNOWN(health->failed_commits));
    answer_integer(answer, "running_requests", KNOWN(health->running_requests));
    answer_integer(answer, "waiting_requests", KNOWN(health->waiting_requests));
    answer_integer(answer, "cancelled_requests", KNOWN(health->cancelled_requests));
    answer_integer(answer, "sessions", KNOWN_IF(found->was_read, summary->count));
    answer_integer(answer, "running_sessions", KNOWN_IF(found->was_read, summary->running));
    answer_integer(answer, "cut_sessions", KNOWN_IF(found->was_read, summary->cut));
    answer_integer(answer, "dropped", KNOWN_IF(found->was_read, summary->dropped));
    answer_integer(answer, "missing_batches", KNOWN_IF(found->was_read, summary->missing_batches));
}

static findings_t look(query_t *query)
{
    transaction_t *transaction = query->reader.transaction;
    const health_t *health = &query->context->state.health;
    findings_t found = {
        .used_bytes = store_used_bytes(transaction),
        .evicted_sessions = store_counter(transaction, COUNTER_EVICTED_SESSIONS),
        .evicted_timelines = store_counter(transaction, COUNTER_EVICTED_TIMELINES),
        .summary = store_summary_count(
            &query->reader, KNOWN_IF(!query->context->may_read_all, query->context->caller)),
    };
    failure_t why;
    found.was_read = !store_excuse_failure(transaction, &why);
    store_scrub(transaction, SCRUB_SIZE);
    bool is_unwell =
        store_excuse_failure(transaction, &why) || daemon_has_trouble(query->store, health, &why);
    bool is_damaged = store_condition(query->store, &why) == STORE_DAMAGED;
    found.health = is_damaged ? "damaged" : is_unwell ? "degraded" : "ok";
    found.error = is_damaged || is_unwell ? arena_text(&query->arena, why.text) : NULL;
    return found;
}

bool answer_status(query_t *query)
{
    add_cells(query, &(findings_t){0});
    answer_end_columns(&query->answer);
    findings_t found = look(query);
    add_cells(query, &found);
    answer_end_row(&query->answer);
    if (address_space_note()) {
        answer_note(&query->answer, address_space_note());
    }
    return true;
}
