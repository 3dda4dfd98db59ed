#include "daemon/query/compiles/history.h"

#include <uthash.h>

#include "daemon/model/builds.h"
#include "daemon/model/variant_match.h"
#include "daemon/query/select/filters.h"

struct by_variant {
    UT_hash_handle hh;
    size_t first; /* indexes of entries */
    size_t latest;
};

static const char *status_of(const Track__Compile *compile, const process_t *process)
{
    switch (compile->outcome) {
    case TRACK__COMPILE__OUTCOME__STARTED:
        return process->alive ? "running" : "unfinished";
    case TRACK__COMPILE__OUTCOME__COMPILED:
        return "compiled";
    case TRACK__COMPILE__OUTCOME__CACHED:
        return "cached";
    case TRACK__COMPILE__OUTCOME__FAILED:
        return "failed";
    default:
        return "unknown";
    }
}

static void *read_next(history_t *history, scan_t *scan)
{
    arena_clear(&history->scratch);
    return store_read_next(history->walk->query->reader.transaction, scan, &history->scratch);
}

static void add_entry(history_t *history, entry_t entry)
{
    entry.variant = arena_text(&history->walk->definitions.arena, entry.variant);
    entry.binary_digest = arena_text(&history->walk->definitions.arena, entry.binary_digest);
    buffer_append(&history->entries, &entry, sizeof entry);
    require_memory(!history->entries.failed);
}

static number_t larger(number_t a, number_t b)
{
    return a.known && a.value >= b.value ? a : b;
}

static void add_loads(loads_t *sum, const loads_t *more)
{
    sum->launcher_ns = number_sum(sum->launcher_ns, more->launcher_ns);
    sum->module_ns = number_sum(sum->module_ns, more->module_ns);
    sum->registers = sum->registers.known ? sum->registers : more->registers;
    sum->spills = sum->spills.known ? sum->spills : more->spills;
    sum->spill_bytes = larger(sum->spill_bytes, more->spill_bytes);
    sum->shared_bytes = larger(sum->shared_bytes, more->shared_bytes);
}

static int by_number(const void *number, const void *entry)
{
    uint32_t other = ((const entry_t *)entry)->number;
    return (*(const uint32_t *)number > other) - (*(const uint32_t *)number < other);
}

static void add_process(history_t *history, const process_t *process)
{
    size_t first = BUFFER_COUNT(&history->entries, entry_t);
    scan_t scan = scan_process(process->session, FACT_COMPILE, process->number);
    const Track__Compile *compile;
    while ((compile = read_next(history, &scan))) {
        add_entry(history,
                  (entry_t){
                      .process = process,
                      .number = compile->number,
                      .is_compile = true,
                      .is_build = compile->build != NULL,
                      .for_tuning = compile->for_tuning,
                      .label = compile->label,
                      .started_ns = compile->started_ns,
                      .variant = compile->variant,
                      .binary_digest = compile->binary_digest,
                      .status = status_of(compile, process),
                      .compile_ns = KNOWN_IF(compile->has_duration_ns, compile->duration_ns),
                  });
    }
    size_t compiles = BUFFER_COUNT(&history->entries, entry_t) - first;
    scan = scan_process(process->session, FACT_LOAD, process->number);
    const Track__Load *load;
    while ((load = read_next(history, &scan))) {
        loads_t loads = {KNOWN_IF(load->has_launcher_ns, load->launcher_ns),
                         KNOWN_IF(load->has_module_ns, load->module_ns),
                         KNOWN_IF(load->has_registers, load->registers),
                         KNOWN_IF(load->has_spills, load->spills),
                         KNOWN_IF(load->has_spill_bytes, load->spill_bytes),
                         KNOWN_IF(load->has_shared_bytes, load->shared_bytes)};
        entry_t *own = compiles == 0 ? NULL
                                     : bsearch(&load->compile,
                                               BUFFER_ITEMS(&history->entries, entry_t) + first,
                                               compiles, sizeof *own, by_number);
        if (own) {
            add_loads(&own->loads, &loads);
        } else if (load->variant) {
            add_entry(history, (entry_t){.process = process,
                                         .number = load->number,
                                         .started_ns = load->started_ns,
                                         .label = load->label,
                                         .variant = load->variant,
                                         .binary_digest = load->binary_digest,
                                         .loads = loads});
        }
    }
}

