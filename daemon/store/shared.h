/* What the store shares with its transactions. Nothing outside this folder includes it. */
#ifndef TRACK_DAEMON_STORE_SHARED_H
#define TRACK_DAEMON_STORE_SHARED_H

#include <pthread.h>
#include <sys/stat.h>

#include "daemon/store/opening.h"

struct store {
    store_paths_t paths;
    store_options_t options;

    /* A commit and an opening hold a shared flock on it. Repair holds an exclusive one, and so do
     * check and backup for a moment, to begin between two commits. */
    int directory;

    open_file_t file;       /* constant while there are transactions, but for its seal and sums */
    pthread_mutex_t writer; /* held by the one transaction that writes */
    _Atomic uint64_t next_to_scrub;
    opening_t opening;

    pthread_mutex_t lock; /* for file.seal, and all below */
    pthread_cond_t changed;
    store_condition_t condition;
    failure_t trouble;
    unsigned transactions;
    pthread_t opener;
    bool has_opener;
    uint64_t opened_ns;   /* when the latest opening began */
    struct stat seen;     /* the file, when the condition last changed */
    bool has_damage_note; /* so its going means that the damage has gone */
    bool must_reopen;
};

/* Keeps the file open until store_leave. False, with no need to leave, if it cannot be used so. */
bool store_enter(store_t *store, bool writing, failure_t *failure);
void store_leave(store_t *store);

seal_t store_seal(store_t *store);
void store_publish(store_t *store, const seal_t *seal);

/* From now on nothing is written. `failure` gets the message. */
void store_report_damage(store_t *store, const char *what, failure_t *failure);

/* For a map that is full, and for LMDB's refusal of everything once it has failed to write a meta
 * page, as a full disk can make it. */
void store_reopen_soon(store_t *store);

/* After a crash inside LMDB. The store is damaged by then. */
void store_abandon_lmdb(store_t *store);

#endif
