/* Visits each selected process, and applies --rank and --kernel in one way for every command. */
#ifndef TRACK_DAEMON_QUERY_SELECT_VISIT_H
#define TRACK_DAEMON_QUERY_SELECT_VISIT_H

#include "daemon/model/definitions.h"
#include "daemon/query/select/selection.h"
#include "daemon/query/select/suggest.h"

typedef struct {
    query_t *query;
    const session_t *session;
    const process_t *process;
    definitions_t definitions;
    nearest_t other_kernels;
    bool found_kernel;
    uint64_t position; /* where in this process the page begins; 0 is its start */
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

/* A stored row, with what its numbers stand for. It lasts as long as the walk's definitions. */
typedef struct {
    const Track__StoredRow *stored;
    const Track__Row *row;
    const char *label;
    const kernel_t *kernel; /* for a replay, the graph */
    const device_t *device;
    bool is_replay;
} launch_row_t;

scan_t walk_scan_rows(const walk_t *walk);

/* Says what the numbers in `row->stored` stand for. */
void walk_resolve_row(walk_t *walk, launch_row_t *row);

/* The process's next row that has launches: any, or one that is selected. False at the end. */
bool walk_next_of_any_row(walk_t *walk, scan_t *scan, launch_row_t *row);
bool walk_next_row(walk_t *walk, scan_t *scan, launch_row_t *row);

/* Whether an autotuner launched it. */
bool walk_is_trial(const walk_t *walk, const launch_row_t *row);

#endif