static int by_start(const void *left, const void *right)
{
    const entry_t *a = left;
    const entry_t *b = right;
    return (a->started_ns > b->started_ns) - (a->started_ns < b->started_ns);
}

static by_variant_t *find_variant(const history_t *history, const char *id)
{
    by_variant_t *found = NULL;
    if (id) {
        HASH_FIND_STR(history->by_variant, id, found);
    }
    return found;
}

/* Sorts, and gives each load that names no compile to the latest entry of its variant. */
static void put_in_order(history_t *history)
{
    entry_t *entries = BUFFER_ITEMS(&history->entries, entry_t);
    size_t count = BUFFER_COUNT(&history->entries, entry_t);
    size_t kept = 0;
    if (count > 0) {
        qsort(entries, count, sizeof *entries, by_start);
    }
    for (const entry_t *entry = entries; count > 0; entry++, count--) {
        by_variant_t *known = find_variant(history, entry->variant);
        if (known && !entry->is_compile) {
            add_loads(&entries[known->latest].loads, &entry->loads);
            continue;
        }
        /* A worker cannot know that it compiles ahead for its parent's autotuner. */
        if (known && entry->for_tuning && entries[known->first].process != entry->process) {
            entries[known->first].for_tuning = true;
        }
        if (!known && entry->variant) {
            known = ARENA_ARRAY(&history->walk->definitions.arena, by_variant_t, 1);
            known->first = kept;
            HASH_ADD_KEYPTR(hh, history->by_variant, entry->variant, strlen(entry->variant), known);
        }
        if (known) {
            known->latest = kept;
        }
        entries[kept++] = *entry;
    }
    buffer_truncate(&history->entries, kept * sizeof *entries);
}

static const entry_t *compile_within(const history_t *history, const Track__Trial *trial)
{
    const entry_t *entries = BUFFER_ITEMS(&history->entries, entry_t);
    size_t count = BUFFER_COUNT(&history->entries, entry_t);
    size_t at = 0;
    for (size_t later = count; at < later;) {
        size_t middle = (at + later) / 2;
        if (entries[middle].started_ns < trial->started_ns) {
            at = middle + 1;
        } else {
            later = middle;
        }
    }
    for (; at < count && entries[at].started_ns - trial->started_ns < trial->duration_ns; at++) {
        if (entries[at].for_tuning && entries[at].process == history->walk->process) {
            return &entries[at];
        }
    }
    return NULL;
}

const entry_t *history_compile_of(const history_t *history, const Track__Tuning *tuning,
                                  const Track__Trial *trial)
{
    /* Inductor compiles every config before it tries the first. */
    if (tuning->tuner && strcmp(tuning->tuner, "inductor") == 0) {
        const by_variant_t *known = find_variant(history, trial->variant);
        return known ? &BUFFER_ITEMS(&history->entries, entry_t)[known->first] : NULL;
    }
    return compile_within(history, trial);
}

static void add_tunings(history_t *history)
{
    walk_t *walk = history->walk;
    scan_t scan = scan_process(walk->process->session, FACT_TUNING, walk->process->number);
    Track__Tuning *tuning;
    while ((tuning = store_read_next(walk->query->reader.transaction, &scan,
                                     &walk->definitions.arena))) {
        BUFFER_PUSH(&history->tunings, Track__Tuning *, tuning);
        for (size_t i = 0; i < tuning->n_trials; i++) {
            entry_t *entry = (entry_t *)history_compile_of(history, tuning, tuning->trials[i]);
            if (entry) {
                entry->for_tuning = true;
            }
        }
    }
    require_memory(!history->tunings.failed);
}

bool history_open(history_t *history, walk_t *walk)
{
    /* A worker whose parent is not selected stands for itself. */
    const process_t *parent = walk->process->works_for;
    if (parent && process_is_selected(parent, walk->query->selection)) {
        return false;
    }
    *history = (history_t){.walk = walk};
    arena_init(&history->scratch);
    add_process(history, walk->process);
    for (const process_t *worker = walk->process->first_worker; worker;
         worker = worker->next_worker) {
        add_process(history, worker);
    }
    put_in_order(history);
    add_tunings(history);
    return true;
}

void history_close(history_t *history)
{
    HASH_CLEAR(hh, history->by_variant);
    buffer_free(&history->entries);
    buffer_free(&history->tunings);
    buffer_free(&history->labels.changes);
    arena_free(&history->scratch);
}

