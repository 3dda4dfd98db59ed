#include "daemon/query/launches/throughput.h"

#include <math.h>
#include <string.h>
#include <uthash.h>

#include "daemon/model/totals.h"
#include "daemon/query/launches/rates.h"

/* A kernel that several call sites launch has several rows, and one median. */
typedef struct part {
    UT_hash_handle hh;
    uint64_t key[5];
    totals_t totals;
    call_t *call;
} part_t;

struct call {
    UT_hash_handle hh;
    uint64_t label_and_device;
    double ns;
    bool untimed;
    uint64_t most_launches; /* of any row, in the entry that a point has for ANY_DEVICE */
};

static const uint32_t ANY_DEVICE = UINT32_MAX;

/* A row with so many times fewer launches than another of its point only sets the benchmark up. */
enum { LOOP_TO_SET_UP = 10 };

/* The label whose work this row does, or NULL. */
static const Track__Label *work_of(const launch_row_t *row)
{
    const Track__Label *work = row->label_facts->work;
    if (!work || launch_row_is_overhead(row)) {
        return NULL;
    }
    return (work->kernels ? kernel_matches(row->kernel, work->kernels)
                          : row->kernel->variant != NULL)
               ? work
               : NULL;
}

static bool has_result(const launch_row_t *row)
{
    const Track__PointResult *result = row->label_facts->result;
    return result && result->n_values > 0 && !launch_row_is_overhead(row);
}

static call_t *call_of(calls_t *calls, walk_t *walk, uint32_t label, uint32_t device)
{
    uint64_t key = (uint64_t)label << 32 | device;
    call_t *call;
    HASH_FIND(hh, calls->calls, &key, sizeof key, call);
    if (!call) {
        call = ARENA_ARRAY(&walk->definitions.arena, call_t, 1);
        call->label_and_device = key;
        HASH_ADD(hh, calls->calls, label_and_device, sizeof key, call);
    }
    return call;
}

static void add_part(part_t **parts, call_t *call, const launch_row_t *row, arena_t *arena)
{
    const Track__Row *shape = row->row;
    part_t wanted = {.key = {(uint64_t)row->label_facts->unranged << 32 | shape->device,
                             (uint64_t)shape->function << 32 | shape->graph},
                     .call = call};
    for (size_t i = 0; i < shape->n_grid && i < 3; i++) {
        wanted.key[2 + i] = shape->grid[i];
    }
    part_t *part;
    HASH_FIND(hh, *parts, wanted.key, sizeof wanted.key, part);
    if (!part) {
        part = arena_copy(arena, &wanted, sizeof wanted);
        HASH_ADD(hh, *parts, key, sizeof part->key, part);
    }
    (row->kind->is_replay ? totals_add_row : totals_add_row_flat)(&part->totals, row);
}

/* From all the rows, so that --kernel does not change what a call takes. */
static void read_calls(calls_t *calls, walk_t *walk)
{
    part_t *parts = NULL;
    scan_t scan = walk_scan_rows(walk);
    launch_row_t row;
    while (launch_rows_next(&walk->definitions, &scan, &row)) {
        const Track__Label *work = work_of(&row);
        if (work) {
            add_part(&parts, call_of(calls, walk, work->number, row.row->device), &row,
                     &walk->definitions.arena);
        }
        if (has_result(&row)) {
            call_t *point = call_of(calls, walk, row.label_facts->result->label, ANY_DEVICE);
            point->most_launches = row.stored->launches > point->most_launches
                                       ? row.stored->launches
                                       : point->most_launches;
        }
    }
    for (part_t *part = parts; part; part = part->hh.next) {
        number_t median = time_median_ns(&part->totals.times[TIME_DEVICE]);
        part->call->ns += (double)median.value;
        part->call->untimed |= !median.known;
        totals_free(&part->totals);
    }
    HASH_CLEAR(hh, parts);
    calls->read = true;
}

