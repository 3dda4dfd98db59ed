/* The row of trackctl sessions. */
#ifndef TRACK_DAEMON_QUERY_SESSIONS_SESSIONS_H
#define TRACK_DAEMON_QUERY_SESSIONS_SESSIONS_H

#include "daemon/model/session.h"
#include "daemon/query/select/context.h"

void session_add_columns(query_t *query);
void session_add_cells(query_t *query, const session_t *session);

#endif
