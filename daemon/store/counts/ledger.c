#include "daemon/store/counts/ledger.h"

#include <stdlib.h>

#include "daemon/store/compressed.h"
#include "proto/frame.h"

void log_read(transaction_t *transaction, uint64_t session, uint32_t process, arena_t *arena,
              buffer_t *entries)
{
    for (scan_t scan = scan_process(session, FACT_LOG, process); store_next(transaction, &scan);) {
        const Track__StoredLog *log = record_unpack(FACT_LOG, scan.value, arena);
        for (size_t i = 0; log && i < log->n_entries; i++) {
            BUFFER_PUSH(entries, Track__StoredLog__Entry *, log->entries[i]);
        }
    }
    require_memory(!entries->failed);
}

static ledger_row_t *row_in_log(ledger_t *ledger, uint32_t number)
{
    ledger_row_t *row = row_table_at(&ledger->rows, number);
    if (!row->stored) {
        fact_key_t key = {ledger->session, FACT_ROW, ledger->process, number};
        row->stored = store_read(ledger->transaction, key, ledger->arena);
        if (!row->stored) {
            row->stored = ARENA_ARRAY(ledger->arena, Track__StoredRow, 1);
            track__stored_row__init(row->stored);
        }
        row->before_log = row->stored->launches;
    }
    row->is_in_log = true;
    return row;
}

static void apply(ledger_t *ledger, const Track__StoredLog__Entry *entry)
{
    uint32_t number = 0;
    for (size_t i = 0; i < entry->n_row_steps; i++) {
        number += (uint32_t)entry->row_steps[i];
        Track__StoredRow *stored = row_in_log(ledger, number)->stored;
        if (entry->launches[i] > stored->launches) {
            SET_FIELD(stored, launches, entry->launches[i]);
        }
    }
    const Track__Samples *samples = entry->samples;
    for (size_t i = 0; samples && i < samples->n_rows; i++) {
        row_samples_add(&row_in_log(ledger, samples->rows[i])->fresh, samples->methods[i],
                        (double)samples->raw_ns[i], samples->weights[i], ledger->arena);
    }
    for (size_t i = 0; i < entry->n_arguments; i++) {
        row_add_arguments(row_in_log(ledger, entry->arguments[i]->row)->stored, entry->arguments[i],
                          ledger->arena);
    }
}

static void read_all_rows(ledger_t *ledger)
{
    scan_t scan = scan_process(ledger->session, FACT_ROW, ledger->process);
    for (Track__StoredRow *stored;
         (stored = store_read_next(ledger->transaction, &scan, ledger->arena));) {
        *(ledger_row_t *)row_table_at(&ledger->rows, (uint32_t)scan.key.number) =
            (ledger_row_t){.stored = stored, .before_log = stored->launches};
    }
}

static int by_slot(const void *left, const void *right)
{
    uint64_t a = (*(Track__StoredLog__Entry *const *)left)->slot;
    uint64_t b = (*(Track__StoredLog__Entry *const *)right)->slot;
    return (a > b) - (a < b);
}

void ledger_open(ledger_t *ledger, which_rows_t which)
{
    ledger->rows = (row_table_t){.arena = ledger->arena, .item_size = sizeof(ledger_row_t)};
    if (which == ALL_ROWS) {
        read_all_rows(ledger);
    }
    buffer_t newer = ledger->log;
    ledger->log = (buffer_t){0};
    log_read(ledger->transaction, ledger->session, ledger->process, ledger->arena, &ledger->log);
    buffer_append(&ledger->log, newer.data, newer.length);
    require_memory(!ledger->log.failed && !newer.failed);
    buffer_free(&newer);
    if (ledger->log.length == 0) {
        return;
    }
    FOR_EACH(Track__StoredLog__Entry *, entry, &ledger->log) {
        apply(ledger, *entry);
    }
    FOR_EACH_ROW(cursor, &ledger->rows)
    {
        ledger_row_t *row = cursor.item;
        row_samples_move_to(&row->fresh, row->stored, ledger->arena);
    }
    qsort(ledger->log.data, BUFFER_COUNT(&ledger->log, void *), sizeof(void *), by_slot);
}

void ledger_close(ledger_t *ledger)
{
    row_table_clear(&ledger->rows);
    buffer_free(&ledger->log);
}
