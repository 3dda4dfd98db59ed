/* Moves a process's log into its rows and windows. */
#include "daemon/ingest/intake.h"
#include "daemon/store/compressed.h"
#include "daemon/store/counts/windows.h"
#include "daemon/store/shares.h"

static void count_window_bytes(intake_t *intake, int64_t added)
{
    SET_FIELD(intake->session, window_bytes, intake->session->window_bytes + (uint64_t)added);
    SET_FIELD(intake->progress, window_bytes, intake->progress->window_bytes + (uint64_t)added);
}

static ledger_t ledger_of(intake_t *intake, arena_t *arena)
{
    return (ledger_t){.transaction = intake->transaction,
                      .session = intake->session_number,
                      .process = intake->progress->number,
                      .arena = arena};
}

void intake_begin_windows(intake_t *intake)
{
    SET_FIELD(intake->progress, window_ratio, WINDOW_RATIO);
    if (progress_batches(intake->progress) == 0) {
        return;
    }
    window_t life;
    window_init(&life);
    ledger_t ledger = ledger_of(intake, &life.arena);
    ledger_open(&ledger, ALL_ROWS);
    FOR_EACH_ROW(cursor, &ledger.rows)
    {
        const ledger_row_t *row = cursor.item;
        if (row->stored) {
            window_add_row(&life, cursor.number, row->stored);
        }
    }
    ledger_close(&ledger);
    Track__StoredWindow stored = window_as_stored(&life);
    span_t span = span_of_process(intake->client->hello->process, intake->progress);
    if (stored.n_launches > 0) {
        fact_key_t key = intake_key(intake, FACT_WINDOW, span_as_number(span));
        count_window_bytes(intake,
                           (int64_t)compressed_put_message(intake->transaction, key, &stored.base));
    }
    window_free(&life);
}

/* Longer windows are fewer. Only a process with at least its part of them takes that step. */
static void keep_windows_within_share(intake_t *intake)
{
    Track__StoredProgress *progress = intake->progress;
    uint64_t share = windows_share(intake->client->max_size);
    if (intake->session->window_bytes > share &&
        progress->window_bytes >= share / intake->session->processes &&
        progress->window_ratio > 1) {
        progress->window_ratio /= 2;
    }
}

static void write_windows(intake_t *intake, ledger_t *ledger)
{
    axis_t axis = {slot_of_clock(intake->client->hello->process, intake->progress->last_clock),
                   intake->progress->window_ratio};
    windows_t windows;
    window_t sum;
    windows_open(&windows, ledger, axis);
    window_init(&sum);
    while (windows_next(&windows)) {
        bool has_aged = windows.group.piece_count > 1;
        if (has_aged || windows_must_read(&windows)) {
            windows_read(&windows, &sum);
            if (has_aged || windows.group.is_changed) {
                count_window_bytes(intake, windows_replace(&windows, &sum));
            }
            window_clear(&sum);
        }
    }
    window_free(&sum);
    windows_close(&windows);
}

void intake_settle(intake_t *intake)
{
    arena_t arena;
    arena_init(&arena);
    ledger_t ledger = ledger_of(intake, &arena);
    ledger.log = intake->log;
    intake->log = (buffer_t){0};
    ledger_open(&ledger, ROWS_IN_LOG);
    scan_t scan = scan_process(intake->session_number, FACT_LOG, intake->progress->number);
    while (store_next(intake->transaction, &scan)) {
        store_delete(intake->transaction, scan.key);
    }
    intake->progress->log_records = 0;
    intake->progress->log_size = 0;
    FOR_EACH_ROW(cursor, &ledger.rows)
    {
        const ledger_row_t *row = cursor.item;
        if (row->stored) {
            store_put(intake->transaction, intake_key(intake, FACT_ROW, cursor.number),
                      &row->stored->base);
        }
    }
    keep_windows_within_share(intake);
    write_windows(intake, &ledger);
    ledger_close(&ledger);
    arena_free(&arena);
}
