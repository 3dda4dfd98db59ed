#include "daemon/model/timing/estimates.h"

#include <math.h>
#include <uthash.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "daemon/model/row_sets.h"
#include "daemon/model/timing/pools.h"

struct estimates {
    pooled_row_t *rows; /* by number */
    size_t count;
    pooled_row_t **sorted; /* room to put them in other orders */
};

typedef struct {
    UT_hash_handle hh;
    uint32_t number;
    sketch_t stamps_alone;
    double stamp_ns;
} graph_t;

static graph_t *graph_numbered(graph_t **graphs, uint32_t number, arena_t *arena)
{
    graph_t *graph;
    HASH_FIND(hh, *graphs, &number, sizeof number, graph);
    if (!graph) {
        graph = ARENA_ARRAY(arena, graph_t, 1);
        graph->number = number;
        HASH_ADD(hh, *graphs, number, sizeof number, graph);
    }
    return graph;
}

static moments_t moments_of(const Track__StoredSketch *sketch, double offset_ns)
{
    double weight = stored_sketch_weight(sketch);
    if (sketch->mapping != SKETCH_MAPPING || sketch->n_buckets != sketch->n_weights ||
        sketch->samples == 0 || !(weight > 0) || !(sketch->squared_weights > 0)) {
        return (moments_t){0};
    }
    moments_t buckets = {0};
    for (size_t i = 0; i < sketch->n_buckets; i++) {
        moments_merge(&buckets, (moments_t){.weight = sketch->weights[i],
                                            .mean_ns = sketch_bucket_ns(sketch->buckets[i])});
    }
    return (moments_t){(double)sketch->samples, weight, sketch->squared_weights,
                       sketch->weighted_sum_ns / weight - offset_ns, buckets.variance};
}

/* A node's stamps are taken off later, when all of its graph's replays have been read. */
static pooled_row_t read_row(definitions_t *definitions, uint32_t number,
                             const Track__StoredRow *stored)
{
    const Track__Row *row = stored->row;
    const Track__Graph *graph =
        row->graph ? definitions_graph(definitions, row->graph)->graph : NULL;
    uint64_t grid[7] = {row->gemm};
    for (size_t i = 0; i < 3; i++) {
        grid[1 + i] = i < row->n_grid ? row->grid[i] : 0;
        grid[4 + i] = i < row->n_block ? row->block[i] : 0;
    }
    pooled_row_t read = {
        .number = number,
        .kind = row_kind(row),
        .kernel = row->function,
        .graph = row->graph,
        .gemm = row->gemm,
        .later_in_gemm = row->later_in_gemm,
        .label_and_device = (uint64_t)row->label << 32 | row->device,
        .launches = (double)stored->launches,
        .size = row->gemm ? definitions_gemm(definitions, row->gemm)->flops
                          : (double)grid[1] * (double)grid[2] * (double)grid[3],
        .function = {(uint64_t)row->function << 32 |
                         (graph && graph->has_family ? graph->family : row->graph),
                     (uint64_t)row->device << 32 | (uint32_t)row->kind << 1 | (row->gemm != 0)},
        .pool = XXH3_64bits(grid, sizeof grid),
        .estimate.stamp_ns = NAN,
    };
    if (read.kind->is_replay) {
        read.size = graph ? (double)graph->blocks : 0;
        read.pool = row->graph;
    }
    /* A short copy may have no time at all, and must not borrow a long one's. */
    if (read.kind->is_call) {
        read.function[0] = row->least_bytes;
        read.function[1] |= (uint32_t)row->source << 8 | (uint32_t)row->destination << 16;
    }
    const device_t *device = definitions_device(definitions, row->device);
    for (size_t i = 0; i < stored->n_sketches; i++) {
        sample_meaning_t meaning =
            sketch_meaning(stored->sketches[i], row, device, read.kind->is_in_graph ? 0 : NAN);
        if (meaning.is_usable && (read.own.weight == 0 || meaning.kind == read.estimate.kind)) {
            read.estimate.kind = meaning.kind;
            moments_merge(&read.own, moments_of(stored->sketches[i], meaning.offset_ns));
        }
    }
    return read;
}

/* The device's clock ticks coarsely, which a mean sees through; the median keeps stalls out. */
static double usual_stamp_ns(const sketch_t *alone)
{
    static const double TICK_NS = 32;
    if (alone->weights.length == 0) {
        return NAN;
    }
    double median_ns = sketch_quantile(alone, 0.5);
    return fmin(fmax(alone->weighted_sum_ns / alone->total_weight, median_ns - TICK_NS),
                median_ns + TICK_NS);
}

