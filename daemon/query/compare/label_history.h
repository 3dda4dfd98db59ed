/* A label's device time in each session of a history, at equal counts of entries and of calls. */
#ifndef TRACK_DAEMON_QUERY_COMPARE_LABEL_HISTORY_H
#define TRACK_DAEMON_QUERY_COMPARE_LABEL_HISTORY_H

#include "daemon/query/compare/sides.h"

/* Makes each label's readings stand for one entry, with the latest session's count of calls;
 * and the total's for that session's counts of both, as compare has it. */
void label_history_scale(comparison_t *history);

#endif
