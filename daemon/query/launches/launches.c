/* trackctl query: rows, merged by the keys of --by. */
#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "daemon/model/totals.h"
#include "daemon/query/launches/call_sums.h"
#include "daemon/query/launches/details.h"
#include "daemon/query/launches/group_keys.h"
#include "daemon/query/launches/idle.h"
#include "daemon/query/launches/requests.h"
#include "daemon/query/launches/throughput.h"
#include "daemon/query/select/filters.h"
#include "daemon/query/table/cells.h"
#include "daemon/query/table/groups.h"

typedef struct {
    totals_t totals;
    throughput_t work;
    details_t details;
    call_sums_t calls;
    bool has_no_share;
    bool has_own_work;          /* some of its launches are no trials */
    const double *all_ns;       /* what its share is of */
    number_t graph_row;         /* equal for a graph's row and those of its kernels */
    const details_t *graph;     /* of the graph that it is in, or NULL */
    const double *busy_percent; /* of its window, or NULL */
} sums_t;

typedef struct {
    bool by[KEYS];
    kinds_t kinds;
    groups_t groups;
    bool with_details;
    bool is_flat;
    bool is_nested;
    bool folds_trials; /* into one row, of the kind `trials` */
    groups_t graphs;   /* each holds its number */
    int64_t graph_count;
    bool names_graphs;
    groups_t graph_details; /* by the graph's name, whatever --kernel and --kind say */
    groups_t windows; /* each holds the time of all rows of the selected labels, whatever --kernel
                         says */
    bool shows_busy;
    bool is_only_by_time; /* and for a table, which then has rows for idle stretches */
    idle_t idle;
    walk_t *walk;
    buffer_t graph_notes; /* char *, each once */
    bool timing_was_off;
    bool timing_needs_asking;
    bool lacks_call_sites;
    bool has_rows;
    bool has_ranges;
    bool has_merged_grids;
    bool starts_before_since;
    uint64_t uncalibrated_samples;
} grouping_t;

static const identity_t TRIALS = {.kind = "trials", .kernel.name = "autotuning trials"};

static sums_t *sums_of(grouping_t *grouping, const identity_t *identity)
{
    identity_make_key(grouping->by, identity, &grouping->groups.key);
    sums_t *sums = groups_find(&grouping->groups);
    if (!sums) {
        identity_add_cells(grouping->by, identity, grouping->groups.answer);
        sums = groups_add(&grouping->groups);
    }
    return sums;
}

static number_t graph_row_of(grouping_t *grouping, identity_t identity)
{
    bool by[KEYS];
    memcpy(by, grouping->by, sizeof by);
    by[BY_KERNEL] = by[BY_VARIANT] = by[BY_GRID] = by[BY_BLOCK] = by[BY_SHAPE] = false;
    identity.kind = NULL;
    identity_make_key(by, &identity, &grouping->graphs.key);
    number_t *number = groups_find(&grouping->graphs);
    if (!number) {
        number = groups_add(&grouping->graphs);
        *number = KNOWN(++grouping->graph_count);
    }
    return *number;
}

static details_t *details_of_graph(grouping_t *grouping, const launch_row_t *row)
{
    groups_t *graphs = &grouping->graph_details;
    const char *name = definitions_graph(row->definitions, row->row->graph)->name;
    buffer_clear(&graphs->key);
    buffer_append_text(&graphs->key, name ? name : "");
    details_t *details = groups_find(graphs);
    details = details ? details : groups_add(graphs);
    if (row->kind->is_replay) {
        details_add_row(details, row, graphs->answer->arena);
    }
    return details;
}

static double *time_of_window(grouping_t *grouping, span_t window)
{
    groups_t *windows = &grouping->windows;
    buffer_clear(&windows->key);
    buffer_append(&windows->key, &window, sizeof window);
    double *ns = groups_find(windows);
    return ns ? ns : groups_add(windows);
}

static void group_calls(grouping_t *grouping, span_t window)
{
    walk_t *walk = grouping->walk;
    call_row_t row;
    for (size_t place = 0; call_rows_next(&walk->definitions, &place, &row);) {
        const launch_row_t *launched = &row.launched;
        if (kinds_have(grouping->kinds, launched->kind->name) &&
            label_is_selected(walk->session, launched->label) &&
            walk_wants(walk, launched->kernel)) {
            identity_t identity = identity_of(grouping->by, walk, launched);
            identity.window = window;
            sums_t *sums = sums_of(grouping, &identity);
            sums->has_no_share = true;
            sums->has_own_work |= !launched->label_facts->is_trial;
            totals_add_row(&sums->totals, launched);
            call_sums_add(&sums->calls, &row, &walk->query->arena);
            grouping->lacks_call_sites |= grouping->by[BY_CALLSITE] && !launched->row->call_site;
        }
    }
}

