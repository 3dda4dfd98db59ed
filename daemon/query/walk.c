#include "daemon/query/walk.h"

#include <string.h>

bool walk_wants(walk_t *walk, const kernel_t *kernel)
{
    bool wanted = kernel_is_selected(kernel, walk->query->selection);
    walk->found_kernel |= wanted;
    if (!walk->found_kernel) {
        nearest_consider(&walk->other_kernels, kernel->name);
    }
    return wanted;
}

bool walk_processes(query_t *query, const char *things, visit_t *visit, void *context)
{
    const Track__Selection *selection = query->selection;
    selected_t selected;
    if (!select_sessions(query, DEFAULT_LATEST, &selected)) {
        return false;
    }
    walk_t walk = {.query = query, .other_kernels.wanted = selection->kernels};
    for (size_t i = 0; i < selected.count; i++) {
        const session_t *session = walk.session = &selected.sessions[i];
        session_show(query, session);
        for (size_t j = 0; j < session->process_count; j++) {
            if (process_is_selected(&session->processes[j], selection)) {
                walk.process = &session->processes[j];
                definitions_open(&walk.definitions, query, walk.process);
                visit(&walk, context);
                definitions_close(&walk.definitions);
            }
        }
    }
    const char *where = selected.count == 1 ? arena_printf(&query->arena, "session %s",
                                                           selected.sessions[0].stored->id)
                                            : "these sessions";
    if (selection->has_rank && !walk.process) {
        return FAIL(&query->failure,
                    "no process of %s has rank %u; trackctl query --by rank lists the ranks", where,
                    selection->rank);
    }
    if (selection->kernels && !walk.found_kernel) {
        return FAIL(&query->failure, "no %s of %s match --kernel '%.200s'; %s%s", things, where,
                    selection->kernels,
                    walk.other_kernels.count
                        ? "a glob must cover the whole name, and the nearest are "
                        : "it has none at all",
                    nearest_list(&walk.other_kernels, &query->arena));
    }
    return true;
}

scan_t walk_scan_rows(const walk_t *walk)
{
    return scan_process(walk->session->number, FACT_ROW, walk->process->number);
}

bool walk_next_of_any_row(walk_t *walk, scan_t *scan, launch_row_t *row)
{
    static const Track__Row UNDEFINED = TRACK__ROW__INIT;
    definitions_t *definitions = &walk->definitions;
    do {
        row->stored = store_read_next(walk->query->transaction, scan, &definitions->arena);
    } while (row->stored && row->stored->launches == 0);
    if (!row->stored) {
        return false;
    }
    row->row = row->stored->row ? row->stored->row : &UNDEFINED;
    row->is_replay = row->row->kind == TRACK__ROW__KIND__GRAPH_REPLAY;
    row->label = definitions_label(definitions, row->row->label);
    row->kernel = row->is_replay ? definitions_graph(definitions, row->row->graph)
                                 : definitions_function(definitions, row->row->function);
    row->device = definitions_device(definitions, row->row->device);
    return true;
}

bool walk_next_row(walk_t *walk, scan_t *scan, launch_row_t *row)
{
    while (walk_next_of_any_row(walk, scan, row)) {
        if (label_is_selected(walk->session, row->label) && walk_wants(walk, row->kernel)) {
            return true;
        }
    }
    return false;
}

bool walk_is_trial(const walk_t *walk, const launch_row_t *row)
{
    static const char SEGMENT[] = "/autotune";
    const char *found = strstr(row->label + strlen(walk->process->label), SEGMENT);
    while (found && found[strlen(SEGMENT)] && found[strlen(SEGMENT)] != '/') {
        found = strstr(found + 1, SEGMENT);
    }
    return found != NULL;
}
