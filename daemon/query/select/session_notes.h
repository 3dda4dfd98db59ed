/* What every answer says about the sessions that it read. */
#ifndef TRACK_DAEMON_QUERY_SELECT_SESSION_NOTES_H
#define TRACK_DAEMON_QUERY_SELECT_SESSION_NOTES_H

#include "daemon/model/session.h"
#include "daemon/query/select/context.h"

/* Names the session in the answer, with notes on whatever makes its numbers less than whole. */
void session_show(query_t *query, const session_t *session);

#endif