/* As in the summary, do_bench's flushes keep the GPU busy, though a table has no rows for them. */
static const double *add_busy_time(grouping_t *grouping, span_t window, const launch_row_t *row)
{
    if (!grouping->shows_busy) {
        return NULL;
    }
    identity_t identity = identity_of(grouping->by, grouping->walk, row);
    identity.window = window;
    return idle_add_row(&grouping->idle, grouping->by, identity, row, grouping->walk->process);
}

static void add_idle_rows(grouping_t *grouping)
{
    static const double NOT_BUSY = 0;
    buffer_t stretches = idle_stretches(&grouping->idle);
    FOR_EACH(span_t, stretch, &stretches) {
        sums_t *sums = sums_of(grouping, &(identity_t){.window = *stretch, .kind = "idle"});
        sums->has_no_share = true;
        sums->busy_percent = &NOT_BUSY;
    }
    buffer_free(&stretches);
}

static sums_t *add_to_group(grouping_t *grouping, span_t window, const launch_row_t *row,
                            calls_t *calls)
{
    walk_t *walk = grouping->walk;
    identity_t identity = identity_of(grouping->by, walk, row);
    identity.window = window;
    sums_t *sums = sums_of(grouping, &identity);
    bool keeps_all = !grouping->is_flat || (grouping->is_nested && row->kind->is_replay);
    (keeps_all ? totals_add_row : totals_add_row_flat)(&sums->totals, row);
    sums->has_own_work |= !row->label_facts->is_trial;
    details_add_row(&sums->details, row, &walk->query->arena);
    if (grouping->is_nested && row->row->graph) {
        sums->graph_row = graph_row_of(grouping, identity);
    }
    if (grouping->by[BY_LABEL]) {
        throughput_add_row(&sums->work, calls, walk, row);
    }
    grouping->lacks_call_sites |= grouping->by[BY_CALLSITE] && !row->row->call_site;
    grouping->has_rows = true;
    grouping->has_ranges |= row->label_facts->range != NULL;
    return sums;
}

/* `window` is all zeros but by time. */
static void group_rows(span_t window, void *context)
{
    grouping_t *grouping = context;
    walk_t *walk = grouping->walk;
    double *all_ns = time_of_window(grouping, window);
    const char *timing = walk->process->facts->timing;
    calls_t calls = {0};
    scan_t scan = walk_scan_rows(walk);
    launch_row_t row;
    while (launch_rows_next(&walk->definitions, &scan, &row)) {
        if (!label_is_selected(walk->session, row.label)) {
            continue;
        }
        bool is_flush = row.kind == &FLUSH_ROW_KIND;
        *all_ns += is_flush ? 0 : (double)row_time_ns(&row, TIME_DEVICE).value;
        const details_t *graph =
            grouping->names_graphs && row.row->graph ? details_of_graph(grouping, &row) : NULL;
        bool is_asked_for = walk->query->selection->kernels || walk->query->request->kinds;
        if ((walk->query->request->kinds && !kinds_have(grouping->kinds, row.kind->name)) ||
            !walk_wants(walk, row.kernel)) {
            continue;
        }
        const double *busy_percent = add_busy_time(grouping, window, &row);
        if (is_flush && grouping->is_flat && !is_asked_for) {
            continue;
        }
        grouping->timing_was_off |= timing && strcmp(timing, "off") == 0;
        grouping->timing_needs_asking |= row.device->timed_on_request;
        if (grouping->folds_trials && row.label_facts->is_trial) {
            sums_t *trials = sums_of(grouping, &TRIALS);
            trials->all_ns = all_ns;
            totals_add_row_flat(&trials->totals, &row);
            continue;
        }
        sums_t *sums = add_to_group(grouping, window, &row, &calls);
        sums->all_ns = all_ns;
        sums->graph = graph;
        sums->busy_percent = busy_percent;
        /* All of a window's launches have 100% of its device time. */
        sums->has_no_share = is_flush || (grouping->is_only_by_time && !is_asked_for);
    }
    calls_free(&calls);
    if (kinds_have_calls(grouping->kinds)) {
        group_calls(grouping, window);
    }
    grouping->has_merged_grids |= rows_in_force(&walk->definitions)->has_merged_grids;
}

