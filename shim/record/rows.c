#include "shim/record/rows.h"

#include "shim/record/pending.h"

/* How many shapes one function has had under one label. */
typedef struct {
    UT_hash_handle hh;
    uint64_t function_and_label;
    uint32_t shapes;
} family_t;

static row_t *rows;
static buffer_t rows_in_order; /* row_t *; a replay comes before its nodes */
static family_t *families;
static bool folding;

static size_t row_count(void)
{
    return BUFFER_COUNT(&rows_in_order, row_t *);
}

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
    message.n_grid = grid[0] ? COUNT_OF(grid) : 0;
    message.grid = grid;
    message.n_block = block[0] ? COUNT_OF(block) : 0;
    message.block = block;
    return PENDING_DEFINE(rows, &message);
}

static row_t *add(row_key_t key)
{
    row_t *row = calloc(1, sizeof *row);
    if (!row) {
        return NULL;
    }
    size_t before = rows_in_order.length;
    BUFFER_PUSH(&rows_in_order, row_t *, row);
    row->key = key;
    row->number = (uint32_t)row_count();
    if (rows_in_order.failed || !define(row)) {
        buffer_truncate(&rows_in_order, before);
        rows_in_order.failed = false;
        free(row);
        return NULL;
    }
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

row_t *rows_intern(row_key_t key)
{
    row_t *row = find(&key);
    if (row) {
        return row;
    }
    if (folding || row_count() >= ROWS_MAX) {
        problem_count_locked(PROBLEM_ROWS_FOLDED, 1, NULL);
        key.shape = (shape_t){0};
        key.label = key.call_site = 0;
    } else if (key.kind == TRACK__ROW__KIND__DIRECT && !admit_another_shape(&key)) {
        key.shape = (shape_t){0};
    }
    row = find(&key);
    if (!row && (row = add(key))) {
        HASH_ADD(hh, rows, key, sizeof key, row);
    }
    return row;
}

bool rows_add_node(const row_t *replay, uint32_t function, shape_t shape, uint32_t per_replay)
{
    row_key_t key = replay->key;
    key.kind = TRACK__ROW__KIND__GRAPH_NODE;
    key.function = function;
    key.shape = shape;
    row_t *row = add(key);
    if (row) {
        row->replay = replay;
        row->per_replay = per_replay;
    }
    return row != NULL;
}

void rows_fold_from_now(void)
{
    folding = true;
}

bool rows_are_scarce(void)
{
    return folding || row_count() >= ROWS_MAX / 4;
}

tally_t *rows_tally(row_t *row, const void *thread)
{
    tally_t *tally;
    LL_SEARCH_SCALAR(row->tallies, tally, thread, thread);
    if (!tally && (tally = malloc(sizeof *tally))) {
        *tally = (tally_t){.row_number = row->number, .countdown = 1, .row = row, .thread = thread};
        LL_PREPEND(row->tallies, tally);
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
    static buffer_t numbers;
    static buffer_t counts;
    buffer_clear(&numbers);
    buffer_clear(&counts);
    FOR_EACH(row_t *, item, &rows_in_order) {
        row_t *row = *item;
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
}

void rows_repeat(void)
{
    FOR_EACH(row_t *, row, &rows_in_order) {
        (*row)->reported = 0;
    }
}

void rows_reset_in_child(void)
{
    FOR_EACH(row_t *, row, &rows_in_order) {
        (*row)->inherited = tallied(*row);
        (*row)->reported = 0;
        (*row)->samples = 0;
    }
}
