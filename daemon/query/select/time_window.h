/* The stretch of time that --last and --window select. docs/usage.md has the rules. */
#ifndef TRACK_DAEMON_QUERY_SELECT_TIME_WINDOW_H
#define TRACK_DAEMON_QUERY_SELECT_TIME_WINDOW_H

#include "daemon/model/row_sets.h"
#include "daemon/query/select/selection.h"

/* What --since, --until and the window leave of all time, both ends included. */
typedef struct {
    int64_t from_unix_ns;
    int64_t to_unix_ns;
} moments_selected_t;

moments_selected_t selected_moments(const Track__Selection *selection);

/* Fails if the request has a window that its command cannot honour. */
bool time_window_check(query_t *query);

/* Whether the session, whose processes are loaded, was under way at some time in the window. */
bool time_window_meets(const Track__Window *window, const session_t *session);

/* The windows that all of these sessions' processes have in common. */
axis_t time_window_axis(const selected_t *selected);

/* The whole windows that hold the request's window. Without one, all time. */
span_t time_window_span(const query_t *query, axis_t axis);

/* What `span` has of the session's life. */
span_t time_window_within(const session_t *session, span_t span);

/* States, in the session that was shown last, what the answer covers of it. `read` is NULL if the
 * answer has no launches, but only events, whose times are exact. */
void time_window_show(query_t *query, const session_t *session, const span_t *read);

/* Gives each row of a finished answer the bounds of its window, if the request had one. */
void time_window_add_columns(query_t *query);

#endif
