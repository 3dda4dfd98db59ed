/* The requests for comparisons. */
#ifndef TRACK_DAEMON_QUERY_COMPARE_REQUESTS_H
#define TRACK_DAEMON_QUERY_COMPARE_REQUESTS_H

#include "daemon/query/select/context.h"

/* Each fills the answer, or sets the failure and returns false. */
bool answer_compare(query_t *query);
bool answer_trend(query_t *query);

#endif
