/* trackctl query: rows, merged by the keys of --by. */
#include <inttypes.h>
#include <string.h>

#include "daemon/query/groups.h"
#include "daemon/query/json.h"
#include "daemon/query/totals.h"
#include "daemon/query/work.h"

typedef enum {
    BY_SESSION,
    BY_LABEL,
    BY_HOST,
    BY_RANK,
    BY_DEVICE,
    BY_GRAPH,
    BY_KERNEL,
    BY_VARIANT,
    BY_GRID,
    BY_BLOCK,
    BY_CALLSITE,
    KEYS
} key_index_t;

static const char *const KEY_NAMES[KEYS + 1] = {
    "session", "label",   "host", "rank",  "device",   "graph",
    "kernel",  "variant", "grid", "block", "callsite",
};

/* What a row is, in every key. A member that is NULL is unknown. */
typedef struct {
    const char *session;
    uint64_t session_number; /* two users may have the same id */
    const char *label;
    const char *host;
    number_t rank;
    device_t device;
    const char *graph;
    kernel_t kernel;
    const char *grid;
    const char *block;
    const char *params;
    call_site_t site;
    bool is_replay;
} identity_t;

typedef struct {
    totals_t totals;
    work_t work;
} sums_t;

typedef struct {
    bool by[KEYS];
    groups_t groups;
    bool timing_was_off;
    bool timing_needs_asking;
    bool lacks_call_sites;
    uint64_t uncalibrated_samples;
} grouping_t;

static identity_t identify(const bool by[KEYS], walk_t *walk, const launch_row_t *launched)
{
    definitions_t *definitions = &walk->definitions;
    const Track__Row *row = launched->row;
    return (identity_t){
        .session = walk->session->stored->id,
        .session_number = walk->session->number,
        .label = launched->label,
        .host = walk->process->facts->host,
        .rank = walk->process->rank,
        .device = *launched->device,
        .graph = by[BY_GRAPH] ? definitions_graph(definitions, row->graph)->name : NULL,
        .kernel = *launched->kernel,
        .grid = json_of_dimensions(row->grid, row->n_grid, &definitions->arena),
        .block =
            by[BY_BLOCK] ? json_of_dimensions(row->block, row->n_block, &definitions->arena) : NULL,
        .params = definitions_label_facts(definitions, row->label)->params,
        .site = by[BY_CALLSITE] ? *definitions_call_site(definitions, row->call_site)
                                : (call_site_t){0},
        .is_replay = launched->is_replay,
    };
}

static void append_key_text(buffer_t *key, bool wanted, const char *text)
{
    BUFFER_PUSH(key, bool, wanted &&text);
    if (wanted && text) {
        buffer_append(key, text, strlen(text) + 1);
    }
}

static void build_key(grouping_t *grouping, const identity_t *identity)
{
    const bool *by = grouping->by;
    buffer_t *key = &grouping->groups.key;
    const kernel_t *kernel = &identity->kernel;
    int64_t numbers[] = {
        identity->is_replay,
        by[BY_SESSION] ? (int64_t)identity->session_number : 0,
        by[BY_RANK] && identity->rank.known ? identity->rank.value : -1,
        by[BY_DEVICE] && identity->device.ordinal.known ? identity->device.ordinal.value : -1,
    };
    buffer_clear(key);
    buffer_append(key, numbers, sizeof numbers);
    append_key_text(key, by[BY_LABEL], identity->label);
    append_key_text(key, by[BY_HOST], identity->host);
    append_key_text(key, by[BY_DEVICE], identity->device.name);
    append_key_text(key, by[BY_GRAPH], identity->graph);
    append_key_text(key, by[BY_KERNEL], kernel->symbol ? kernel->symbol : kernel->name);
    append_key_text(key, by[BY_VARIANT], kernel->variant);
    append_key_text(key, by[BY_VARIANT] && kernel->overridden, kernel->binary_digest);
    append_key_text(key, by[BY_GRID], identity->grid);
    append_key_text(key, by[BY_BLOCK], identity->block);
    append_key_text(key, by[BY_CALLSITE], identity->site.place);
    append_key_text(key, by[BY_CALLSITE], identity->site.path);
}

