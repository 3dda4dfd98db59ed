/* One process's part in one write transaction. The parts of ingest share it. */
#ifndef TRACK_DAEMON_INGEST_INTAKE_H
#define TRACK_DAEMON_INGEST_INTAKE_H

#include "daemon/ingest/ingest.h"

typedef struct {
    transaction_t *transaction;
    ingest_client_t *client;
    arena_t arena;
    uint64_t session_number;
    Track__StoredSession *session;
    Track__StoredProgress *progress;
    buffer_t log;            /* Track__StoredLog__Entry *, not yet written */
    buffer_t timeline;       /* a packed StoredTimeline that is not yet written */
    uint64_t timeline_batch; /* the first batch that added to it */
} intake_t;

static inline fact_key_t intake_key(const intake_t *intake, fact_kind_t kind, uint64_t number)
{
    return (fact_key_t){intake->session_number, kind, intake->progress->number, number};
}

/* Finds or creates the session and the process. False if the session was deleted after this process
 * started, unless it is imported. */
bool intake_enrol(intake_t *intake, uid_t owner, const Track__Hello *hello);

/* The higher count wins. */
void intake_merge_problem(intake_t *intake, const Track__Problem *problem);

/* Counts parts of records that are of a later version as a problem. `where` names a message. */
void intake_count_unknown(intake_t *intake, size_t count, const char *where);

void intake_put_variant(intake_t *intake, const Track__Variant *variant);
void intake_take_snapshot(intake_t *intake, const Track__Snapshot *part);

/* Call it before the progress has a batch's number or clock. */
void intake_prepare_rows(intake_t *intake);

/* Stores a batch's new rows, and puts its counts and samples into the log in memory. */
void intake_add_rows(intake_t *intake, const Track__Batch *batch);

/* Appends that to the store's log, or settles if it is time. */
void intake_write_rows(intake_t *intake);

void known_rows_free(known_rows_t *known);

/* Gives a process of release 0.1 one window for all that it has done. */
void intake_begin_windows(intake_t *intake);

/* Moves the whole log into the rows and windows, and merges the windows that have aged. */
void intake_settle(intake_t *intake);

void intake_add_timeline(intake_t *intake, const Track__Batch *batch);
void intake_write_timeline(intake_t *intake);

/* Adds to the sorted ranges of batches taken, and returns how many were not there yet. */
uint64_t batch_ranges_add(Track__StoredProgress *progress, uint64_t first, uint64_t last,
                          arena_t *arena);

/* The label of a session that was given none: the name of its script or module. */
char *default_label(char *const *command, size_t words, arena_t *arena);

#endif
