/* A comparison for people: one table for each metric and scope. */
#ifndef TRACK_CLIENT_COMPARE_TABLES_H
#define TRACK_CLIENT_COMPARE_TABLES_H

#include "client/output/table.h"

/* A `limit` of 0 shows every row, also those that did not change. */
void print_comparison(const table_t *changes, bool as_markdown, size_t limit);

#endif
