#include "shim/record/rows.h"

#include "shim/record/gemms.h"
#include "shim/record/pending.h"

/* How many shapes one function has had under one label. */
typedef struct {
    UT_hash_handle hh;
    uint64_t function_and_label;
    uint32_t shapes;
} family_t;

static row_t *rows;
/* A replay comes before its nodes. The list only grows at its end, so the sender walks it unlocked.
 */
static row_t *_Atomic first_row;
static row_t *_Atomic *end_of_rows = &first_row;
static uint32_t row_count;
static family_t *families;
static bool folding;

static bool define(const row_t *row)
{
    const row_key_t *key = &row->key;
    uint64_t grid[] = {key->shape.grid[0], key->shape.grid[1], key->shape.grid[2]};
    uint64_t block[] = {key->shape.block[0], key->shape.block[1], key->shape.block[2]};
    Track__Row message = TRACK__ROW__INIT;
    message.number = row->number;
    SET_FIELD(&message, kind, key->kind);
    SET_FIELD(&message, function, key->function);
    SET_FIELD(&message, label, key->label);
    SET_FIELD(&message, device, key->device);
    SET_FIELD(&message, graph, key->graph);
    message.has_call_site = key->call_site != 0;
    message.call_site = key->call_site;
    message.has_parameter_bytes = key->parameter_bytes != 0;
    message.parameter_bytes = key->parameter_bytes;
    message.has_gemm = key->gemm != 0;
    message.gemm = key->gemm & GEMMS_MAX;
    message.has_later_in_gemm = message.later_in_gemm = (key->gemm & LATER_IN_GEMM) != 0;
    message.n_grid = grid[0] ? COUNT_OF(grid) : 0;
    message.grid = grid;
    message.n_block = block[0] ? COUNT_OF(block) : 0;
    message.block = block;
    return PENDING_DEFINE(rows, &message);
}

static row_t *add(row_t like)
{
    row_t *row = malloc(sizeof *row);
    like.number = row_count + 1;
    if (!row || !define(&like)) {
        free(row);
        return NULL;
    }
    *row = like;
    row_count++;
    *end_of_rows = row;
    end_of_rows = &row->next_in_order;
    return row;
}

static row_t *find(const row_key_t *key)
{
    row_t *row;
    HASH_FIND(hh, rows, key, sizeof *key, row);
    return row;
}

static bool admit_another_shape(const row_key_t *key)
{
    uint64_t name = (uint64_t)key->function << 32 | key->label;
    family_t *family;
    HASH_FIND(hh, families, &name, sizeof name, family);
    if (!family) {
        family = calloc(1, sizeof *family);
        if (!family) {
            return false;
        }
        family->function_and_label = name;
        HASH_ADD(hh, families, function_and_label, sizeof name, family);
        if (!family->hh.tbl) {
            free(family);
            return false;
        }
    }
    if (family->shapes == GRIDS_PER_FUNCTION_MAX) {
        return false;
    }
    family->shapes++;
    return true;
}

row_t *rows_intern(row_key_t key, time_history_t *history, bool collective)
{
    row_t *row = find(&key);
    if (row) {
        return row;
    }
    if (folding || row_count >= ROWS_MAX) {
        problem_count_locked(PROBLEM_ROWS_FOLDED, 1, NULL);
        key.shape = (shape_t){0};
        key.label = key.call_site = key.gemm = 0;
    } else if (key.kind == TRACK__ROW__KIND__DIRECT && !admit_another_shape(&key)) {
        key.shape = (shape_t){0};
        key.gemm = 0;
    }
    row = find(&key);
    if (!row && (row = add((row_t){.key = key, .history = history, .collective = collective}))) {
        HASH_ADD(hh, rows, key, sizeof key, row);
    }
    return row;
}

const row_t *rows_add_node(const row_t *replay, uint32_t function, shape_t shape, uint32_t gemm,
                           uint32_t per_replay)
{
    row_key_t key = replay->key;
    key.kind = TRACK__ROW__KIND__GRAPH_NODE;
    key.function = function;
    key.shape = shape;
    key.gemm = gemm;
    return add((row_t){.key = key, .replay = replay, .per_replay = per_replay});
}

void rows_fold_from_now(void)
{
    folding = true;
}

bool rows_are_scarce(void)
{
    return folding || row_count >= ROWS_MAX / 4;
}

tally_t *rows_tally(row_t *row, const void *thread)
{
    tally_t *tally;
    LL_SEARCH_SCALAR(atomic_load(&row->tallies), tally, thread, thread);
    if (!tally && (tally = malloc(sizeof *tally))) {
        *tally = (tally_t){.row_number = row->number, .countdown = 1, .row = row, .thread = thread};
        tally->next = row->tallies;
        row->tallies = tally;
    }
    return tally;
}

static uint64_t tallied(const row_t *row)
{
    uint64_t launches = 0;
    for (tally_t *tally = row->tallies; tally; tally = tally->next) {
        launches += LOAD_RELAXED(&tally->launches);
    }
    return launches;
}

void rows_take_counts(buffer_t *batch)
{
    buffer_t numbers = {0};
    buffer_t counts = {0};
    for (row_t *row = first_row; row; row = row->next_in_order) {
        uint64_t launches =
            row->replay ? row->replay->reported * row->per_replay : tallied(row) - row->inherited;
        if (launches != row->reported) {
            row->reported = launches;
            BUFFER_PUSH(&numbers, uint32_t, row->number);
            BUFFER_PUSH(&counts, uint64_t, launches);
        }
    }
    if (numbers.failed || counts.failed) {
        rows_repeat();
    } else if (numbers.length > 0) {
        Track__Counts message = TRACK__COUNTS__INIT;
        LEND_ARRAY(&message, rows, &numbers);
        LEND_ARRAY(&message, launches, &counts);
        Track__Batch piece = TRACK__BATCH__INIT;
        piece.counts = &message;
        buffer_append_message(batch, &piece.base);
    }
    buffer_free(&numbers);
    buffer_free(&counts);
}

void rows_repeat(void)
{
    for (row_t *row = first_row; row; row = row->next_in_order) {
        row->reported = 0;
    }
}

void rows_reset_in_child(void)
{
    for (row_t *row = first_row; row; row = row->next_in_order) {
        row->inherited = tallied(row);
        row->reported = 0;
        row->samples = 0;
        if (row->history) {
            *row->history = (time_history_t){0};
        }
    }
}
