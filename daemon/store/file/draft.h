/* Writes a new, compact store beside the old one, which stays as it is until one rename replaces
 * it. Creation, migration, backup and repair all do that, so a kill at any moment harms nothing. */
#ifndef TRACK_DAEMON_STORE_FILE_DRAFT_H
#define TRACK_DAEMON_STORE_FILE_DRAFT_H

#include "daemon/store/file/audit.h"

/* It remembers its first error. */
typedef struct {
    const char *path;
    MDB_env *environment;
    MDB_txn *lmdb;
    MDB_dbi facts;
    size_t uncommitted_size;
    uint64_t session; /* whose records are being added */
    uint64_t digest;  /* of those */
    int error;
    uint64_t sessions; /* after draft_finish */
} draft_t;

/* About what a copy needs on the disk. */
uint64_t draft_size_for(const image_t *image);

/* Fails if the disk has less than `size` bytes free. `path` is borrowed, and replaced. */
bool draft_begin(draft_t *draft, const char *path, uint64_t size, failure_t *failure);

/* The store's own records come first, in any order; then those of each session, in order. */
bool draft_put(draft_t *draft, fact_key_t key, ProtobufCBinaryData value);

/* For audit_t's `take`, with the draft as its context. */
bool draft_take(void *draft, const record_t *record);

/* Checks the new file in full, seals it and syncs it. Saves its sums, unless `sums_path` is NULL.
 * After a failure, the file is gone. */
bool draft_finish(draft_t *draft, const char *sums_path, progress_t *progress, failure_t *failure);
void draft_discard(draft_t *draft);

/* Makes the finished draft at paths->draft the store. */
bool draft_install(const store_paths_t *paths, failure_t *failure);

/* So that a rename in it survives a loss of power. */
void sync_directory_of(const char *path);

#endif
