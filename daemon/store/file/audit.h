/* The full check of a store: its structure, every record, every session's ledger, and the seal. */
#ifndef TRACK_DAEMON_STORE_FILE_AUDIT_H
#define TRACK_DAEMON_STORE_FILE_AUDIT_H

#include "daemon/store/file/image.h"
#include "daemon/store/file/records.h"
#include "daemon/store/file/sums.h"

/* Shared with the thread that waits for the work. */
typedef struct {
    atomic_uint percent;
    atomic_bool cancelled;
} progress_t;

typedef struct {
    progress_t *progress; /* may be NULL */

    /* May be NULL. Gets each record but the ledgers, in order. False stops the check. */
    bool (*take)(void *context, const record_t *record);
    void *context;

    /* What it found. */
    seal_t seal;
    uint64_t sessions;
    uint64_t records;
    bool is_damaged;
    failure_t damage;
} audit_t;

/* True if the store is whole and the check was not stopped. Fills `sums`, which has no page in use
 * and room for all. It takes a bit of memory for each page. */
bool audit_run(audit_t *audit, const image_t *image, sums_t *sums);

/* What can be seen from the meta pages and the size alone. False, with `what`, on damage. */
bool audit_heads(const image_t *image, failure_t *what);

/* Describes pages->fault. Returns false. */
bool describe_fault(const pages_t *pages, failure_t *what);

#endif
