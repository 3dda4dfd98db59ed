/* Answers requests. It joins, corrects and matches at this point; the store holds only raw facts.
 */
#ifndef TRACK_DAEMON_QUERY_QUERY_H
#define TRACK_DAEMON_QUERY_QUERY_H

#include "daemon/query/select/context.h"

/* Whether it must run on the thread that writes. */
bool query_writes(const Track__Request *request);

/* Appends the frames of a table, or of a refusal. */
void query_answer(store_t *store, const request_context_t *context, buffer_t *reply);

#endif
