/* Each label's device time and entries, session by session. */
#include <math.h>

#include "daemon/query/compare/sides.h"
#include "daemon/query/select/filters.h"
#include "daemon/store/counts/label_entries.h"
#include "proto/problems.h"

static const double Z_OF_95_PERCENT = 1.96;

struct entries {
    label_entries_t labels;
    bool *is_counted;
    bool are_unknown;
};

entries_t *labels_count_entries(walk_t *walk)
{
    arena_t *arena = &walk->definitions.arena;
    entries_t *entries = ARENA_ARRAY(arena, entries_t, 1);
    entries->labels = label_entries_read(walk->query->reader.transaction, walk->session->number,
                                         walk->process->number, arena);
    /* Threads' own labels are not among the changes. */
    scan_t scan = scan_process(walk->session->number, FACT_SPAN_TOTAL, walk->process->number);
    for (const Track__SpanTotal *total;
         (total = store_read_next(walk->query->reader.transaction, &scan, arena));) {
        if (total->label < entries->labels.count) {
            entries->labels.entries[total->label] = total->entries;
        }
    }
    entries->is_counted = ARENA_ARRAY(arena, bool, entries->labels.count);
    /* A window's are not kept, and the shim drops changes that come faster than it sends them. */
    const Track__StoredProgress *progress = walk->process->progress;
    entries->are_unknown = walk->query->selection->window != NULL;
    for (size_t i = 0; i < progress->n_problems; i++) {
        entries->are_unknown |=
            strcmp(progress->problems[i]->kind, problem_name(PROBLEM_LABEL_SPANS_DROPPED)) == 0;
    }
    return entries;
}

static void close_session(comparison_t *comparison, label_t *label)
{
    label_side_t *side = &label->sides[comparison->side];
    const time_sum_t *time = &label->totals.times[TIME_DEVICE];
    if (time_total_ns(time).known) {
        reading_t reading = {
            .value = time->total_ns,
            .error = hypot((double)time_error_ns(time).value / Z_OF_95_PERCENT,
                           label->overhead_error_ns),
            .own_ns = (float)time->total_ns,
            .flushes = (float)label->flushes,
            .entries = (float)(side->entries - label->entries_before),
            .outer_entries = (float)(side->outer_entries - label->outer_entries_before),
            .session = label->session,
            .next = side->readings,
        };
        side->readings = arena_copy(&comparison->query->arena, &reading, sizeof reading);
        comparison->readings++;
    }
    side->sessions += label->session != NULL;
    side->samples += time->sketch.samples + label->totals.times[TIME_IN_GRAPH].sketch.samples;
    side->waiting_ns += label->totals.times[TIME_WAITING].total_ns;
    side->flushes += label->flushes;
    totals_free(&label->totals);
    label->flushes = 0;
    label->totals = (totals_t){0};
    label->overhead_error_ns = 0;
    label->session = NULL;
    label->entries_before = side->entries;
    label->outer_entries_before = side->outer_entries;
}

static void add_row(comparison_t *comparison, label_t *label, const walk_t *walk,
                    const launch_row_t *row)
{
    if (label->session != walk->session) {
        close_session(comparison, label);
        label->session = walk->session;
    }
    /* A choice of kernels leaves out the graphs that have their time. */
    bool is_flat = walk->query->selection->kernels != NULL;
    (is_flat ? totals_add_row_flat : totals_add_row)(&label->totals, row);
    if (!estimate_of_row(row)->is_known && (is_flat || !row->kind->is_in_graph)) {
        label->sides[comparison->side].untimed_launches += row->stored->launches;
    }
    if (row_time_ns(row, TIME_DEVICE).known) {
        label->overhead_error_ns +=
            (double)row->stored->launches * row->device->calibration.deviation_ns;
    }
}

static void add_entries(label_side_t *side, walk_t *walk, entries_t *entries, uint32_t number)
{
    if (number >= entries->labels.count || entries->is_counted[number]) {
        return;
    }
    entries->is_counted[number] = true;
    side->entries += entries->labels.entries[number];
    for (uint32_t parent;
         (parent = entries->labels.parents[number]) &&
         label_is_selected(walk->session, definitions_label(&walk->definitions, parent));) {
        number = parent;
    }
    side->outer_entries += entries->labels.entries[number];
}

label_t *labels_add_row(comparison_t *comparison, walk_t *walk, entries_t *entries,
                        const launch_row_t *row)
{
    const char *path = label_below_reference(walk->session, walk->process, row->label);
    label_t *label;
    HASH_FIND_STR(comparison->labels, path, label);
    if (!label) {
        label = ARENA_ARRAY(&comparison->query->arena, label_t, 1);
        label->path = arena_text(&comparison->query->arena, path);
        HASH_ADD_KEYPTR(hh, comparison->labels, label->path, strlen(path), label);
    }
    label->is_point |= row->label_facts->is_point;
    label->lacks_entries |= entries->are_unknown;
    add_row(comparison, label, walk, row);
    add_entries(&label->sides[comparison->side], walk, entries, row->label_facts->unranged);
    add_row(comparison, &comparison->total, walk, row);
    return label;
}

/* From all the rows, since --kernel does not change how a loop ran. */
void labels_count_flushes(comparison_t *comparison, walk_t *walk)
{
    scan_t scan = walk_scan_rows(walk);
    launch_row_t row;
    while (launch_rows_next(&walk->definitions, &scan, &row)) {
        if (row.kind == &FLUSH_ROW_KIND && !row.label_facts->is_trial &&
            label_is_selected(walk->session, row.label)) {
            const char *path = label_below_reference(walk->session, walk->process, row.label);
            label_t *label;
            HASH_FIND_STR(comparison->labels, path, label);
            if (label && label->session == walk->session) {
                label->flushes += row.stored->launches;
            }
        }
    }
}

void labels_close_sessions(comparison_t *comparison)
{
    for (label_t *label = comparison->labels; label; label = label->hh.next) {
        close_session(comparison, label);
    }
    close_session(comparison, &comparison->total);
}
