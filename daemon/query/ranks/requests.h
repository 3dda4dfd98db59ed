/* The requests for the ranks of a job. */
#ifndef TRACK_DAEMON_QUERY_RANKS_REQUESTS_H
#define TRACK_DAEMON_QUERY_RANKS_REQUESTS_H

#include "daemon/query/select/context.h"

/* It fills the answer, or sets the failure and returns false. */
bool answer_ranks(query_t *query);

#endif
