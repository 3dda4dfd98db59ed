#include "daemon/server/jobs.h"

#include <stdlib.h>
#include <string.h>
#include <utlist.h>

#include "daemon/config/log.h"
#include "daemon/ingest/ingest.h"
#include "daemon/retention/retention.h"
#include "daemon/server/systemd.h"

enum { TRIAL_LEAST_SIZE = 64 << 10, TRIAL_MOST_SIZE = 1 << 20 };

typedef struct {
    connection_t *connection;
    buffer_t frames;
    uint64_t last_batch;
    uint64_t session_rows;
} delivery_t;

typedef struct {
    job_t job;
    job_context_t *job_context;
    buffer_t deliveries;
    size_t size;
    daemon_state_t state;
    bool by_age;
    admission_t admission;
    bool committed;
    failure_t failure;
} commit_job_t;

typedef struct {
    job_t job;
    job_context_t *job_context;
    connection_t *connection;
    request_context_t context;
    buffer_t reply;
} answer_job_t;

daemon_state_t job_context_state(const job_context_t *job_context)
{
    daemon_state_t state = {.health = job_context->health};
    const connection_t *connection;
    DL_FOREACH(job_context->connections, connection) {
        const Track__Process *process = connection_process(connection);
        /* One that has hung up is not over until its last batches are in the store. */
        if (process &&
            (!connection->hung_up || connection->batches.length > 0 || connection->jobs > 0)) {
            connected_t connected = {.owner = connection->user->uid};
            memcpy(connected.id, process->id.data, PROCESS_ID_SIZE);
            buffer_append(&state.connected, &connected, sizeof connected);
        }
    }
    require_memory(!state.connected.failed);
    return state;
}

static void run_commit(job_t *job)
{
    commit_job_t *commit = (commit_job_t *)job;
    store_t *store = commit->job_context->store;
    bool has_batches = commit->deliveries.length > 0;
    if (!retention_apply(store, &commit->state, has_batches ? commit->size : 0, commit->by_age,
                         &commit->admission, &commit->failure)) {
        return;
    }
    if (!has_batches) {
        commit->committed =
            !commit->state.health.degraded || store_try_room(store, commit->size, &commit->failure);
        return;
    }
    transaction_t *transaction = store_begin(store, true);
    FOR_EACH(delivery_t, delivery, &commit->deliveries) {
        const connection_t *connection = delivery->connection;
        uid_t owner = connection->user->uid;
        if (admission_allows(&commit->admission, owner)) {
            delivery->session_rows =
                ingest_frames(transaction, owner, connection->hello->hello, &delivery->frames);
        }
        buffer_free(&delivery->frames);
    }
    commit->committed = store_finish(transaction, &commit->failure);
}

static void acknowledge(const delivery_t *delivery, const settings_t *settings)
{
    Track__Ack ack = TRACK__ACK__INIT;
    ack.batch = delivery->last_batch;
    ack.has_fold = ack.fold = delivery->session_rows >= settings->max_rows;
    Track__Frame frame = TRACK__FRAME__INIT;
    frame.body_case = TRACK__FRAME__BODY_ACK;
    frame.ack = &ack;
    connection_send(delivery->connection, &frame);
}

/* `trouble` is NULL if there was none. */
static void note_outcome(health_t *health, const failure_t *trouble)
{
    if (trouble && !health->degraded) {
        log_line(LOG_ERR, "degraded: %s", trouble->text);
        systemd_notify("STATUS=Degraded: see trackctl status");
    } else if (!trouble && health->degraded) {
        log_line(LOG_NOTICE, "the store takes writes again");
        systemd_notify("STATUS=");
    }
    health->degraded = trouble != NULL;
    if (trouble) {
        health->last_failure = *trouble;
    }
}

