#include "shim/record/rows.h"

#include "shim/host/lock.h"
#include "shim/host/numbered.h"
#include "shim/host/problems.h"
#include "shim/record/calls.h"
#include "shim/record/definitions.h"
#include "shim/record/functions.h"
#include "shim/record/gemms.h"

enum { CACHE_LINE_SIZE = 64, TALLIES_KEPT_APART = 1 << 14 };

/* How many shapes one function has had under one label. */
typedef struct {
    uint32_t function;
    uint32_t label;
    uint32_t shapes;
} family_t;

static numbered_t rows = {.item_size = sizeof(row_t), .key_size = sizeof(packed_key_t)};
static numbered_t tallies = {.item_size = sizeof(tally_t)};
static numbered_t shapes = {.item_size = sizeof(shape_t), .key_size = sizeof(shape_t)};
static numbered_t families = {.item_size = sizeof(family_t),
                              .key_size = offsetof(family_t, shapes)};

/* How many the sender may read. A replay's row and those of its nodes appear together. */
static _Atomic uint32_t rows_shown;
static _Atomic uint32_t tallies_shown;

static uint32_t rows_of_calls; /* which have a limit of their own */
static bool folding;
static uint32_t generation; /* the forks that led to this process */

/* False if its shape has no number, and with `may_add` could not get one. */
static bool pack(const row_key_t *key, bool may_add, packed_key_t *packed)
{
    *packed = (packed_key_t){.function = key->function,
                             .graph = key->graph,
                             .label = key->label,
                             .call_site = key->call_site,
                             .gemm = key->gemm,
                             .parameter_bytes = key->parameter_bytes,
                             .device = key->device,
                             .kind = key->kind};
    if (memcmp(&key->shape, &(shape_t){0}, sizeof key->shape) == 0) {
        return true;
    }
    packed->shape = numbered_find(&shapes, &key->shape);
    if (!packed->shape && may_add && shapes.count < (1 << SHAPE_BITS) - 1) {
        packed->shape = numbered_insert(&shapes, &key->shape);
    }
    return packed->shape != 0;
}

row_t *rows_find(const row_key_t *key)
{
    packed_key_t packed;
    uint32_t number = pack(key, false, &packed) ? numbered_find(&rows, &packed) : 0;
    return number ? numbered_at(&rows, number) : NULL;
}

/* The row that is to be added next. Without room for its shape, that is unknown. */
static row_t next_row(const row_key_t *key)
{
    row_t row = {.number = rows.count + 1};
    pack(key, true, &row.key);
    definitions_use(DEFINED_FUNCTION, key->function);
    definitions_use(DEFINED_GRAPH, key->graph);
    definitions_use(DEFINED_LABEL, key->label);
    definitions_use(DEFINED_GEMM, key->gemm & GEMMS_MAX);
    return row;
}

row_t *rows_add_replay(const row_key_t *key, time_history_t *history, bool collective,
                       const replay_kernel_t *kernels, size_t count)
{
    row_t row = next_row(key);
    row.history = history;
    row.collective = collective;
    if (!numbered_reserve(&rows, 1 + count) || !numbered_insert(&rows, &row)) {
        return NULL;
    }
    /* A child learns anew. It finds that out here, so that a fork need not visit each function. */
    if (history && history->generation != generation) {
        *history = (time_history_t){.generation = generation};
    }
    for (size_t i = 0; i < count; i++) {
        row_key_t node_key = *key;
        node_key.kind = TRACK__ROW__KIND__GRAPH_NODE;
        node_key.function = kernels[i].function->number;
        node_key.shape = kernels[i].shape;
        node_key.gemm = kernels[i].gemm;
        row_t node = next_row(&node_key);
        node.per_replay = kernels[i].launches;
        numbered_append(&rows, &node);
    }
    rows_of_calls += key->kind == ROW_OF_CALLS;
    rows_shown = rows.count;
    return numbered_at(&rows, row.number);
}

row_t *rows_add(const row_key_t *key, time_history_t *history, bool collective)
{
    return rows_add_replay(key, history, collective, NULL, 0);
}

