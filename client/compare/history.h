/* The answer to trend, for people. */
#ifndef TRACK_CLIENT_COMPARE_HISTORY_H
#define TRACK_CLIENT_COMPARE_HISTORY_H

#include "client/output/table.h"

/* At most `limit` steps; all, if it is 0. */
void print_history(const table_t *answer, size_t limit);

#endif
