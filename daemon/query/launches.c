/* trackctl query: rows, merged by the keys of --by. */
#include <inttypes.h>
#include <string.h>

#include "daemon/query/groups.h"
#include "daemon/query/json.h"
#include "daemon/query/totals.h"
#include "daemon/query/walk.h"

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
    const char *label;
    const char *host;
    number_t rank;
    device_t device;
    const char *graph;
    kernel_t kernel;
    const char *grid;
    const char *block;
    bool is_replay;
} identity_t;

typedef struct {
    bool by[KEYS];
    groups_t groups;
    bool timing_was_off;
    uint64_t uncalibrated_samples;
} grouping_t;

static identity_t identify(walk_t *walk, const Track__Row *row)
{
    definitions_t *definitions = &walk->definitions;
    const Track__Process *process = walk->process->facts;
    const kernel_t *graph = definitions_graph(definitions, row->graph);
    bool is_replay = row->kind == TRACK__ROW__KIND__GRAPH_REPLAY;
    return (identity_t){
        .session = walk->session->stored->id,
        .label = definitions_label(definitions, row->label),
        .host = process->host,
        .rank = walk->process->rank,
        .device = *definitions_device(definitions, row->device),
        .graph = graph->name,
        .kernel = is_replay ? *graph : *definitions_function(definitions, row->function),
        .grid = json_of_dimensions(row->grid, row->n_grid, &definitions->arena),
        .block = json_of_dimensions(row->block, row->n_block, &definitions->arena),
        .is_replay = is_replay,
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
        by[BY_RANK] && identity->rank.known ? identity->rank.value : -1,
        by[BY_DEVICE] && identity->device.ordinal.known ? identity->device.ordinal.value : -1,
    };
    buffer_clear(key);
    buffer_append(key, numbers, sizeof numbers);
    append_key_text(key, by[BY_SESSION], identity->session);
    append_key_text(key, by[BY_LABEL], identity->label);
    append_key_text(key, by[BY_HOST], identity->host);
    append_key_text(key, by[BY_DEVICE], identity->device.name);
    append_key_text(key, by[BY_GRAPH], identity->graph);
    append_key_text(key, by[BY_KERNEL], kernel->symbol ? kernel->symbol : kernel->name);
    append_key_text(key, by[BY_VARIANT], kernel->variant);
    append_key_text(key, by[BY_VARIANT] && kernel->overridden, kernel->binary_digest);
    append_key_text(key, by[BY_GRID], identity->grid);
    append_key_text(key, by[BY_BLOCK], identity->block);
}

static void add_key_cells(const bool by[KEYS], const identity_t *identity, answer_t *answer)
{
    if (by[BY_SESSION]) {
        answer_text(answer, "session", identity->session);
    }
    if (by[BY_LABEL]) {
        answer_text(answer, "label", identity->label);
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
        answer_text(answer, "callsite", NULL); /* no shim records call sites yet */
    }
    answer_text(answer, "kind", identity->is_replay ? "graph" : "kernel");
}

static totals_t *totals_of(grouping_t *grouping, const identity_t *identity)
{
    build_key(grouping, identity);
    totals_t *totals = groups_find(&grouping->groups);
    if (!totals) {
        add_key_cells(grouping->by, identity, grouping->groups.answer);
        totals = groups_add(&grouping->groups);
    }
    return totals;
}

static void group_rows(walk_t *walk, void *context)
{
    static const Track__Row UNDEFINED = TRACK__ROW__INIT;
    grouping_t *grouping = context;
    const char *timing = walk->process->facts->timing;
    scan_t scan = scan_process(walk->session->number, FACT_ROW, walk->process->number);
    const Track__StoredRow *row;
    while ((row = store_read_next(walk->query->transaction, &scan, &walk->definitions.arena))) {
        if (row->launches == 0) {
            continue;
        }
        identity_t identity = identify(walk, row->row ? row->row : &UNDEFINED);
        if (label_is_selected(walk->session, identity.label) &&
            walk_wants(walk, &identity.kernel)) {
            totals_add_row(totals_of(grouping, &identity), row, &identity.device);
            grouping->timing_was_off |= timing && strcmp(timing, "off") == 0;
        }
    }
}

static void finish_group(void *totals, answer_t *answer, void *grouping)
{
    totals_add_cells(totals, answer);
    ((grouping_t *)grouping)->uncalibrated_samples += ((totals_t *)totals)->uncalibrated_samples;
    totals_free(totals);
}

static void add_notes(const grouping_t *grouping, query_t *query)
{
    if (grouping->timing_was_off) {
        answer_note(&query->answer, "timing was off, so launches have no device times");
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
    grouping_t grouping = {.groups = {.answer = &query->answer, .state_size = sizeof(totals_t)}};
    bool *by = grouping.by;
    by[BY_LABEL] = by[BY_VARIANT] = by[BY_GRID] = query->question->request->n_by == 0;
    if (!groups_parse_keys(query, KEY_NAMES, by)) {
        return false;
    }
    by[BY_KERNEL] |= by[BY_VARIANT];
    add_key_cells(by, &(identity_t){0}, &query->answer);
    totals_add_cells(&(totals_t){0}, &query->answer);
    answer_end_columns(&query->answer);
    bool walked = walk_processes(query, "launches", group_rows, &grouping);
    groups_finish(&grouping.groups, finish_group, &grouping);
    add_notes(&grouping, query);
    return walked && answer_sort(&query->answer, "launches", &query->failure) &&
           answer_sort(&query->answer, "device_total_ns", &query->failure);
}