static bool admit_another_shape(const row_key_t *key)
{
    family_t like = {key->function, key->label, 0};
    uint32_t number = numbered_find(&families, &like);
    number = number ? number : numbered_insert(&families, &like);
    family_t *family = number ? numbered_at(&families, number) : NULL;
    if (!family || family->shapes == GRIDS_PER_FUNCTION_MAX) {
        return false;
    }
    family->shapes++;
    return true;
}

bool rows_have_room(size_t count)
{
    return !folding && rows.count - rows_of_calls + count <= ROWS_MAX;
}

void rows_fold(row_key_t *key)
{
    problem_count_locked(
        PROBLEM_ROWS_FOLDED, 1,
        folding ? "the session has reached the daemon's max-rows, or a third of its max-size"
                : "a process keeps 262144 rows");
    key->shape = (shape_t){0};
    key->label = key->call_site = key->gemm = 0;
}

row_t *rows_intern(row_key_t key, time_history_t *history, bool collective)
{
    row_t *row = rows_find(&key);
    if (row) {
        return row;
    }
    if (!rows_have_room(1)) {
        rows_fold(&key);
        row = rows_find(&key);
    } else if (!admit_another_shape(&key)) {
        key.shape = (shape_t){0};
        key.gemm = 0;
        row = rows_find(&key);
    }
    return row ? row : rows_add(&key, history, collective);
}

void rows_fold_from_now(void)
{
    folding = true;
}

bool rows_are_scarce(void)
{
    return folding || rows.count - rows_of_calls >= ROWS_MAX / 4;
}

/* Two threads that count in one cache line slow each other down. Among many tallies that is rare.
 */
static void leave_gap_before_tally(uint16_t thread)
{
    if (tallies.count == 0 || tallies.count >= TALLIES_KEPT_APART ||
        rows_tally_at(tallies.count)->thread == thread) {
        return;
    }
    for (size_t gap = 0; gap < CACHE_LINE_SIZE; gap += sizeof(tally_t)) {
        numbered_append(&tallies, &(tally_t){0});
    }
}

uint32_t rows_tally(row_t *row, uint16_t thread)
{
    for (uint32_t number = row->newest_tally; number;) {
        const tally_t *tally = rows_tally_at(number);
        if (tally->thread == thread) {
            return number;
        }
        number = tally->earlier_tally;
    }
    leave_gap_before_tally(thread);
    uint32_t number = numbered_append(&tallies, &(tally_t){.row_number = row->number,
                                                           .countdown = 1,
                                                           .row = row,
                                                           .earlier_tally = row->newest_tally,
                                                           .thread = thread});
    if (number) {
        row->newest_tally = tallies_shown = number;
    }
    return number;
}

uint32_t rows_count(void)
{
    return rows_shown;
}

uint32_t rows_tally_count(void)
{
    return tallies_shown;
}

const row_t *rows_at(uint32_t number)
{
    return numbered_at(&rows, number);
}

tally_t *rows_tally_at(uint32_t number)
{
    return numbered_at(&tallies, number);
}

static void append_definition(const row_t *row, buffer_t *batch)
{
    const packed_key_t *key = &row->key;
    shape_t shape = key->shape ? *(const shape_t *)numbered_at(&shapes, key->shape) : (shape_t){0};
    uint64_t grid[] = {shape.grid[0], shape.grid[1], shape.grid[2]};
    uint64_t block[] = {shape.block[0], shape.block[1], shape.block[2]};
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
    if (key->kind == ROW_OF_CALLS) {
        shim_lock();
        calls_define_locked(row, (call_kind_t){.code = shape.grid[0]}, message, batch);
        shim_unlock();
    } else {
        buffer_append_message(batch, &BATCH_OF(rows, &message)->base);
    }
}

bool rows_take(uint32_t *place, uint32_t last, buffer_t *batch, size_t limit)
{
    while (*place < last && batch->length < limit) {
        append_definition(rows_at(++*place), batch);
    }
    return *place >= last;
}

void rows_reset_in_child(void)
{
    generation++;
    rows_shown = tallies_shown = rows_of_calls = 0;
    calls_reset_in_child();
    numbered_reset_in_child(&rows);
    numbered_reset_in_child(&tallies);
    numbered_reset_in_child(&shapes);
    numbered_reset_in_child(&families);
}
