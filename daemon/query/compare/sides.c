#include "daemon/query/compare/sides.h"

#include <utlist.h>

#include "daemon/model/json.h"
#include "daemon/query/compiles/history.h"
#include "daemon/query/select/filters.h"

const char *const METRIC_NAMES[METRICS] = {"device", "compile", "size", "registers", "spills"};

static const char *or_empty(const char *text)
{
    return text ? text : "";
}

static kernel_t keep_kernel(kernel_t kernel, arena_t *arena)
{
    const char **texts[] = {&kernel.name,          &kernel.family,     &kernel.variant,
                            &kernel.binary_digest, &kernel.overridden, &kernel.constexprs,
                            &kernel.specialized,   &kernel.signature,  &kernel.attributes,
                            &kernel.tuning_options};
    for (size_t i = 0; i < COUNT_OF(texts); i++) {
        *texts[i] = arena_text(arena, *texts[i]);
    }
    kernel.symbol = kernel.tie = kernel.constexpr_types = kernel.options = NULL;
    kernel.function = NULL;
    kernel.graph = NULL;
    return kernel;
}

static void add_reading(comparison_t *comparison, item_t *item, metric_t metric, reading_t reading)
{
    item_side_t *side = &item->sides[comparison->side];
    arena_t *arena = &comparison->query->arena;
    comparison->readings++;
    reading.session = item->session;
    reading.next = side->readings[metric];
    side->readings[metric] = arena_copy(arena, &reading, sizeof reading);
}

static void close_session(comparison_t *comparison, item_t *item)
{
    item_side_t *side = &item->sides[comparison->side];
    const time_sum_t *time = &item->totals.times[TIME_DEVICE];
    number_t median = time_median_ns(time);
    if (median.known) {
        reading_t reading = {
            .value = (double)median.value,
            .error = time_median_error_ns(time),
            .is_in_graph = item->totals.methods == 1U << TRACK__TIMING_METHOD__STAMPS,
            .launches = (float)item->totals.launches,
            .graph_launches = (float)item->totals.graph_launches,
            .own_ns = (float)item->own_ns,
        };
        add_reading(comparison, item, METRIC_DEVICE, reading);
    }
    side->samples += time->sketch.samples;
    side->total_ns += time->total_ns;
    side->timed_launches += time->launches;
    side->own_ns += item->own_ns;
    item->own_ns = 0;
    for (metric_t metric = 0; metric < METRICS; metric++) {
        if (item->counts[metric] > 0) {
            add_reading(comparison, item, metric,
                        (reading_t){.value = item->sums[metric] / (double)item->counts[metric]});
        }
        item->sums[metric] = 0;
        item->counts[metric] = 0;
    }
    side->sessions += item->session != NULL;
    side->launches += item->totals.launches;
    side->graph_launches += item->totals.graph_launches;
    totals_free(&item->totals);
    item->totals = (totals_t){0};
    item->session = NULL;
}

/* A graph's name changes with its kernels' ids, so it counts as the graph's shape. */
static item_t *item_of(comparison_t *comparison, item_t **table, const walk_t *walk,
                       const char *label, const kernel_t *kernel, const char *grid,
                       const gemm_t *gemm)
{
    arena_t *arena = &comparison->query->arena;
    bool is_graph = kernel->name && !kernel->symbol;
    label = label_below_reference(walk->session, walk->process, label);
    buffer_t key = {0};
    buffer_append(&key, label, strlen(label) + 1);
    size_t kernel_at = key.length;
    buffer_printf(&key, "%s%c",
                  is_graph         ? "graph"
                  : kernel->family ? kernel->family
                                   : or_empty(kernel->symbol),
                  0);
    size_t variant_at = key.length;
    buffer_printf(&key, "%s%s%s%s%s%s", or_empty(kernel->symbol), or_empty(kernel->constexprs),
                  or_empty(kernel->specialized), or_empty(kernel->signature),
                  or_empty(kernel->attributes), or_empty(kernel->tuning_options));
    require_memory(!key.failed);
    buffer_printf(&key, "#%u%c%s%s%s", namesakes_place(comparison, walk, &key, kernel), 0,
                  is_graph ? kernel->name : or_empty(grid), or_empty(gemm->shape),
                  or_empty(gemm->types));
    require_memory(!key.failed);
    item_t *item;
    HASH_FIND(hh, *table, key.data, key.length, item);
    if (!item) {
        item = ARENA_ARRAY(arena, item_t, 1);
        item->label = arena_copy(arena, key.data, key.length + 1);
        item->kernel = item->label + kernel_at;
        item->variant_key = item->label + variant_at;
        HASH_ADD_KEYPTR(hh, *table, item->label, key.length, item);
    }
    buffer_free(&key);
    item_side_t *side = &item->sides[comparison->side];
    if (!side->present) {
        *side = (item_side_t){.present = true,
                              .kernel = keep_kernel(*kernel, arena),
                              .grid = arena_text(arena, grid),
                              .shape = arena_text(arena, gemm->shape)};
    }
    if (item->session != walk->session) {
        close_session(comparison, item);
        item->session = walk->session;
    }
    return item;
}