static void group_process(walk_t *walk, void *context)
{
    grouping_t *grouping = context;
    const Track__Selection *selection = walk->query->selection;
    grouping->walk = walk;
    grouping->starts_before_since |=
        selection->has_since_unix_ns && !selection->window &&
        (int64_t)walk->session->stored->started_unix_ns < selection->since_unix_ns;
    if (grouping->by[BY_TIME]) {
        idle_add_process(&grouping->idle, walk);
        walk_windows(walk, group_rows, grouping);
    } else {
        group_rows((span_t){0}, grouping);
    }
}

static void keep_graph_note(grouping_t *grouping, const details_t *details, arena_t *arena)
{
    enum { NOTES_MAX = 4 };
    bool is_serious;
    const char *note = details_graph_note(details, &is_serious, arena);
    FOR_EACH(const char *, kept, &grouping->graph_notes) {
        is_serious = is_serious && strcmp(*kept, note) != 0;
    }
    if (is_serious && BUFFER_COUNT(&grouping->graph_notes, char *) < NOTES_MAX) {
        BUFFER_PUSH(&grouping->graph_notes, const char *, note);
    }
}

static void add_sum_cells(void *state, answer_t *answer, void *context)
{
    sums_t *sums = state;
    grouping_t *grouping = context;
    totals_add_cells(&sums->totals, answer);
    if (grouping->by[BY_LABEL]) {
        throughput_add_cells(&sums->work, details_gemm_tflops(&sums->details),
                             kinds_have_calls(grouping->kinds) ? &sums->calls : NULL, answer);
    }
    if (grouping->with_details) {
        totals_add_bucket_cells(&sums->totals, answer);
    }
    if (!grouping->by[BY_LABEL]) {
        answer_real(answer, "tflops", details_gemm_tflops(&sums->details));
    }
    totals_add_estimate_cells(&sums->totals, answer);
    const time_sum_t *times = sums->totals.times;
    double own_ns = times[TIME_DEVICE].total_ns + times[TIME_IN_GRAPH].total_ns;
    answer_percent(answer, "share_percent",
                   own_ns >= 1 && !sums->has_no_share ? 100 * own_ns / *sums->all_ns : NAN);
    keep_graph_note(grouping, &sums->details, answer->arena);
    details_add_cells(&sums->details, answer);
    if (grouping->by[BY_LABEL]) {
        throughput_add_result_cells(&sums->work, answer);
    }
    if (kinds_have_calls(grouping->kinds)) {
        call_sums_add_cells(&sums->calls, grouping->by[BY_LABEL], answer);
    }
    if (grouping->is_nested) {
        answer_ordinal(answer, "graph_row", sums->graph_row);
    }
    if (grouping->shows_busy) {
        answer_percent(answer, "busy_percent", sums->busy_percent ? *sums->busy_percent : NAN);
    }
    if (grouping->names_graphs) {
        const details_t *graph = sums->graph ? sums->graph : &(details_t){0};
        answer_text(answer, "its_graph_main_kernel", graph->main_kernel);
        answer_integer(answer, "its_graph_kernels", graph->graph_kernels);
    }
    if (grouping->with_details) {
        answer_flag(answer, "autotune", KNOWN(!sums->has_own_work));
    }
    grouping->uncalibrated_samples += sums->totals.uncalibrated_samples;
    totals_free(&sums->totals);
}

