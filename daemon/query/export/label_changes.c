/* Each change of a process's label, in order. One that is not selected is unknown. A position is
 * a batch's number. */
#include "daemon/query/export/requests.h"
#include "daemon/query/select/filters.h"
#include "daemon/query/select/visit.h"

static void add_cells(const char *process, int64_t at_unix_ns, const char *label, answer_t *answer)
{
    answer_text(answer, "process", process);
    answer_time(answer, "at", KNOWN(at_unix_ns));
    answer_text(answer, "label", label);
}

/* One outside the selected time moves to that edge, so the label in force there is known. */
static void add_change(walk_t *walk, const char *process, uint32_t number, uint64_t at_ns)
{
    moments_selected_t moments = selected_moments(walk->query->selection);
    const char *label = definitions_label(&walk->definitions, number);
    bool is_shown = label_is_selected(walk->session, label);
    int64_t at = process_unix_ns(walk->process, at_ns);
    at = at < moments.from_unix_ns ? moments.from_unix_ns
         : at > moments.to_unix_ns ? moments.to_unix_ns
                                   : at;
    add_cells(process, at, is_shown ? label : NULL, &walk->query->answer);
    answer_end_row(&walk->query->answer);
}

static void list_changes(walk_t *walk, void *unused)
{
    (void)unused;
    arena_t *arena = &walk->definitions.arena;
    const char *process = process_id_text(walk->process, arena);
    const Track__Process *facts = walk->process->facts;
    if (walk->position == 0) {
        fact_key_t key = {walk->session->number, FACT_PAST_LABELS, walk->process->number, 0};
        const Track__StoredPastLabels *past =
            store_read(walk->query->reader.transaction, key, arena);
        add_change(walk, process, past ? past->label : facts->first_label,
                   past ? past->until_ns : facts->clock->monotonic_ns);
    }
    scan_t scan = walk_scan(walk, FACT_LABEL_CHANGES);
    const Track__LabelChanges *changes;
    while ((changes = store_read_next(walk->query->reader.transaction, &scan, arena)) &&
           !walk_page_ends_at(walk, scan.key.number)) {
        for (size_t i = 0; i < changes->n_labels && i < changes->n_at_ns; i++) {
            add_change(walk, process, changes->labels[i], changes->at_ns[i]);
        }
    }
}

bool answer_label_changes(query_t *query)
{
    add_cells(NULL, 0, NULL, &query->answer);
    answer_end_columns(&query->answer);
    return walk_page(query, list_changes, NULL);
}
