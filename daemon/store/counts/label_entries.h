/* How often each label of a process was entered, and for how long it was the innermost. */
#ifndef TRACK_DAEMON_STORE_COUNTS_LABEL_ENTRIES_H
#define TRACK_DAEMON_STORE_COUNTS_LABEL_ENTRIES_H

#include "daemon/store/store.h"

typedef struct {
    size_t count; /* of the arrays, which go by the label's number */
    uint32_t *parents;
    uint64_t *entries;
    uint64_t *own_ns;
    uint32_t current;
    uint64_t since_ns; /* when that became current; 0 before the first change */
} label_entries_t;

/* As of the last change that was given up, in `arena`. */
label_entries_t label_entries_of_past(transaction_t *transaction, uint64_t session,
                                      uint32_t process, arena_t *arena);

void label_entries_add(label_entries_t *labels, const Track__LabelChanges *changes);

/* With all changes, in `arena`. */
label_entries_t label_entries_read(transaction_t *transaction, uint64_t session, uint32_t process,
                                   arena_t *arena);

/* For when the changes that were added are given up. */
void label_entries_put_as_past(transaction_t *transaction, uint64_t session, uint32_t process,
                               const label_entries_t *labels);

#endif
