/* The transaction that writes. It lets LMDB touch only pages that have just been verified, keeps
 * the sessions' ledgers, and seals each commit. */
#ifndef TRACK_DAEMON_STORE_WRITER_H
#define TRACK_DAEMON_STORE_WRITER_H

#include "daemon/store/shared.h"

/* A transaction's first error. */
typedef struct {
    store_t *store;
    bool failed;
    failure_t failure;
} outcome_t;

/* Each returns false. */
bool outcome_damaged(outcome_t *outcome, const char *what);
bool outcome_bad_page(outcome_t *outcome, const pages_t *pages);
bool outcome_lmdb_error(outcome_t *outcome, const char *action, int error);

/* Whether the meta pages are still those of `version`. The caller holds store->writer. */
bool verify_heads(outcome_t *outcome, const version_t *version);

typedef struct writer writer_t;

/* Waits for the writer before it, and sets `pages` to the version that it starts from. Both are
 * borrowed. After an error in `outcome`, call only writer_end. */
writer_t *writer_begin(outcome_t *outcome, pages_t *pages);

/* Commits if asked to and there was no error, and frees the writer. */
void writer_end(writer_t *writer, bool commit);

/* The record with that key, or with `or_later` the first that is not below it. False if there is
 * none, or on an error. */
bool writer_find(writer_t *writer, const uint8_t *key, bool or_later, record_t *record);

/* Has `fill` write a value of `size` bytes. */
typedef void fill_t(const void *source, uint8_t *room, size_t size);
void writer_put(writer_t *writer, fact_key_t key, size_t size, fill_t *fill, const void *source);
void writer_delete(writer_t *writer, fact_key_t key);

uint64_t writer_used_pages(writer_t *writer);

#endif