static void add_notes(const grouping_t *grouping, query_t *query)
{
    if (grouping->timing_was_off) {
        answer_note(&query->answer, "timing was off, so launches have no device times");
    } else if (grouping->timing_needs_asking) {
        answer_note(
            &query->answer,
            "launches on some of these devices are timed only with run --timing sampled or all");
    }
    if (grouping->starts_before_since) {
        answer_note(&query->answer,
                    "--since selects whole sessions, so earlier launches are here too; for only "
                    "those since then, use --last 5m or --window FROM..TO");
    }
    if (grouping->has_merged_grids &&
        (grouping->by[BY_GRID] || grouping->by[BY_BLOCK] || grouping->by[BY_SHAPE])) {
        answer_note(&query->answer,
                    arena_printf(&query->arena,
                                 "in a window, only a process's first %d rows keep their grids and "
                                 "shapes; later ones share a row for each kernel and label",
                                 OWN_SERIES_MAX));
    }
    if (grouping->lacks_call_sites && query->request->n_by > 0) {
        answer_note(&query->answer, "launches have call sites only with run --capture callsites");
    }
    if (grouping->by[BY_RANGE] && grouping->has_rows && !grouping->has_ranges) {
        answer_note(&query->answer, "no launch is in a range; they are recorded only with run "
                                    "--capture ranges");
    }
    FOR_EACH(const char *, note, &grouping->graph_notes) {
        answer_note(&query->answer, arena_printf(&query->arena, "a graph: %s", *note));
    }
    if (grouping->uncalibrated_samples > 0) {
        answer_note(&query->answer, arena_printf(&query->arena,
                                                 "timing samples left out because their device's "
                                                 "calibration did not finish: %" PRIu64,
                                                 grouping->uncalibrated_samples));
    }
}

bool answer_launches(query_t *query)
{
    grouping_t grouping = {.groups = {.answer = &query->answer, .state_size = sizeof(sums_t)}};
    bool *by = grouping.by;
    by[BY_LABEL] = by[BY_VARIANT] = by[BY_GRID] = query->request->n_by == 0;
    if (!groups_parse_keys(query->request, KEY_NAMES, by, &query->failure) ||
        !kinds_parse(query->request->kinds, &grouping.kinds, &query->failure)) {
        return false;
    }
    bool has_only_calls = kinds_have_calls(grouping.kinds) && !kinds_have(grouping.kinds, "kernel");
    by[BY_CALLSITE] |= has_only_calls && query->request->n_by == 0;
    by[BY_KERNEL] |= by[BY_VARIANT];
    bool is_table = query->request->layout == TRACK__REQUEST__LAYOUT__TABLE;
    if (is_table && query->request->n_by == 0) {
        by[BY_SHAPE] = by[BY_GRAPH] = true;
        grouping.folds_trials = !query->request->details;
    }
    /* In the default table, it asks only for the trials' rows. */
    grouping.with_details = query->request->details && (!is_table || query->request->n_by > 0);
    grouping.is_flat = is_table || query->request->layout == TRACK__REQUEST__LAYOUT__FLAT;
    by[BY_SHAPE] |= grouping.is_flat && !is_table && by[BY_GRID];
    grouping.is_nested = is_table && by[BY_GRAPH] && by[BY_KERNEL];
    grouping.graphs = (groups_t){.answer = &query->answer, .state_size = sizeof(number_t)};
    grouping.names_graphs = is_table && by[BY_GRAPH];
    grouping.graph_details = (groups_t){.answer = &query->answer, .state_size = sizeof(details_t)};
    grouping.windows = (groups_t){.answer = &query->answer, .state_size = sizeof(double)};
    grouping.shows_busy = is_table && by[BY_TIME];
    grouping.is_only_by_time = grouping.shows_busy && query->request->n_by == 1;
    grouping.idle = idle_begin(&query->answer);
    query->keeps_sessions_apart = by[BY_SESSION];
    query->has_window_columns = by[BY_TIME];
    identity_add_cells(by, &(identity_t){0}, &query->answer);
    add_sum_cells(&(sums_t){.all_ns = &(double){0}}, &query->answer, &grouping);
    answer_end_columns(&query->answer);
    bool walked = walk_processes(query, "launches", group_process, &grouping);
    if (grouping.is_only_by_time && !kinds_have_calls(grouping.kinds)) {
        add_idle_rows(&grouping);
    }
    idle_free(&grouping.idle);
    groups_finish(&grouping.groups, add_sum_cells, &grouping);
    groups_free(&grouping.graphs);
    groups_free(&grouping.graph_details);
    groups_free(&grouping.windows);
    add_notes(&grouping, query);
    buffer_free(&grouping.graph_notes);
    return walked && answer_sort(&query->answer, "launches", &query->failure) &&
           answer_sort(&query->answer, "device_total_ns", &query->failure) &&
           (!has_only_calls || !kinds_have(grouping.kinds, "sync") ||
            answer_sort(&query->answer, "host_total_ns", &query->failure)) &&
           /* A table is cut short, and should keep the newest. */
           (!by[BY_TIME] ||
            answer_sort(&query->answer, is_table ? "-window_start" : "+window_start",
                        &query->failure));
}
