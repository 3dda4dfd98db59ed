#include "daemon/jobs.h"

#include <stdlib.h>
#include <utlist.h>

#include "daemon/ingest/ingest.h"
#include "daemon/log.h"
#include "daemon/query/query.h"

typedef struct {
    connection_t *connection;
    buffer_t frames;
    uint64_t last_batch;
} delivery_t;

typedef struct {
    job_t job;
    workshop_t *workshop;
    buffer_t deliveries;
    bool committed;
    failure_t failure;
} commit_job_t;

typedef struct {
    job_t job;
    workshop_t *workshop;
    connection_t *connection;
    question_t question;
    buffer_t reply;
} answer_job_t;

static void run_commit(job_t *job)
{
    commit_job_t *commit = (commit_job_t *)job;
    transaction_t *transaction = store_begin(commit->workshop->store, true);
    FOR_EACH(delivery_t, delivery, &commit->deliveries) {
        const connection_t *connection = delivery->connection;
        ingest_frames(transaction, connection->uid, connection->hello->hello, &delivery->frames);
        buffer_free(&delivery->frames);
    }
    commit->committed = store_finish(transaction, &commit->failure);
}

static void acknowledge(connection_t *connection, uint64_t batch)
{
    Track__Ack ack = TRACK__ACK__INIT;
    ack.batch = batch;
    Track__Frame frame = TRACK__FRAME__INIT;
    frame.body_case = TRACK__FRAME__BODY_ACK;
    frame.ack = &ack;
    connection_send(connection, &frame);
}

static void note_outcome(health_t *health, const commit_job_t *commit)
{
    if (health->degraded == commit->committed) {
        log_line("%s", commit->committed ? "the store takes writes again" : commit->failure.text);
    }
    health->degraded = !commit->committed;
    health->commits += commit->committed;
    health->failed_commits += !commit->committed;
    if (!commit->committed) {
        health->last_failure = commit->failure;
    }
}

static void finish_commit(job_t *job)
{
    commit_job_t *commit = (commit_job_t *)job;
    workshop_t *workshop = commit->workshop;
    note_outcome(&workshop->health, commit);
    FOR_EACH(delivery_t, delivery, &commit->deliveries) {
        connection_t *connection = delivery->connection;
        connection->jobs--;
        if (commit->committed) {
            acknowledge(connection, delivery->last_batch);
        } else {
            /* A later acknowledgement would cover these batches too. The client still has them. */
            connection_refuse(connection, &commit->failure);
            buffer_free(&connection->batches);
        }
    }
    buffer_free(&commit->deliveries);
    free(commit);
    workshop->jobs_under_way--;
    workshop->finished(workshop->context, true);
}

void jobs_commit(workshop_t *workshop)
{
    commit_job_t *commit = malloc(sizeof *commit);
    require_memory(commit);
    *commit = (commit_job_t){.job = {run_commit, finish_commit, NULL, NULL}, .workshop = workshop};
    connection_t *connection;
    DL_FOREACH(workshop->connections, connection) {
        if (connection->batches.length > 0) {
            delivery_t delivery = {connection, connection_take_batches(connection),
                                   connection->last_batch};
            buffer_append(&commit->deliveries, &delivery, sizeof delivery);
            connection->jobs++;
        }
    }
    require_memory(!commit->deliveries.failed);
    workshop->jobs_under_way++;
    worker_submit(workshop->writer, &commit->job);
}

static void run_answer(job_t *job)
{
    answer_job_t *answer = (answer_job_t *)job;
    query_answer(answer->workshop->store, &answer->question, &answer->reply);
}

static void finish_answer(job_t *job)
{
    answer_job_t *answer = (answer_job_t *)job;
    workshop_t *workshop = answer->workshop;
    connection_t *connection = answer->connection;
    connection_send_frames(connection, &answer->reply);
    frame_free(connection->request);
    connection->request = NULL;
    connection->request_taken = false;
    connection->jobs--;
    buffer_free(&answer->reply);
    buffer_free(&answer->question.connected_ids);
    free(answer);
    workshop->jobs_under_way--;
    workshop->finished(workshop->context, false);
}

void jobs_answer(workshop_t *workshop, connection_t *connection)
{
    answer_job_t *answer = malloc(sizeof *answer);
    require_memory(answer);
    *answer = (answer_job_t){
        .job = {run_answer, finish_answer, NULL, NULL},
        .workshop = workshop,
        .connection = connection,
        .question = {connection->request->request, connection->uid, {0}, workshop->health},
    };
    const connection_t *other;
    DL_FOREACH(workshop->connections, other) {
        const Track__Process *process = connection_process(other);
        /* One that has hung up is not over until its last batches are in the store. */
        if (process && other->uid == connection->uid &&
            (!other->hung_up || other->batches.length > 0 || other->jobs > 0)) {
            buffer_append(&answer->question.connected_ids, process->id.data, PROCESS_ID_SIZE);
        }
    }
    require_memory(!answer->question.connected_ids.failed);
    connection->jobs++;
    workshop->jobs_under_way++;
    worker_submit(query_writes(answer->question.request) ? workshop->writer : workshop->reader,
                  &answer->job);
}
