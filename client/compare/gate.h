/* compare --fail-above: whether a comparison passes. */
#ifndef TRACK_CLIENT_COMPARE_GATE_H
#define TRACK_CLIENT_COMPARE_GATE_H

#include "client/output/table.h"

/* Returns the exit status, and appends the reason as one line of our own words. */
int gate_judge(const table_t *changes, const char *metric, double most_percent, buffer_t *reason);

#endif