static void name_graph(item_side_t *side, const launch_row_t *row, arena_t *arena)
{
    const Track__Graph *graph = row->kernel->graph;
    if (row->kind->is_replay && !side->graph_main_kernel) {
        uint32_t function = estimate_of_row(row)->main_function;
        side->graph_main_kernel =
            arena_text(arena, definitions_function(row->definitions, function)->name);
        side->graph_kernels = KNOWN_IF(graph && graph->kernel_nodes > 0, graph->kernel_nodes);
    }
}

static void read_launches(comparison_t *comparison, walk_t *walk)
{
    entries_t *entries = labels_count_entries(walk);
    scan_t scan = walk_scan_rows(walk);
    launch_row_t row;
    while (walk_next_row(walk, &scan, &row)) {
        if (launch_row_is_overhead(&row)) {
            continue;
        }
        label_t *label = labels_add_row(comparison, walk, entries, &row);
        const char *grid =
            json_of_dimensions(row.row->grid, row.row->n_grid, &walk->definitions.arena);
        item_t *item = item_of(comparison, &comparison->launches, walk, row.label, row.kernel, grid,
                               definitions_gemm(&walk->definitions, row.row->gemm));
        if (!item->owner) {
            item->owner = label;
            item->is_replay = row.kind->is_replay;
            LL_PREPEND2(label->items, item, next_of_label);
        }
        (row.kind->is_replay ? totals_add_row : totals_add_row_flat)(&item->totals, &row);
        item->own_ns += (double)row_flat_time_ns(&row).value;
        name_graph(&item->sides[comparison->side], &row, &comparison->query->arena);
    }
    labels_count_flushes(comparison, walk);
}

static void add_figure(item_t *item, metric_t metric, number_t figure)
{
    item->sums[metric] += (double)figure.value;
    item->counts[metric] += figure.known;
}

/* Less the cache lookup, in which a process's first compile hashes all of Triton. */
static void add_cold_compile(comparison_t *comparison, item_t *item, const Track__Compile *compile)
{
    arena_t *arena = &comparison->query->arena;
    item_side_t *side = &item->sides[comparison->side];
    uint64_t ns = 0;
    for (size_t i = 0; i < compile->n_stages; i++) {
        const Track__Stage *stage = compile->stages[i];
        if (strcmp(stage->name, "lookup") == 0) {
            continue;
        }
        stage_sum_t *sum = side->stages;
        while (sum && strcmp(sum->name, stage->name) != 0) {
            sum = sum->next;
        }
        if (!sum) {
            sum = ARENA_ARRAY(arena, stage_sum_t, 1);
            sum->name = arena_text(arena, stage->name);
            LL_PREPEND(side->stages, sum);
        }
        sum->ns += (double)stage->duration_ns;
        ns += stage->duration_ns;
    }
    side->cold_compiles++;
    add_figure(item, METRIC_COMPILE, KNOWN(ns));
}

static number_t binary_size(const Track__Compile *compile)
{
    number_t size = KNOWN_IF(compile && compile->build, compile->build->input_bytes);
    for (size_t i = 0; compile && i < compile->n_artifacts; i++) {
        size = compile->artifacts[i]->has_lines ? size : KNOWN(compile->artifacts[i]->bytes);
    }
    return size;
}

