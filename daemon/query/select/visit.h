/* Visits each selected process, and applies --rank and --kernel in one way for every command. */
#ifndef TRACK_DAEMON_QUERY_SELECT_VISIT_H
#define TRACK_DAEMON_QUERY_SELECT_VISIT_H

#include "daemon/model/launch_rows.h"
#include "daemon/query/select/selection.h"
#include "daemon/query/select/suggest.h"
#include "daemon/query/select/time_window.h"

typedef struct {
    query_t *query;
    const session_t *session;
    const process_t *process;
    definitions_t definitions;
    suggestions_t other_kernels;
    bool found_kernel;
    uint64_t position;       /* where in this process the page begins; 0 is its start */
    size_t processes_loaded; /* for this page */
    axis_t axis;
    span_t span;  /* the request's window */
    span_t reach; /* of the session's rows that were read */
    bool has_read_rows;
    bool has_rows_in_span; /* of this process */
} walk_t;

typedef void visit_t(walk_t *walk, void *context);

/* Selects sessions, shows them in the answer, and visits their processes. Fails if the selection,
 * --rank or --kernel matches nothing; but an export, which has a page, needs only some of its
 * requests to match --kernel. `things` names what the command lists. */
bool walk_processes(query_t *query, const char *things, visit_t *visit, void *context);

/* The same from the request's page on, until a visitor ends the page. It shows no sessions, and a
 * selection may match nothing. Without a page, it visits all. */
bool walk_page(query_t *query, visit_t *visit, void *context);

/* Whether the page is full. The visitor must then return, and gets `position` back for the next. */
bool walk_page_ends_at(walk_t *walk, uint64_t position);

/* A scan of the process's records of that kind, from the one whose number is the position. */
scan_t walk_scan(const walk_t *walk, fact_kind_t kind);

/* Whether a visitor should take a row or a compile of this kernel. */
bool walk_wants(walk_t *walk, const kernel_t *kernel);

/* Over the rows as they were within the request's window, if it has one. */
scan_t walk_scan_rows(walk_t *walk);

/* Calls `visit` for each window of the process, in which walk_scan_rows gives that window's rows.
 */
void walk_windows(walk_t *walk, window_visit_t *visit, void *context);

/* As launch_rows_next, for the rows that are selected. */
bool walk_next_row(walk_t *walk, scan_t *scan, launch_row_t *row);

#endif
