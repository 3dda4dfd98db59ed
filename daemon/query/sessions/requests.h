/* The requests for sessions and the daemon itself. */
#ifndef TRACK_DAEMON_QUERY_SESSIONS_REQUESTS_H
#define TRACK_DAEMON_QUERY_SESSIONS_REQUESTS_H

#include "daemon/query/select/context.h"

/* Each fills the answer, or sets the failure and returns false. */
bool answer_sessions(query_t *query);
bool answer_delete(query_t *query);
bool answer_pin(query_t *query);
bool answer_unpin(query_t *query);
bool answer_status(query_t *query);

#endif