static void read_compiles(comparison_t *comparison, history_t *history)
{
    FOR_EACH(entry_t, entry, &history->entries) {
        attempt_t attempt = history_read(history, entry);
        if (!attempt.selected || !attempt.variant ||
            !(entry->variant || (attempt_build(&attempt) && attempt.variant->kernel))) {
            continue;
        }
        kernel_t kernel = kernel_of_variant(attempt.variant, &history->scratch);
        item_t *item = item_of(comparison, &comparison->variants, history->walk, attempt.label,
                               &kernel, NULL, &(gemm_t){0});
        if (attempt.compile && attempt.compile->outcome == TRACK__COMPILE__OUTCOME__COMPILED) {
            add_cold_compile(comparison, item, attempt.compile);
        }
        add_figure(item, METRIC_SIZE, binary_size(attempt.compile));
        add_figure(item, METRIC_REGISTERS, entry->loads.registers);
        add_figure(item, METRIC_SPILLS,
                   entry->loads.spills.known ? entry->loads.spills : entry->loads.spill_bytes);
    }
}

/* Of several, the last search of the latest session counts, and a selected one before others. */
static void read_winner(comparison_t *comparison, walk_t *walk, const Track__Tuning *tuning,
                        bool is_selected)
{
    const Track__Trial *trial = tuning_winner(tuning);
    arena_t *arena = &comparison->query->arena;
    const char *key = json_of_values(tuning->key, tuning->n_key, arena);
    const char *name = arena_printf(arena, "%s%s", tuning->kernel, key);
    winner_t *winner;
    HASH_FIND_STR(comparison->winners, name, winner);
    if (!winner) {
        winner = ARENA_ARRAY(arena, winner_t, 1);
        winner->kernel = arena_text(arena, tuning->kernel);
        winner->key = key;
        HASH_ADD_KEYPTR(hh, comparison->winners, name, strlen(name), winner);
    }
    __typeof__(&winner->sides[0]) side = &winner->sides[comparison->side];
    if (is_selected && !winner->label) {
        const char *label = definitions_label(&walk->definitions, tuning->label);
        winner->label =
            arena_text(arena, label_below_reference(walk->session, walk->process, label));
    }
    if (is_selected != side->is_selected ? is_selected
                                         : !side->session || side->session == walk->session) {
        side->is_selected = is_selected;
        side->session = walk->session;
        side->config = json_of_values(trial->config, trial->n_config, arena);
        side->variant = arena_text(arena, trial->variant);
    }
}

static void note_fact(pair_list_t *facts, const char *name, const char *value)
{
    if (name && value && !pairs_find(facts->items, facts->count, name)) {
        require_memory(pair_list_set(facts, name, strlen(name), value));
    }
}

static void read_environment(pair_list_t *facts, walk_t *walk)
{
    const process_t *process = walk->process;
    arena_t *arena = &walk->definitions.arena;
    note_fact(facts, "host", process->facts->host);
    note_fact(facts, "timing", process->facts->timing);
    for (size_t i = 0; i < process->progress->n_versions; i++) {
        note_fact(facts, process->progress->versions[i]->key,
                  process->progress->versions[i]->value);
    }
    scan_t scan = scan_process(process->session, FACT_DEVICE, process->number);
    const Track__Device *device;
    while ((device = store_read_next(walk->query->reader.transaction, &scan, arena))) {
        note_fact(facts, "gpu", device->name);
        note_fact(facts, device->backend, device->driver_version);
    }
    for (size_t i = 0; i < process->facts->n_environment && !process->works_for; i++) {
        const Track__Pair *variable = process->facts->environment[i];
        note_fact(facts, strstr(variable->key, "CACHE_DIR") ? NULL : variable->key,
                  variable->value);
    }
    for (size_t i = 0; i < walk->session->stored->n_tags; i++) {
        const Track__Pair *tag = walk->session->stored->tags[i];
        note_fact(facts, arena_printf(arena, "tag %s", tag->key), tag->value);
    }
}

static void read_process(walk_t *walk, void *context)
{
    comparison_t *comparison = context;
    if (gpus_leave_out(comparison, walk->session)) {
        return;
    }
    /* Sessions come the latest first, so the oldest are given up. */
    if (walk->session != comparison->last_session && comparison->is_history &&
        comparison->readings > HISTORY_READINGS_MAX) {
        return;
    }
    if (walk->session != comparison->last_session) {
        comparison->last_session = walk->session;
        BUFFER_PUSH(&comparison->sessions, const session_t *, walk->session);
    }
    read_environment(&comparison->environment[comparison->side], walk);
    read_launches(comparison, walk);
    history_t history;
    if (history_open(&history, walk)) {
        read_compiles(comparison, &history);
        FOR_EACH(Track__Tuning *, tuning, &history.tunings) {
            if (tuning_winner(*tuning)) {
                read_winner(comparison, walk, *tuning, history_wants_tuning(&history, *tuning));
            }
        }
        history_close(&history);
    }
}

