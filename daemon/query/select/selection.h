/* Which sessions, and which labels in them, a selection means. docs/usage.md has the rules. */
#ifndef TRACK_DAEMON_QUERY_SELECT_SELECTION_H
#define TRACK_DAEMON_QUERY_SELECT_SELECTION_H

#include "daemon/model/session.h"
#include "daemon/query/select/context.h"

typedef struct {
    session_t *sessions; /* the latest first, with their processes loaded */
    size_t count;
} selected_t;

/* What an empty selection means. */
typedef enum { DEFAULT_LATEST, DEFAULT_ALL, DEFAULT_NONE } selection_default_t;

/* Fails if a part of the selection matches nothing. DEFAULT_ALL alone may give no sessions. */
bool select_sessions(query_t *query, selection_default_t by_default, selected_t *selected);

/* An owner that is unknown means everyone. Sets the failure if not. */
bool may_read_owner(query_t *query, number_t owner);

#endif
