/* What a selection keeps inside its sessions: labels, processes and moments. */
#ifndef TRACK_DAEMON_QUERY_SELECT_FILTERS_H
#define TRACK_DAEMON_QUERY_SELECT_FILTERS_H

#include "daemon/model/session.h"
#include "daemon/query/select/context.h"

bool label_is_at_or_below(const char *path, const char *ancestor);
bool label_passes(const label_filter_t *filter, const char *path);
bool label_is_selected(const session_t *session, const char *path);

/* What follows the label that the session was named by, or else its process's own. May be empty. */
const char *label_below_reference(const session_t *session, const process_t *process,
                                  const char *path);

bool process_is_selected(const process_t *process, const Track__Selection *selection);
bool moment_is_selected(const Track__Selection *selection, int64_t unix_ns);

#endif
