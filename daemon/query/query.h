/* Answers requests. It joins, corrects and matches at this point; the store holds only raw facts.
 */
#ifndef TRACK_DAEMON_QUERY_QUERY_H
#define TRACK_DAEMON_QUERY_QUERY_H

#include "daemon/query/budget.h"
#include "daemon/query/select/context.h"

/* Whether it must run on the thread that writes. */
bool query_writes(const Track__Request *request);

/* Whether it is never large, or is needed to find out what is wrong. */
bool query_is_urgent(const Track__Request *request);

/* Appends the frames of a table, or of a refusal. */
void query_answer(store_t *store, const request_context_t *context, buffer_t *reply);

/* The same, into an empty `reply`. Unless the budget is kept, that stays empty, and nothing in the
 * store changes. */
budget_outcome_t query_answer_within(store_t *store, const request_context_t *context,
                                     const budget_t *budget, buffer_t *reply);

#endif
