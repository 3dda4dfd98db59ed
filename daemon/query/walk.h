/* Visits each selected process, and applies --rank and --kernel in one way for every command. */
#ifndef TRACK_DAEMON_QUERY_WALK_H
#define TRACK_DAEMON_QUERY_WALK_H

#include "daemon/query/definitions.h"
#include "daemon/query/nearest.h"
#include "daemon/query/selection.h"

typedef struct {
    query_t *query;
    const session_t *session;
    const process_t *process;
    definitions_t definitions;
    nearest_t other_kernels;
    bool found_kernel;
} walk_t;

typedef void visit_t(walk_t *walk, void *context);

/* Selects sessions, shows them in the answer, and visits their processes. Fails if the selection,
 * --rank or --kernel matches nothing. `things` names what the command lists. */
bool walk_processes(query_t *query, const char *things, visit_t *visit, void *context);

/* Whether a visitor should take a row or a compile of this kernel. */
bool walk_wants(walk_t *walk, const kernel_t *kernel);

#endif
