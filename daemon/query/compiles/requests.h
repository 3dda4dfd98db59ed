/* The requests for compiles and autotuning. */
#ifndef TRACK_DAEMON_QUERY_COMPILES_REQUESTS_H
#define TRACK_DAEMON_QUERY_COMPILES_REQUESTS_H

#include "daemon/query/select/context.h"

/* Each fills the answer, or sets the failure and returns false. */
bool answer_compiles(query_t *query);
bool answer_compile_totals(query_t *query);
bool answer_why(query_t *query);
bool answer_autotune(query_t *query);
bool answer_show(query_t *query);
bool answer_launcher_calls(query_t *query);

#endif
