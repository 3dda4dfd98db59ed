/* The table of launches, for `query` and for the summary of `run`. */
#ifndef TRACK_CLIENT_OUTPUT_VIEWS_QUERY_VIEW_H
#define TRACK_CLIENT_OUTPUT_VIEWS_QUERY_VIEW_H

#include "client/output/output.h"

/* Takes an answer in the TABLE layout, lists a graph's kernels under it, and ends with a line for
 * the autotuners' trials. */
void print_query_table(FILE *out, const table_t *table);

/* Moves the kernels that are listed under graphs behind all other rows. */
void put_host_launches_first(table_t *table);

/* A line that says how many launches were the host's, if some were inside graphs. */
void print_host_launches(FILE *out, const table_t *table);

/* A graph is named by what it holds. */
render_t render_kernel_or_graph;

/* With a ~ if it rests on other rows' samples. */
render_t render_total;

#endif