static void add_key_cells(const bool by[KEYS], const identity_t *identity, answer_t *answer)
{
    if (by[BY_SESSION]) {
        answer_text(answer, "session", identity->session);
    }
    if (by[BY_LABEL]) {
        answer_text(answer, "label", identity->label);
        answer_json(answer, "params", identity->params);
    }
    if (by[BY_HOST]) {
        answer_text(answer, "host", identity->host);
    }
    if (by[BY_RANK]) {
        answer_ordinal(answer, "rank", identity->rank);
    }
    if (by[BY_DEVICE]) {
        answer_ordinal(answer, "device", identity->device.ordinal);
        answer_text(answer, "device_name", identity->device.name);
    }
    if (by[BY_GRAPH]) {
        answer_text(answer, "graph", identity->graph);
    }
    if (by[BY_KERNEL]) {
        answer_text(answer, "kernel", identity->kernel.name);
        answer_text(answer, "symbol", identity->kernel.symbol);
    }
    if (by[BY_VARIANT]) {
        kernel_add_variant_cells(&identity->kernel, answer);
        answer_text(answer, "tie", identity->kernel.tie);
    }
    if (by[BY_GRID]) {
        answer_json(answer, "grid", identity->grid);
    }
    if (by[BY_BLOCK]) {
        answer_json(answer, "block", identity->block);
    }
    if (by[BY_CALLSITE]) {
        answer_text(answer, "callsite", identity->site.place);
        answer_text(answer, "operator", identity->site.path);
        answer_text(answer, "backend", identity->site.backend);
    }
    answer_text(answer, "kind", identity->is_replay ? "graph" : "kernel");
}

static sums_t *sums_of(grouping_t *grouping, const identity_t *identity)
{
    build_key(grouping, identity);
    sums_t *sums = groups_find(&grouping->groups);
    if (!sums) {
        add_key_cells(grouping->by, identity, grouping->groups.answer);
        sums = groups_add(&grouping->groups);
    }
    return sums;
}

static void group_rows(walk_t *walk, void *context)
{
    grouping_t *grouping = context;
    const char *timing = walk->process->facts->timing;
    calls_t calls = {0};
    scan_t scan = walk_scan_rows(walk);
    launch_row_t row;
    while (walk_next_row(walk, &scan, &row)) {
        identity_t identity = identify(grouping->by, walk, &row);
        sums_t *sums = sums_of(grouping, &identity);
        totals_add_row(&sums->totals, row.stored, row.device);
        if (grouping->by[BY_LABEL]) {
            work_add_row(&sums->work, &calls, walk, &row);
        }
        grouping->timing_was_off |= timing && strcmp(timing, "off") == 0;
        grouping->timing_needs_asking |= row.device->timed_on_request;
        grouping->lacks_call_sites |= grouping->by[BY_CALLSITE] && !row.row->call_site;
    }
    calls_free(&calls);
}

static void add_sum_cells(void *state, answer_t *answer, void *context)
{
    sums_t *sums = state;
    grouping_t *grouping = context;
    totals_add_cells(&sums->totals, answer);
    if (grouping->by[BY_LABEL]) {
        work_add_cells(&sums->work, answer);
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
    if (grouping->lacks_call_sites) {
        answer_note(&query->answer, "launches have call sites only with run --capture callsites");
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
    by[BY_LABEL] = by[BY_VARIANT] = by[BY_GRID] = query->question->request->n_by == 0;
    if (!groups_parse_keys(query, KEY_NAMES, by)) {
        return false;
    }
    by[BY_KERNEL] |= by[BY_VARIANT];
    add_key_cells(by, &(identity_t){0}, &query->answer);
    add_sum_cells(&(sums_t){0}, &query->answer, &grouping);
    answer_end_columns(&query->answer);
    bool walked = walk_processes(query, "launches", group_rows, &grouping);
    groups_finish(&grouping.groups, add_sum_cells, &grouping);
    add_notes(&grouping, query);
    return walked && answer_sort(&query->answer, "launches", &query->failure) &&
           answer_sort(&query->answer, "device_total_ns", &query->failure);
}