static void read_rows(definitions_t *definitions, const row_set_t *set, estimates_t *estimates)
{
    graph_t *graphs = NULL;
    buffer_t rows = {0};
    for (const numbered_row_t *row = set->rows; row < set->rows + set->count; row++) {
        const Track__StoredRow *stored = row->stored;
        if (stored->row && row_kind(stored->row)->name) {
            BUFFER_PUSH(&rows, pooled_row_t, read_row(definitions, row->number, stored));
        }
        for (size_t i = 0; stored->row && i < stored->n_sketches; i++) {
            if (stored->sketches[i]->method == TRACK__TIMING_METHOD__STAMPS_ALONE) {
                sketch_t *alone =
                    &graph_numbered(&graphs, stored->row->graph, set->arena)->stamps_alone;
                sketch_merge(alone, stored->sketches[i], 1, 0);
                require_memory(!sketch_failed(alone));
            }
        }
    }
    for (graph_t *graph = graphs; graph; graph = graph->hh.next) {
        graph->stamp_ns = usual_stamp_ns(&graph->stamps_alone);
        sketch_free(&graph->stamps_alone);
    }
    FOR_EACH(pooled_row_t, row, &rows) {
        graph_t *graph = NULL;
        if (row->kind->is_in_graph) {
            HASH_FIND(hh, graphs, &row->graph, sizeof row->graph, graph);
            const device_t *device =
                definitions_device(definitions, (uint32_t)row->label_and_device);
            row->estimate.stamp_ns =
                graph ? calibration_in_graph_ns(&device->calibration, graph->stamp_ns) : NAN;
            row->own.mean_ns -= row->estimate.stamp_ns;
        }
        /* It is also not finite if the store has nonsense. */
        row->own = isfinite(row->own.mean_ns + row->own.variance + row->own.weight)
                       ? row->own
                       : (moments_t){0};
        row->own.mean_ns = fmax(0, row->own.mean_ns);
    }
    HASH_CLEAR(hh, graphs);
    estimates->count = BUFFER_COUNT(&rows, pooled_row_t);
    estimates->rows = arena_adopt(set->arena, &rows);
}

#define ORDER(a, b) (((a) > (b)) - ((a) < (b)))

static int by_function(const pooled_row_t *a, const pooled_row_t *b)
{
    return memcmp(a->function, b->function, sizeof a->function);
}

static int by_function_and_size(const void *left, const void *right)
{
    const pooled_row_t *a = *(pooled_row_t *const *)left;
    const pooled_row_t *b = *(pooled_row_t *const *)right;
    int order = by_function(a, b);
    order = order ? order : ORDER(a->size, b->size);
    order = order ? order : ORDER(a->pool, b->pool);
    return order ? order : ORDER(a->number, b->number);
}

static int by_call(const void *left, const void *right)
{
    const pooled_row_t *a = *(pooled_row_t *const *)left;
    const pooled_row_t *b = *(pooled_row_t *const *)right;
    int order = ORDER(a->gemm, b->gemm);
    order = order ? order : ORDER(a->graph, b->graph);
    return order ? order : ORDER(a->label_and_device, b->label_and_device);
}

/* A call can launch several kernels, and its rate is that of them all. */
static void share_flops(definitions_t *definitions, pooled_row_t **rows, size_t count)
{
    qsort(rows, count, sizeof(pooled_row_t *), by_call);
    for (size_t first = 0, end = 0; first < count; first = end) {
        double calls = 0;
        double ns = 0;
        for (; end < count && by_call(&rows[first], &rows[end]) == 0; end++) {
            calls += rows[end]->later_in_gemm ? 0 : rows[end]->launches;
            ns += rows[end]->estimate.is_known ? rows[end]->estimate.total_ns : NAN;
        }
        double flops = calls * definitions_gemm(definitions, rows[first]->gemm)->flops;
        for (size_t i = first; i < end && ns > 0; i++) {
            rows[i]->estimate.flops = flops * rows[i]->estimate.total_ns / ns;
        }
    }
}

