/* When each launch was made. A row of the answer has the times of one thread's launches of one
 * stored row, or else a gap. A position is a chunk's number. */
#include <stdlib.h>

#include "daemon/model/json.h"
#include "daemon/query/export/requests.h"
#include "daemon/query/select/filters.h"
#include "daemon/query/select/visit.h"
#include "daemon/store/compressed.h"

enum { TIMES_IN_A_ROW_MAX = 4096 };

typedef struct {
    uint32_t row;
    uint32_t thread; /* 0 is unknown */
    int64_t at_unix_ns;
} launch_t;

typedef struct {
    const char *process;
    launch_t first;
    launch_row_t row; /* all zeros in a gap */
    const char *offsets;
    size_t launches;
    number_t missed;
} series_t;

static void add_cells(const series_t *series, arena_t *arena, answer_t *answer)
{
    const launch_row_t *row = &series->row;
    const kernel_t *kernel = row->kernel ? row->kernel : &(kernel_t){0};
    answer_text(answer, "process", series->process);
    answer_ordinal(answer, "thread", KNOWN_IF(series->first.thread, series->first.thread));
    answer_time(answer, "first_at", KNOWN(series->first.at_unix_ns));
    answer_json(answer, "offsets_ns", series->offsets);
    answer_integer(answer, "launches", KNOWN(series->launches));
    answer_integer(answer, "missed", series->missed);
    answer_text(answer, "label", row->label);
    answer_text(answer, "kind", (row->kind ? row->kind : row_kind(NULL))->name);
    answer_text(answer, "kernel", kernel->name);
    answer_text(answer, "variant", kernel->variant);
    answer_json(answer, "constexprs", kernel->constexprs);
    answer_json(answer, "grid",
                row->row ? json_of_dimensions(row->row->grid, row->row->n_grid, arena) : NULL);
}

static void add_row(walk_t *walk, series_t series, arena_t *arena)
{
    series.process = process_id_text(walk->process, arena);
    add_cells(&series, arena, &walk->query->answer);
    answer_end_row(&walk->query->answer);
}

static void add_series(walk_t *walk, const launch_t *launches, size_t count, arena_t *arena)
{
    static const Track__StoredRow NOT_ARRIVED = TRACK__STORED_ROW__INIT;
    fact_key_t key = {walk->session->number, FACT_ROW, walk->process->number, launches->row};
    const Track__StoredRow *stored = store_read(walk->query->reader.transaction, key, arena);
    launch_row_t row = {.stored = stored ? stored : &NOT_ARRIVED};
    launch_row_resolve(&walk->definitions, &row);
    if (row.kind->name && label_is_selected(walk->session, row.label) &&
        walk_wants(walk, row.kernel)) {
        buffer_t offsets = {0};
        for (size_t i = 0; i < count; i++) {
            json_begin_item(&offsets);
            buffer_append_integer(&offsets, (int64_t)((uint64_t)launches[i].at_unix_ns -
                                                      (uint64_t)launches->at_unix_ns));
        }
        add_row(walk,
                (series_t){.first = *launches,
                           .row = row,
                           .launches = count,
                           .offsets = json_end_array(&offsets, arena)},
                arena);
    }
}

static int by_series_and_time(const void *left, const void *right)
{
    const launch_t *a = left;
    const launch_t *b = right;
    if (a->row != b->row || a->thread != b->thread) {
        return a->row < b->row || (a->row == b->row && a->thread < b->thread) ? -1 : 1;
    }
    return (a->at_unix_ns > b->at_unix_ns) - (a->at_unix_ns < b->at_unix_ns);
}

static void gather_run(walk_t *walk, const Track__TimelineRun *run, buffer_t *launches,
                       arena_t *arena)
{
    const Track__Selection *selection = walk->query->selection;
    uint64_t at_ns = run->start_ns;
    launch_t launch = {0, run->thread, process_unix_ns(walk->process, at_ns)};
    for (size_t i = 0; i < run->n_rows && i < run->n_deltas; i++) {
        at_ns += run->unit_ns * run->deltas[i];
        launch = (launch_t){run->rows[i], run->thread, process_unix_ns(walk->process, at_ns)};
        if (moment_is_selected(selection, launch.at_unix_ns)) {
            buffer_append(launches, &launch, sizeof launch);
        }
    }
    if (run->missed_after > 0 && moment_is_selected(selection, launch.at_unix_ns)) {
        add_row(walk, (series_t){.first = launch, .missed = KNOWN(run->missed_after)}, arena);
    }
}

/* `packed` is a StoredTimeline, and is emptied. False if it is malformed. */
static bool add_piece(walk_t *walk, buffer_t *packed, arena_t *arena)
{
    const Track__StoredTimeline *piece =
        track__stored_timeline__unpack(&arena->allocator, packed->length, packed->data);
    buffer_free(packed);
    buffer_t gathered = {0};
    for (size_t i = 0; piece && i < piece->n_runs; i++) {
        gather_run(walk, piece->runs[i], &gathered, arena);
    }
    size_t count = BUFFER_COUNT(&gathered, launch_t);
    launch_t *launches = arena_adopt(arena, &gathered);
    qsort(launches, count, sizeof *launches, by_series_and_time);
    for (size_t first = 0, end = 1; first < count; end++) {
        if (end == count || end - first == TIMES_IN_A_ROW_MAX ||
            launches[end].row != launches[first].row ||
            launches[end].thread != launches[first].thread) {
            add_series(walk, launches + first, end - first, arena);
            first = end;
        }
    }
    return piece != NULL;
}

static void list_launches(walk_t *walk, void *context)
{
    bool *is_sound = context;
    transaction_t *transaction = walk->query->reader.transaction;
    arena_t arena;
    arena_init(&arena);
    buffer_t packed = {0};
    scan_t scan = walk_scan(walk, FACT_TIMELINE_CHUNK);
    while (store_next(transaction, &scan) && !walk_page_ends_at(walk, scan.key.number)) {
        *is_sound &= record_append_packed(FACT_TIMELINE_CHUNK, scan.value, &packed);
        *is_sound &= add_piece(walk, &packed, &arena);
        arena_clear(&arena);
    }
    /* In the page of the last chunk: by the next one, the tail may have become a chunk. */
    static const fact_kind_t PIECES[] = {FACT_TIMELINE_TAIL, FACT_TIMELINE_PIECE};
    for (size_t i = 0; i < COUNT_OF(PIECES) && !walk->query->answer.next; i++) {
        scan = scan_process(walk->session->number, PIECES[i], walk->process->number);
        while (store_next(transaction, &scan)) {
            *is_sound &= record_append_packed(PIECES[i], scan.value, &packed);
        }
    }
    *is_sound &= add_piece(walk, &packed, &arena);
    arena_free(&arena);
}

bool answer_timeline(query_t *query)
{
    add_cells(&(series_t){0}, &query->arena, &query->answer);
    answer_end_columns(&query->answer);
    bool is_sound = true;
    return walk_page(query, list_launches, &is_sound) &&
           (is_sound ||
            FAIL(&query->failure, "a part of the timeline is damaged; import the session again, or "
                                  "choose a format without it, such as csv"));
}