/* The caller puts the query's selection back. */
static void turn_to_side(comparison_t *comparison, int side, const char *reference)
{
    query_t *query = comparison->query;
    const Track__Selection *shared = query->selection;
    Track__Selection *own = arena_copy(&query->arena, shared, sizeof *shared);
    own->n_references = 1;
    own->references = arena_copy(&query->arena, &reference, sizeof reference);
    query->next_window = side == BASELINE && shared->baseline_window ? shared->window : NULL;
    own->window =
        side == BASELINE && shared->baseline_window ? shared->baseline_window : shared->window;
    query->selection = own;
    query->side = comparison->is_history ? NULL : side == BASELINE ? "A" : "B";
    query->is_baseline = side == BASELINE;
    comparison->side = side;
}

bool comparison_choose_gpus(comparison_t *comparison, char *const references[SIDES])
{
    query_t *query = comparison->query;
    const Track__Selection *shared = query->selection;
    selected_t sides[SIDES];
    bool selected = true;
    for (int side = 0; side < SIDES && selected; side++) {
        turn_to_side(comparison, side, references[side]);
        selected = select_sessions(query, DEFAULT_LATEST, &sides[side]);
        query->selection = shared;
    }
    if (selected) {
        answer_forget_sessions(&query->answer);
        comparison->side = BASELINE;
        gpus_choose(comparison, sides);
    }
    return selected;
}

/* The walk shows each session that it selects. */
static void show_only_those_read(comparison_t *comparison)
{
    buffer_t *shown = &comparison->query->answer.sessions;
    size_t kept = 0;
    FOR_EACH(Track__ShownSession *, each, shown) {
        const session_t **read = BUFFER_ITEMS(&comparison->sessions, const session_t *);
        if (kept < BUFFER_COUNT(&comparison->sessions, const session_t *) &&
            strcmp((*each)->id, read[kept]->stored->id) == 0) {
            BUFFER_ITEMS(shown, Track__ShownSession *)[kept++] = *each;
        }
    }
    shown->length = kept * sizeof(Track__ShownSession *);
}

bool comparison_read_side(comparison_t *comparison, int side, const char *reference)
{
    query_t *query = comparison->query;
    const Track__Selection *shared = query->selection;
    turn_to_side(comparison, side, reference);
    bool walked = walk_processes(query, "launches or compiles", read_process, comparison);
    query->selection = shared;
    if (side == BASELINE && comparison->baseline_gpu) {
        show_only_those_read(comparison);
    }
    labels_close_sessions(comparison);
    item_t *tables[] = {comparison->launches, comparison->variants};
    for (size_t i = 0; i < COUNT_OF(tables); i++) {
        for (item_t *item = tables[i]; item; item = item->hh.next) {
            close_session(comparison, item);
        }
    }
    return walked;
}

void comparison_free(comparison_t *comparison)
{
    HASH_CLEAR(hh, comparison->launches);
    HASH_CLEAR(hh, comparison->variants);
    HASH_CLEAR(hh, comparison->labels);
    namesakes_free(comparison);
    HASH_CLEAR(hh, comparison->winners);
    buffer_free(&comparison->sessions);
    pair_list_free(&comparison->environment[BASELINE]);
    pair_list_free(&comparison->environment[CANDIDATE]);
}

bool metric_check(query_t *query)
{
    const char *metric = query->request->metric;
    if (metric && strcmp(metric, "device") != 0 && strcmp(metric, "compile") != 0 &&
        strcmp(metric, "size") != 0) {
        return FAIL_USAGE(&query->failure,
                          "'%.100s' is not a metric; choose from device, compile, size", metric);
    }
    return true;
}

bool metric_is_wanted(const query_t *query, metric_t metric)
{
    const char *wanted = query->request->metric;
    return !wanted ||
           strcmp(wanted, METRIC_NAMES[metric < METRIC_SIZE ? metric : METRIC_SIZE]) == 0;
}