/* A replay's nodes are the rows that follow it. */
static void add_up_kernels(definitions_t *definitions, pooled_row_t *replay,
                           const pooled_row_t *end)
{
    row_estimate_t sum = {
        .is_known = true, .is_sum_of_kernels = true, .kind = TIME_DEVICE, .stamp_ns = NAN};
    double launches = 0;
    double most = 0;
    pooled_row_t *node = replay + 1;
    for (; node < end && node->kind->is_in_graph && node->graph == replay->graph; node++) {
        const row_estimate_t *own = &node->estimate;
        launches += own->is_known ? node->launches : 0;
        if (own->is_known && own->kind == TIME_IN_GRAPH) {
            sum.total_ns += own->total_ns;
            sum.variance += own->variance;
            sum.freedom += own->freedom;
            sum.is_borrowed |= own->is_borrowed;
        }
        if ((own->is_known ? own->total_ns : node->launches / 1e9) > most) {
            most = own->is_known ? own->total_ns : node->launches / 1e9;
            sum.main_function = node->kernel;
        }
    }
    const Track__Graph *graph = definitions_graph(definitions, replay->graph)->graph;
    bool is_whole = graph && launches > 0 && launches == graph->kernel_nodes * replay->launches;
    if (is_whole && (!replay->estimate.is_known || replay->estimate.kind == TIME_WAITING)) {
        replay->estimate = sum;
    }
    /* Otherwise the replay's own time has their waiting in it, which must not count twice. */
    while (!replay->estimate.is_sum_of_kernels && --node > replay) {
        node->estimate.kind = TIME_IN_GRAPH;
    }
    replay->estimate.kernels_ns = sum.total_ns;
    replay->estimate.main_function = sum.main_function;
}

static int by_number(const void *number, const void *row)
{
    return ORDER(*(const uint32_t *)number, ((const pooled_row_t *)row)->number);
}

static const pooled_row_t *find_row(const estimates_t *estimates, uint32_t number)
{
    return bsearch(&number, estimates->rows, estimates->count, sizeof(pooled_row_t), by_number);
}

/* From the set's own samples. */
static estimates_t *estimate_rows(definitions_t *definitions, const row_set_t *set)
{
    estimates_t *estimates = ARENA_ARRAY(set->arena, estimates_t, 1);
    read_rows(definitions, set, estimates);
    size_t count = estimates->count;
    pooled_row_t **sorted = estimates->sorted = ARENA_ARRAY(set->arena, pooled_row_t *, count);
    for (size_t i = 0; i < count; i++) {
        sorted[i] = &estimates->rows[i];
    }
    qsort(sorted, count, sizeof(pooled_row_t *), by_function_and_size);
    uint64_t process[] = {definitions->process->session, definitions->process->number};
    uint64_t pool_ids = XXH3_64bits(process, sizeof process);
    for (size_t first = 0, end = 0; first < count; first = end) {
        while (end < count && by_function(sorted[first], sorted[end]) == 0) {
            end++;
        }
        pools_estimate(sorted + first, end - first, &pool_ids, set->arena);
    }
    return estimates;
}

/* A short window has no sample of a rare kernel, whose time should still be in the sum. The
 * kernel may have changed since, so the error is wide. */
static void borrow_from_life(definitions_t *definitions, estimates_t *estimates)
{
    static const double DEVIATION = 0.25;
    static const double FREEDOM = 3;
    for (pooled_row_t *row = estimates->rows; row < estimates->rows + estimates->count; row++) {
        if (row->estimate.is_known) {
            continue;
        }
        row_set_t *life = rows_of_life_by_series(definitions);
        life->estimates = life->estimates ? life->estimates : estimate_rows(definitions, life);
        const pooled_row_t *lender = find_row(life->estimates, row->number);
        if (lender && lender->estimate.is_known) {
            double total_ns = lender->estimate.total_ns / lender->launches * row->launches;
            row->estimate = (row_estimate_t){.is_known = true,
                                             .is_borrowed = true,
                                             .kind = lender->estimate.kind,
                                             .total_ns = total_ns,
                                             .variance = pow(DEVIATION * total_ns, 2),
                                             .freedom = FREEDOM,
                                             .stamp_ns = NAN};
        }
    }
}

static estimates_t *make_estimates(definitions_t *definitions, const row_set_t *set)
{
    estimates_t *estimates = estimate_rows(definitions, set);
    if (set->is_window) {
        borrow_from_life(definitions, estimates);
    }
    size_t with_shapes = 0;
    const pooled_row_t *end = estimates->rows + estimates->count;
    for (pooled_row_t *row = estimates->rows; row < end; row++) {
        if (row->kind->is_replay) {
            add_up_kernels(definitions, row, end);
        } else if (row->gemm) {
            estimates->sorted[with_shapes++] = row;
        }
    }
    share_flops(definitions, estimates->sorted, with_shapes);
    return estimates;
}

const row_estimate_t *estimate_of_row(const launch_row_t *row)
{
    static const row_estimate_t UNKNOWN = {.stamp_ns = NAN};
    row_set_t *set = rows_in_force(row->definitions);
    if (!set->estimates) {
        set->estimates = make_estimates(row->definitions, set);
    }
    const pooled_row_t *found = find_row(set->estimates, row->number);
    return found ? &found->estimate : &UNKNOWN;
}
