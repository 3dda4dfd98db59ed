/* Keeps the store within its limits of size and age. docs/operations.md has the rules. All of it
 * runs on the thread that writes. */
#ifndef TRACK_DAEMON_RETENTION_RETENTION_H
#define TRACK_DAEMON_RETENTION_RETENTION_H

#include "daemon/model/reader.h"

/* Who may add to the store. All zeros is everyone. */
typedef struct {
    bool is_full;
    buffer_t heavy_users; /* uid_t: refused, while the others still get in */
    failure_t reason;     /* for those who are refused */
} admission_t;

/* Evicts what it must for `incoming` more bytes, and with `by_age` also what is too old.
 * The caller frees `admission->heavy_users`, whatever the result. */
bool retention_apply(store_t *store, const daemon_state_t *state, uint64_t incoming, bool by_age,
                     admission_t *admission, failure_t *failure);

bool admission_allows(const admission_t *admission, uid_t user);

#endif
