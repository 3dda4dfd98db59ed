#include "daemon/query/launches/group_keys.h"

#include <string.h>

#include "daemon/model/json.h"
#include "daemon/query/table/cells.h"

const char *const KEY_NAMES[KEYS + 1] = {
    "session", "label",   "host", "rank",  "device",   "graph",
    "kernel",  "variant", "grid", "block", "callsite",
};

identity_t identity_of(const bool by[KEYS], walk_t *walk, const launch_row_t *launched)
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
        .kind = launched->kind->name,
    };
}

static void append_key_text(buffer_t *key, bool wanted, const char *text)
{
    BUFFER_PUSH(key, bool, wanted &&text);
    if (wanted && text) {
        buffer_append(key, text, strlen(text) + 1);
    }
}

void identity_make_key(const bool by[KEYS], const identity_t *identity, buffer_t *key)
{
    const kernel_t *kernel = &identity->kernel;
    int64_t numbers[] = {
        by[BY_SESSION] ? (int64_t)identity->session_number : 0,
        by[BY_RANK] && identity->rank.known ? identity->rank.value : -1,
        by[BY_DEVICE] && identity->device.ordinal.known ? identity->device.ordinal.value : -1,
    };
    buffer_clear(key);
    buffer_append(key, numbers, sizeof numbers);
    append_key_text(key, true, identity->kind);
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

void identity_add_cells(const bool by[KEYS], const identity_t *identity, answer_t *answer)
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
        answer_text(answer, "device_backend", identity->device.backend);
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
    answer_text(answer, "kind", identity->kind);
}