static void finish_commit(job_t *job)
{
    commit_job_t *commit = (commit_job_t *)job;
    job_context_t *job_context = commit->job_context;
    admission_t *admission = &commit->admission;
    const failure_t *trouble = commit->committed ? &admission->reason : &commit->failure;
    bool is_well = commit->committed && !admission->is_full && admission->heavy_users.length == 0;
    note_outcome(&job_context->health, is_well ? NULL : trouble);
    if (commit->deliveries.length > 0) {
        ++*(commit->committed ? &job_context->health.commits : &job_context->health.failed_commits);
        job_context->refused_size = commit->committed ? 0 : commit->size;
    }
    FOR_EACH(delivery_t, delivery, &commit->deliveries) {
        connection_t *connection = delivery->connection;
        connection->jobs--;
        if (commit->committed && admission_allows(admission, connection->user->uid)) {
            acknowledge(delivery, job_context->health.settings);
        } else {
            /* A later acknowledgement would cover these batches too. The client still has them. */
            connection_refuse(connection, trouble);
            buffer_free(&connection->batches);
        }
        buffer_free(&delivery->frames);
    }
    buffer_free(&commit->deliveries);
    buffer_free(&commit->state.connected);
    buffer_free(&admission->heavy_users);
    free(commit);
    job_context->jobs_under_way--;
    job_context->finished(job_context->context, true);
}

void jobs_commit(job_context_t *job_context, bool by_age)
{
    commit_job_t *commit = malloc(sizeof *commit);
    require_memory(commit);
    *commit = (commit_job_t){.job = {run_commit, finish_commit, NULL, NULL},
                             .job_context = job_context,
                             .state = job_context_state(job_context),
                             .by_age = by_age};
    connection_t *connection;
    DL_FOREACH(job_context->connections, connection) {
        if (connection->batches.length > 0) {
            delivery_t delivery = {connection, connection_take_batches(connection),
                                   connection->last_batch, 0};
            buffer_append(&commit->deliveries, &delivery, sizeof delivery);
            commit->size += delivery.frames.length;
            connection->jobs++;
        }
    }
    require_memory(!commit->deliveries.failed);
    if (commit->size == 0) {
        commit->size = TRIAL_LEAST_SIZE + (job_context->refused_size < TRIAL_MOST_SIZE
                                               ? job_context->refused_size
                                               : TRIAL_MOST_SIZE);
    }
    job_context->jobs_under_way++;
    job_thread_submit(job_context->writer, &commit->job);
}

static void run_answer(job_t *job)
{
    answer_job_t *answer = (answer_job_t *)job;
    if (answer->reply.length == 0) {
        query_answer(answer->job_context->store, &answer->context, &answer->reply);
    }
}

static void finish_answer(job_t *job)
{
    answer_job_t *answer = (answer_job_t *)job;
    job_context_t *job_context = answer->job_context;
    connection_t *connection = answer->connection;
    connection_send_frames(connection, &answer->reply);
    frame_free(connection->request);
    connection->request = NULL;
    connection->request_taken = false;
    connection->user->being_answered = false;
    connection->jobs--;
    buffer_free(&answer->reply);
    buffer_free(&answer->context.state.connected);
    free(answer);
    job_context->jobs_under_way--;
    job_context->finished(job_context->context, false);
}

void jobs_answer(job_context_t *job_context, connection_t *connection)
{
    answer_job_t *answer = malloc(sizeof *answer);
    require_memory(answer);
    *answer = (answer_job_t){
        .job = {run_answer, finish_answer, NULL, NULL},
        .job_context = job_context,
        .connection = connection,
        .context.state = job_context_state(job_context),
    };
    answer->context.request = connection->request->request;
    answer->context.caller = connection->user->uid;
    answer->context.may_read_all = connection->may_read_all;
    connection->user->being_answered = true;
    failure_t refusal;
    if (connection_user_is_over_budget(connection, &refusal)) {
        frame_append_refusal(&answer->reply, &refusal);
    }
    connection->jobs++;
    job_context->jobs_under_way++;
    job_thread_submit(query_writes(answer->context.request) ? job_context->writer
                                                            : job_context->reader,
                      &answer->job);
}
