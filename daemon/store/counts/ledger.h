/* One process's counts and samples, which the store has in three places:
 *
 *   rows      each row's totals, up to the start of the log
 *   windows   the same, split by time
 *   the log   what batches have brought since, as it came
 *
 * A commit only appends to the log. A reader applies the log in memory, and ingest does the same
 * now and then, writes the result and empties the log. So both see the same numbers. */
#ifndef TRACK_DAEMON_STORE_COUNTS_LEDGER_H
#define TRACK_DAEMON_STORE_COUNTS_LEDGER_H

#include "daemon/store/counts/row_samples.h"
#include "daemon/store/counts/row_table.h"
#include "daemon/store/store.h"

typedef struct {
    Track__StoredRow *stored; /* with the log applied; NULL if the row was not read */
    uint64_t before_log;      /* its launches in the store's windows */
    bool is_in_log;
    row_samples_t fresh; /* only while the ledger is opened */
} ledger_row_t;

typedef struct {
    transaction_t *transaction;
    uint64_t session;
    uint32_t process;
    arena_t *arena;
    buffer_t log;     /* Track__StoredLog__Entry *, by time */
    row_table_t rows; /* ledger_row_t */
} ledger_t;

typedef enum { ROWS_IN_LOG, ALL_ROWS } which_rows_t;

/* Set the first four members, and the rest to zeros. The log may also hold entries that are newer
 * than the store's, which the ledger then borrows. */
void ledger_open(ledger_t *ledger, which_rows_t which);
void ledger_close(ledger_t *ledger);

/* Appends the entries of the store's log, in `arena`, in the order in which they came. */
void log_read(transaction_t *transaction, uint64_t session, uint32_t process, arena_t *arena,
              buffer_t *entries);

#endif
