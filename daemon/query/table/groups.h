/* Merges what has the same key into one row of an answer. */
#ifndef TRACK_DAEMON_QUERY_TABLE_GROUPS_H
#define TRACK_DAEMON_QUERY_TABLE_GROUPS_H

#include "daemon/query/table/answer.h"

typedef struct group group_t;

/* All zeros but for the first two members is empty. */
typedef struct {
    answer_t *answer;
    size_t state_size; /* what each group has for its sums, zeroed at first */
    group_t *table;
    buffer_t key;
} groups_t;

/* The state of the group whose key is the cells that the answer's row has so far. Takes them. */
void *groups_take_row(groups_t *groups);

/* For a caller that fills `key` itself: the state of its group, or NULL. If there is none, the
 * caller adds the key's cells to the answer, and then the group. */
void *groups_find(groups_t *groups);
void *groups_add(groups_t *groups);

/* Makes each group a row, in the order of their first use: its key's cells, then what `finish`
 * adds. Leaves `groups` empty. */
void groups_finish(groups_t *groups, void (*finish)(void *state, answer_t *answer, void *context),
                   void *context);

/* For groups that are not to become rows. */
void groups_free(groups_t *groups);

/* Sets `by[i]` for each of the request's --by keys. `names` ends with NULL. */
bool groups_parse_keys(const Track__Request *request, const char *const *names, bool *by,
                       failure_t *failure);

#endif