static const char *label_of(history_t *history, const entry_t *entry, uint32_t label)
{
    walk_t *walk = history->walk;
    if (entry->process == walk->process) {
        return definitions_label(&walk->definitions, label);
    }
    if (label == entry->process->facts->first_label) {
        label = label_at(&history->labels, walk->query->reader.transaction, walk->process,
                         entry->started_ns);
        return definitions_label(&walk->definitions, label);
    }
    definitions_t own; /* the worker chose this label itself */
    definitions_open(&own, &walk->query->reader, entry->process);
    const char *path = arena_text(&history->scratch, definitions_label(&own, label));
    definitions_close(&own);
    return path;
}

static bool is_selected(walk_t *walk, const char *label, const char *kernel, int64_t at_unix_ns)
{
    return label_is_selected(walk->session, label) &&
           walk_wants(walk, &(kernel_t){.name = kernel, .symbol = kernel}) &&
           moment_is_selected(walk->query->selection, at_unix_ns);
}

attempt_t history_read(history_t *history, const entry_t *entry)
{
    walk_t *walk = history->walk;
    transaction_t *transaction = walk->query->reader.transaction;
    arena_t *scratch = &history->scratch;
    arena_clear(scratch);
    fact_key_t key = {walk->session->number, entry->is_compile ? FACT_COMPILE : FACT_LOAD,
                      entry->process->number, entry->number};
    const void *record = store_read(transaction, key, scratch);
    attempt_t attempt = {.entry = *entry,
                         .session = walk->session->stored->id,
                         .started_at = KNOWN(process_unix_ns(entry->process, entry->started_ns))};
    if (!record) {
        return attempt; /* the transaction has failed, and will say so */
    }
    const Track__Compile *compile = attempt.compile = entry->is_compile ? record : NULL;
    const Track__Load *load = record;
    attempt.label = label_of(history, entry, compile ? compile->label : load->label);
    attempt.variant =
        compile ? variant_of_compile(&walk->query->reader, entry->process, compile, scratch)
                : variant_read(&walk->query->reader, entry->process, entry->variant,
                               load->binary_digest, scratch);
    attempt.selected =
        is_selected(walk, attempt.label, attempt.variant ? attempt.variant->kernel : NULL,
                    attempt.started_at.value);
    return attempt;
}

bool history_wants_entry(history_t *history, const entry_t *entry, const Track__Variant **variant)
{
    walk_t *walk = history->walk;
    if (!entry->variant) {
        attempt_t attempt = history_read(history, entry);
        *variant = attempt.variant;
        return attempt.selected;
    }
    arena_clear(&history->scratch);
    *variant = variant_read(&walk->query->reader, entry->process, entry->variant,
                            entry->binary_digest, &history->scratch);
    return is_selected(walk, label_of(history, entry, entry->label),
                       *variant ? (*variant)->kernel : NULL,
                       process_unix_ns(entry->process, entry->started_ns));
}

bool history_wants_tuning(history_t *history, const Track__Tuning *tuning)
{
    walk_t *walk = history->walk;
    bool wanted = false;
    for (size_t i = 0; i <= tuning->n_symbols && !wanted; i++) {
        wanted = is_selected(walk, definitions_label(&walk->definitions, tuning->label),
                             i ? tuning->symbols[i - 1] : tuning->kernel,
                             process_unix_ns(walk->process, tuning->started_ns));
    }
    return wanted;
}

typedef struct {
    visit_attempt_t *visit;
    void *context;
} visitor_t;

static void visit_history(walk_t *walk, void *argument)
{
    const visitor_t *visitor = argument;
    history_t history;
    if (!history_open(&history, walk)) {
        return;
    }
    FOR_EACH(entry_t, entry, &history.entries) {
        const char *status = walk->query->request->status;
        if (status && !(entry->status && strcmp(entry->status, status) == 0)) {
            continue;
        }
        attempt_t attempt = history_read(&history, entry);
        if (attempt.selected) {
            visitor->visit(&history, &attempt, visitor->context);
        }
    }
    history_close(&history);
}

bool walk_attempts(query_t *query, visit_attempt_t *visit, void *context)
{
    return walk_processes(query, "compiles", visit_history, &(visitor_t){visit, context});
}
