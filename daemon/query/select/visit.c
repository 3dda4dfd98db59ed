#include "daemon/query/select/visit.h"

#include "daemon/query/select/filters.h"
#include "daemon/query/select/session_notes.h"

#include <string.h>

bool walk_wants(walk_t *walk, const kernel_t *kernel)
{
    bool wanted = kernel_matches(kernel, walk->query->selection->kernels);
    walk->found_kernel |= wanted;
    if (!walk->found_kernel) {
        suggest_consider(&walk->other_kernels, kernel->name);
    }
    return wanted;
}

static void visit_process(walk_t *walk, const process_t *process, visit_t *visit, void *context)
{
    if (process_is_selected(process, walk->query->selection)) {
        walk->process = process;
        walk->has_rows_in_span = false;
        definitions_open(&walk->definitions, &walk->query->reader, process);
        visit(walk, context);
        definitions_close(&walk->definitions);
    }
}

static walk_t walk_over(query_t *query, const selected_t *selected)
{
    axis_t axis = time_window_axis(selected);
    span_t span = time_window_span(query, axis);
    return (walk_t){.query = query, .axis = axis, .span = span, .reach = span};
}

bool walk_processes(query_t *query, const char *things, visit_t *visit, void *context)
{
    const Track__Selection *selection = query->selection;
    selected_t selected;
    if (!select_sessions(query, DEFAULT_LATEST, &selected)) {
        return false;
    }
    walk_t walk = walk_over(query, &selected);
    walk.other_kernels.wanted = selection->kernels;
    for (size_t i = 0; i < selected.count; i++) {
        const session_t *session = walk.session = &selected.sessions[i];
        session_show(query, session);
        if (query->keeps_sessions_apart) {
            walk.axis = time_window_axis(&(selected_t){&selected.sessions[i], 1});
            walk.span = time_window_span(query, walk.axis);
        }
        walk.reach = walk.span;
        walk.has_read_rows = false;
        for (size_t j = 0; j < session->process_count; j++) {
            visit_process(&walk, &session->processes[j], visit, context);
        }
        time_window_show(query, session, walk.has_read_rows ? &walk.reach : NULL);
    }
    const char *where = selected.count == 1 ? arena_printf(&query->arena, "session %s",
                                                           selected.sessions[0].stored->id)
                                            : "these sessions";
    if (selection->has_rank && !walk.process) {
        return FAIL(&query->failure,
                    "no process of %s has rank %u; trackctl query --by rank lists the ranks", where,
                    selection->rank);
    }
    if (selection->kernels && !walk.found_kernel && !query->request->page && !selection->window) {
        return FAIL(&query->failure, "no %s of %s match --kernel '%.200s'; %s%s", things, where,
                    selection->kernels,
                    walk.other_kernels.count
                        ? "a glob must cover the whole name, and the nearest are "
                        : "it has none at all",
                    suggest_list(&walk.other_kernels, &query->arena));
    }
    if (selection->kernels && !walk.found_kernel && !query->request->page &&
        walk.other_kernels.count) {
        answer_note(&query->answer,
                    arena_printf(&query->arena,
                                 "no %s in that window match --kernel; the nearest are %s", things,
                                 suggest_list(&walk.other_kernels, &query->arena)));
    }
    return true;
}

bool walk_page(query_t *query, visit_t *visit, void *context)
{
    static const Track__Page START = TRACK__PAGE__INIT;
    const Track__Page *page = query->request->page ? query->request->page : &START;
    selected_t selected;
    if (!select_sessions(query, DEFAULT_LATEST, &selected)) {
        return false;
    }
    walk_t walk = walk_over(query, &selected);
    walk.found_kernel = true;
    for (size_t i = 0; i < selected.count; i++) {
        walk.processes_loaded += selected.sessions[i].process_count;
    }
    bool begun = !page->has_session;
    for (size_t i = 0; i < selected.count; i++) {
        const session_t *session = walk.session = &selected.sessions[i];
        for (size_t j = 0; j < session->process_count && !query->answer.next; j++) {
            const process_t *process = &session->processes[j];
            bool is_first = session->number == page->session && process->number == page->process;
            begun |= is_first;
            walk.position = is_first ? page->position : 0;
            if (page->ends_with_process ? is_first : begun) {
                visit_process(&walk, process, visit, context);
            }
        }
    }
    return begun || FAIL(&query->failure, "a session was removed while it was read; try again");
}

bool walk_page_ends_at(walk_t *walk, uint64_t position)
{
    query_t *query = walk->query;
    if (!query->request->page || !answer_page_is_full(&query->answer, walk->processes_loaded)) {
        return false;
    }
    Track__Page *next = arena_message(&query->arena, &query->request->page->base);
    SET_FIELD(next, session, walk->session->number);
    SET_FIELD(next, process, walk->process->number);
    SET_FIELD(next, position, position);
    query->answer.next = next;
    return true;
}

scan_t walk_scan(const walk_t *walk, fact_kind_t kind)
{
    scan_t scan = scan_process(walk->session->number, kind, walk->process->number);
    scan.key.number = walk->position;
    return scan;
}

scan_t walk_scan_rows(walk_t *walk)
{
    if (walk->query->selection->window && !walk->has_rows_in_span) {
        walk->has_rows_in_span = walk->has_read_rows = true;
        walk->reach =
            spans_join(walk->reach, rows_set_span(&walk->definitions, walk->axis, walk->span));
    }
    return walk_scan(walk, FACT_ROW);
}

void walk_windows(walk_t *walk, window_visit_t *visit, void *context)
{
    walk->has_rows_in_span = walk->has_read_rows = true;
    rows_visit_windows(&walk->definitions, walk->axis, walk->span, visit, context);
}

bool walk_next_row(walk_t *walk, scan_t *scan, launch_row_t *row)
{
    while (launch_rows_next(&walk->definitions, scan, row)) {
        if (label_is_selected(walk->session, row->label) && walk_wants(walk, row->kernel)) {
            return true;
        }
    }
    return false;
}
