/* Merges counts and samples into rows. Each row is read and written once for a transaction. */
#include <uthash.h>

#include "daemon/ingest/intake.h"
#include "daemon/store/row_kinds.h"
#include "proto/sketch.h"

enum { METHODS_PER_ROW_MAX = 8, ARGUMENT_SETS_MAX = 8, ARGUMENTS_MAX = 64 };

typedef struct {
    uint32_t method;
    sketch_t sketch;
} open_sketch_t;

struct open_row {
    UT_hash_handle hh;
    uint32_t number;
    Track__StoredRow *stored;
    uint64_t kernel_launches_before;
    buffer_t sketches; /* open_sketch_t: only the samples that are new */
};

static open_row_t *open_row(intake_t *intake, uint32_t number)
{
    open_row_t *row;
    HASH_FIND(hh, intake->open_rows, &number, sizeof number, row);
    if (row) {
        return row;
    }
    row = ARENA_ARRAY(&intake->arena, open_row_t, 1);
    row->number = number;
    row->stored =
        store_read(intake->transaction, intake_key(intake, FACT_ROW, number), &intake->arena);
    if (!row->stored) {
        row->stored = ARENA_ARRAY(&intake->arena, Track__StoredRow, 1);
        track__stored_row__init(row->stored);
        SET_FIELD(intake->session, rows, intake->session->rows + 1);
    }
    row->kernel_launches_before = row_kernel_launches(row->stored);
    HASH_ADD(hh, intake->open_rows, number, sizeof number, row);
    return row;
}

static void add_sample(open_row_t *row, uint32_t method, uint64_t raw_ns, float weight)
{
    FOR_EACH(open_sketch_t, open, &row->sketches) {
        if (open->method == method) {
            sketch_add(&open->sketch, (double)raw_ns, weight);
            return;
        }
    }
    if (BUFFER_COUNT(&row->sketches, open_sketch_t) < METHODS_PER_ROW_MAX) {
        open_sketch_t fresh = {.method = method};
        sketch_add(&fresh.sketch, (double)raw_ns, weight);
        buffer_append(&row->sketches, &fresh, sizeof fresh);
        require_memory(!row->sketches.failed);
    }
}

static bool has_arguments(const Track__StoredArguments *set, const Track__Arguments *sample)
{
    return set->method == sample->method && set->n_values == sample->n_values &&
           memcmp(set->values, sample->values, set->n_values * sizeof *set->values) == 0;
}

/* With no room, the newest set that was seen once gives way: seeds and offsets never repeat. */
static void add_arguments(Track__StoredRow *stored, const Track__Arguments *sample, arena_t *arena)
{
    Track__StoredArguments *set = NULL;
    for (size_t i = 0; i < stored->n_arguments; i++) {
        if (has_arguments(stored->arguments[i], sample)) {
            stored->arguments[i]->samples++;
            stored->arguments[i]->raw_sum_ns += (double)sample->raw_ns;
            return;
        }
        set = stored->arguments[i]->samples == 1 ? stored->arguments[i] : set;
    }
    if (stored->n_arguments < ARGUMENT_SETS_MAX) {
        set = ARENA_ARRAY(arena, Track__StoredArguments, 1);
        ARENA_APPEND(arena, stored, arguments, set);
    }
    if (set) {
        track__stored_arguments__init(set);
        set->n_values = sample->n_values;
        set->values = arena_copy(arena, sample->values, sample->n_values * sizeof *set->values);
        set->method = sample->method;
        set->samples = 1;
        set->raw_sum_ns = (double)sample->raw_ns;
    }
}

void intake_add_rows(intake_t *intake, const Track__Batch *batch)
{
    for (size_t i = 0; i < batch->n_rows; i++) {
        Track__StoredRow *stored = open_row(intake, batch->rows[i]->number)->stored;
        if (!stored->row) {
            stored->row = arena_message(&intake->arena, &batch->rows[i]->base);
        }
    }
    const Track__Counts *counts = batch->counts;
    for (size_t i = 0; counts && i < counts->n_rows; i++) {
        Track__StoredRow *stored = open_row(intake, counts->rows[i])->stored;
        if (counts->launches[i] > stored->launches) {
            SET_FIELD(stored, launches, counts->launches[i]);
        }
    }
    const Track__Samples *samples = batch->samples;
    for (size_t i = 0; samples && i < samples->n_rows; i++) {
        add_sample(open_row(intake, samples->rows[i]), samples->methods[i], samples->raw_ns[i],
                   samples->weights[i]);
    }
    SET_FIELD(intake->progress, samples,
              intake->progress->samples + (samples ? samples->n_rows : 0));
    for (size_t i = 0; i < batch->n_arguments; i++) {
        const Track__Arguments *sample = batch->arguments[i];
        if (sample->n_values > 0 && sample->n_values <= ARGUMENTS_MAX) {
            add_arguments(open_row(intake, sample->row)->stored, sample, &intake->arena);
        }
    }
}

/* Puts old and new samples together in `open`, and has the stored row borrow that. */
static void replace_sketch(Track__StoredRow *stored, open_sketch_t *open, arena_t *arena)
{
    size_t index = 0;
    while (index < stored->n_sketches &&
           !(stored->sketches[index]->method == open->method &&
             sketch_merge(&open->sketch, stored->sketches[index], 1, 0))) {
        index++;
    }
    require_memory(!sketch_failed(&open->sketch));
    Track__StoredSketch merged = sketch_as_stored(&open->sketch, open->method);
    if (index == stored->n_sketches) {
        ARENA_APPEND(arena, stored, sketches, NULL);
    }
    stored->sketches[index] = arena_copy(arena, &merged, sizeof merged);
}

void intake_write_rows(intake_t *intake)
{
    for (open_row_t *row = intake->open_rows; row; row = row->hh.next) {
        FOR_EACH(open_sketch_t, open, &row->sketches) {
            replace_sketch(row->stored, open, &intake->arena);
        }
        store_put(intake->transaction, intake_key(intake, FACT_ROW, row->number),
                  &row->stored->base);
        SET_FIELD(intake->progress, launches,
                  intake->progress->launches + row_kernel_launches(row->stored) -
                      row->kernel_launches_before);
        FOR_EACH(open_sketch_t, open, &row->sketches) {
            sketch_free(&open->sketch);
        }
        buffer_free(&row->sketches);
    }
    HASH_CLEAR(hh, intake->open_rows);
}
