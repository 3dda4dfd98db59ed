/* Removes sessions and timelines. A session goes from sight at once, and its records in small
 * steps, since a transaction needs free pages in proportion to what it changes. */
#ifndef TRACK_DAEMON_STORE_REMOVAL_H
#define TRACK_DAEMON_STORE_REMOVAL_H

#include "daemon/store/store.h"

/* Processes that started before now are not taken back in. */
void removal_begin(transaction_t *transaction, uint64_t number,
                   const Track__StoredSession *session);

/* Finishes every removal that has begun, also before a restart, in transactions of its own. */
bool removal_sweep(store_t *store, failure_t *failure);

/* Whether removal_of_timeline would free anything. */
bool has_timeline(const Track__StoredSession *session);

/* Its launches count as missing from the timeline, and a long list of label changes or launcher
 * calls keeps only its end. It is one transaction for each process. */
bool removal_of_timeline(store_t *store, uint64_t number, failure_t *failure);

/* Forgets the names of the sessions that were removed before then. */
void removal_forget_names(transaction_t *transaction, uint64_t before_unix_ns);

#endif