static void add_result(throughput_t *work, calls_t *calls, walk_t *walk, const launch_row_t *row)
{
    const Track__PointResult *result = row->label_facts->result;
    arena_t *arena = &walk->query->arena;
    uint64_t most = call_of(calls, walk, result->label, ANY_DEVICE)->most_launches;
    work->is_in_loop |= row->kind->is_replay || row->stored->launches > most / LOOP_TO_SET_UP;
    if (!work->result) {
        work->result = arena_message(arena, &result->base);
        work->result_label =
            arena_text(arena, definitions_label(&walk->definitions, result->label));
        work->result_params =
            arena_text(arena, definitions_label_facts(&walk->definitions, result->label)->params);
    }
    work->results_differ |= work->result->values[0] != result->values[0];
}

/* The benchmark's own figure as that rate, or NAN. */
static double result_in(const throughput_t *work, rate_t rate)
{
    for (size_t i = 0; work->result && !work->results_differ && i < work->result->n_values; i++) {
        double value = rate_convert(work->result->values[i], work->result->units[i], rate);
        if (!isnan(value)) {
            return value;
        }
    }
    return NAN;
}

void throughput_add_row(throughput_t *work, calls_t *calls, walk_t *walk, const launch_row_t *row)
{
    const Track__Label *stated = work_of(row);
    if ((stated || has_result(row)) && !calls->read) {
        read_calls(calls, walk);
    }
    if (has_result(row)) {
        add_result(work, calls, walk, row);
    }
    if (!stated) {
        return;
    }
    if (work->rows++ == 0) {
        work->label =
            arena_text(&walk->query->arena, definitions_label(&walk->definitions, stated->number));
        work->params =
            arena_text(&walk->query->arena,
                       definitions_label_facts(&walk->definitions, stated->number)->params);
        work->flops = stated->flops;
        work->bytes = stated->bytes;
    }
    const call_t *call = call_of(calls, walk, stated->number, row->row->device);
    work->mixed |= work->flops != stated->flops || work->bytes != stated->bytes;
    work->untimed |= call->untimed;
    work->call_ns_sum += call->ns;
}

void throughput_add_cells(const throughput_t *work, double gemm_tflops, const call_sums_t *copies,
                          answer_t *answer)
{
    bool agreed = work->rows > 0 && !work->mixed;
    double call_ns =
        agreed && !work->untimed ? fmin(work->call_ns_sum / (double)work->rows, 9e18) : NAN;
    double flops = agreed && work->flops > 0 ? work->flops : NAN;
    double bytes = agreed && work->bytes > 0 ? work->bytes : NAN;
    answer_text(answer, "work_label", work->label);
    answer_json(answer, "work_params", work->params);
    answer_real(answer, "flops", flops);
    if (copies) {
        answer_bytes(answer, "bytes", isfinite(bytes) ? KNOWN(fmin(bytes, 9e18)) : copies->bytes);
    } else {
        answer_real(answer, "bytes", bytes);
    }
    answer_duration(answer, "call_ns", KNOWN_IF(isfinite(call_ns), llround(call_ns)));
    double returned = work->is_in_loop ? result_in(work, RATE_TFLOPS) : NAN;
    answer_real(answer, "tflops",
                work->rows > 0       ? flops / call_ns / 1000
                : isfinite(returned) ? returned
                                     : gemm_tflops);
    answer_real(answer, "gbps",
                work->rows > 0               ? bytes / call_ns
                : copies && copies->rows > 0 ? call_sums_gbps(copies)
                : work->is_in_loop           ? result_in(work, RATE_GBPS)
                                             : NAN);
}

void throughput_add_result_cells(const throughput_t *work, answer_t *answer)
{
    const Track__PointResult *result = work->results_differ ? NULL : work->result;
    answer_real(answer, "result", result ? result->values[0] : NAN);
    answer_text(answer, "result_unit", result ? result->units[0] : NULL);
    answer_text(answer, "result_plot", result ? result->plot : NULL);
    answer_text(answer, "result_line", result ? result->line : NULL);
    answer_text(answer, "result_label", result ? work->result_label : NULL);
    answer_json(answer, "result_params", result ? work->result_params : NULL);
    answer_real(answer, "result_tflops", result_in(work, RATE_TFLOPS));
    answer_real(answer, "result_gbps", result_in(work, RATE_GBPS));
}

void calls_free(calls_t *calls)
{
    HASH_CLEAR(hh, calls->calls);
}
