/* trackctl query: rows, merged by the keys of --by. */
#include <inttypes.h>

#define XXH_INLINE_ALL
#include <xxhash.h>
#define HASH_FUNCTION(key, size, hash) ((hash) = (unsigned)XXH3_64bits((key), (size)))
#include <uthash.h>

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

static const char *const KEY_NAMES[KEYS] = {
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
    UT_hash_handle hh;
    partial_row_t key_cells;
    totals_t totals;
} group_t;

typedef struct {
    bool by[KEYS];
    group_t *groups;
    buffer_t key;
    bool timing_was_off;
} grouping_t;

static bool parse_keys(query_t *query, bool by[KEYS])
{
    const Track__Request *request = query->question->request;
    by[BY_LABEL] = by[BY_VARIANT] = by[BY_GRID] = request->n_by == 0;
    for (size_t i = 0; i < request->n_by; i++) {
        key_index_t key = 0;
        while (key < KEYS && strcmp(KEY_NAMES[key], request->by[i]) != 0) {
            key++;
        }
        if (key == KEYS) {
            return FAIL_USAGE(&query->failure,
                              "cannot group by '%.100s'; choose from label, kernel, variant, grid, "
                              "block, graph, rank, device, host, session, callsite",
                              request->by[i]);
        }
        by[key] = true;
    }
    by[BY_KERNEL] |= by[BY_VARIANT];
    return true;
}

static const char *json_of_dimensions(const uint64_t *size, size_t count, arena_t *arena)
{
    if (count == 0) {
        return NULL;
    }
    buffer_t array = {0};
    for (size_t i = 0; i < count; i++) {
        buffer_append_text(&array, i ? "," : "[");
        buffer_append_integer(&array, (int64_t)size[i]);
    }
    buffer_append_text(&array, "]");
    return arena_adopt(arena, &array);
}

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
        .rank = KNOWN_IF(process->has_rank, process->rank),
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
    buffer_t *key = &grouping->key;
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
    append_key_text(key, by[BY_GRID], identity->grid);
    append_key_text(key, by[BY_BLOCK], identity->block);
    require_memory(!key->failed);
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

static group_t *group_of(grouping_t *grouping, const identity_t *identity, query_t *query)
{
    build_key(grouping, identity);
    const buffer_t *key = &grouping->key;
    group_t *group;
    HASH_FIND(hh, grouping->groups, key->data, key->length, group);
    if (!group) {
        group = ARENA_ARRAY(&query->arena, group_t, 1);
        /* Now, because the identity's text is gone once the walk leaves this process. */
        add_key_cells(grouping->by, identity, &query->answer);
        group->key_cells = answer_set_row_aside(&query->answer);
        const void *kept_key = arena_copy(&query->arena, key->data, key->length);
        HASH_ADD_KEYPTR(hh, grouping->groups, kept_key, key->length, group);
    }
    return group;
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
            totals_add_row(&group_of(grouping, &identity, walk->query)->totals, row,
                           &identity.device);
            grouping->timing_was_off |= timing && strcmp(timing, "off") == 0;
        }
    }
}

static void add_groups(grouping_t *grouping, query_t *query)
{
    answer_t *answer = &query->answer;
    uint64_t uncalibrated = 0;
    for (group_t *group = grouping->groups; group; group = group->hh.next) {
        answer_resume_row(answer, group->key_cells);
        totals_add_cells(&group->totals, answer);
        answer_end_row(answer);
        uncalibrated += group->totals.uncalibrated_samples;
        totals_free(&group->totals);
    }
    HASH_CLEAR(hh, grouping->groups);
    buffer_free(&grouping->key);
    if (grouping->timing_was_off) {
        answer_note(answer, "timing was off, so launches have no device times");
    }
    if (uncalibrated > 0) {
        answer_note(answer, arena_printf(&query->arena,
                                         "timing samples left out because their device's "
                                         "calibration did not finish: %" PRIu64,
                                         uncalibrated));
    }
}

bool answer_launches(query_t *query)
{
    grouping_t grouping = {0};
    if (!parse_keys(query, grouping.by)) {
        return false;
    }
    add_key_cells(grouping.by, &(identity_t){0}, &query->answer);
    totals_add_cells(&(totals_t){0}, &query->answer);
    answer_end_columns(&query->answer);
    bool walked = walk_processes(query, "launches", group_rows, &grouping);
    add_groups(&grouping, query);
    return walked && answer_sort(&query->answer, "launches", &query->failure) &&
           answer_sort(&query->answer, "device_total_ns", &query->failure);
}
