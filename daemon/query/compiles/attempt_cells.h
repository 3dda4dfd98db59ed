/* The cells that describe one attempt, for `compiles` and `show`. */
#ifndef TRACK_DAEMON_QUERY_COMPILES_ATTEMPT_CELLS_H
#define TRACK_DAEMON_QUERY_COMPILES_ATTEMPT_CELLS_H

#include "daemon/query/compiles/history.h"

/* `arena` must last until the row ends. `details` adds the long fields. */
void attempt_add_cells(const attempt_t *attempt, bool details, arena_t *arena, answer_t *answer);

/* file:line of the innermost frame that is the user's own. NULL if there is none. */
const char *attempt_callsite(const attempt_t *attempt, arena_t *arena);

/* name (file:line) */
const char *profiled_function_name(const Track__ProfiledFunction *function, arena_t *arena);

#endif
