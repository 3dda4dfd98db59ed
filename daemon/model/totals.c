#include "daemon/model/totals.h"

#include <math.h>
#include <stdlib.h>

enum { MEDIAN_SAMPLES_MIN = 3, FEW_SAMPLES = 5, P99_SAMPLES_MIN = 100 };
static const double DURATION_MAX_NS = 9e18;

static void add_samples(totals_t *totals, time_sum_t *time, const launch_row_t *row,
                        const row_estimate_t *estimate)
{
    const Track__StoredRow *stored = row->stored;
    double weight = 0;
    for (int merging = 0; merging < 2; merging++) {
        for (size_t i = 0; i < stored->n_sketches; i++) {
            const Track__StoredSketch *sketch = stored->sketches[i];
            sample_meaning_t meaning =
                sketch_meaning(sketch, row->row, row->device, estimate->stamp_ns);
            if (meaning.is_usable && !merging) {
                weight += stored_sketch_weight(sketch);
            } else if (meaning.is_usable &&
                       sketch_merge(&time->sketch, sketch, (double)stored->launches / weight,
                                    meaning.offset_ns +
                                        sketch_quantile_offset_ns(sketch, row->device))) {
                totals->methods |= 1U << sketch->method;
            }
        }
    }
    time->sketched_launches += stored->launches;
    require_memory(!sketch_failed(&time->sketch));
}

static void add_variance(double variance, double freedom, double *sum, double *squares_by_freedom)
{
    *sum += variance;
    *squares_by_freedom += variance * variance / fmax(1, freedom);
}

static void add_shared_error(buffer_t *errors, const shared_error_t *more)
{
    /* Neighbouring rows often share a pool, and time_error_ns merges the rest. */
    size_t count = BUFFER_COUNT(errors, shared_error_t);
    for (size_t back = 1; back <= count && back <= SHARED_ERRORS_MAX; back++) {
        shared_error_t *earlier = &BUFFER_ITEMS(errors, shared_error_t)[count - back];
        if (earlier->pool == more->pool) {
            earlier->borrowed += more->borrowed;
            earlier->covariance += more->covariance;
            return;
        }
    }
    buffer_append(errors, more, sizeof *more);
    require_memory(!errors->failed);
}

static double flat_total_ns(const row_estimate_t *estimate)
{
    return estimate->kind == TIME_WAITING ? estimate->total_ns
                                          : fmax(0, estimate->total_ns - estimate->kernels_ns);
}

static void add_row(totals_t *totals, const launch_row_t *row, bool flat)
{
    const Track__StoredRow *stored = row->stored;
    totals->launches += stored->launches;
    totals->graph_launches += row->kind->is_in_graph ? stored->launches : 0;
    for (size_t i = 0; i < stored->n_sketches && !row->device->calibration.gated.is_known; i++) {
        uint32_t method = stored->sketches[i]->method;
        bool is_gated = method == TRACK__TIMING_METHOD__GATED_EVENTS ||
                        method == TRACK__TIMING_METHOD__GATED_COLD ||
                        method == TRACK__TIMING_METHOD__STREAM_STAMPS ||
                        method == TRACK__TIMING_METHOD__GATED_STAMPS;
        totals->uncalibrated_samples += is_gated ? stored->sketches[i]->samples : 0;
    }
    const row_estimate_t *estimate = estimate_of_row(row);
    if (!estimate->is_known) {
        return;
    }
    time_sum_t *time =
        &totals->times[flat && estimate->kind == TIME_IN_GRAPH ? TIME_DEVICE : estimate->kind];
    time->launches += stored->launches;
    time->estimated_launches += estimate->is_borrowed ? stored->launches : 0;
    time->total_ns += flat ? flat_total_ns(estimate) : estimate->total_ns;
    add_variance(estimate->variance, estimate->freedom, &time->variance, &time->squares_by_freedom);
    for (size_t i = 0; i < estimate->shared_count; i++) {
        add_shared_error(&time->shared_errors, &estimate->shared[i]);
    }
    if (estimate->is_sum_of_kernels) {
        totals->methods |= 1U << TRACK__TIMING_METHOD__STAMPS;
    } else if (!estimate->is_borrowed && !(flat && estimate->kernels_ns > 0)) {
        add_samples(totals, time, row, estimate);
    }
}

void totals_add_row(totals_t *totals, const launch_row_t *row)
{
    add_row(totals, row, false);
}

void totals_add_row_flat(totals_t *totals, const launch_row_t *row)
{
    add_row(totals, row, true);
}

number_t known_duration(double ns)
{
    return KNOWN_IF(ns >= 1, llround(fmin(ns, DURATION_MAX_NS)));
}

number_t row_time_ns(const launch_row_t *row, time_kind_t kind)
{
    const row_estimate_t *estimate = estimate_of_row(row);
    return known_duration(estimate->kind == kind ? estimate->total_ns : 0);
}

number_t row_flat_time_ns(const launch_row_t *row)
{
    const row_estimate_t *estimate = estimate_of_row(row);
    return known_duration(estimate->kind == TIME_WAITING ? 0 : flat_total_ns(estimate));
}

static number_t quantile(const time_sum_t *time, double fraction, bool has_enough)
{
    const sketch_t *sketch = &time->sketch;
    bool all_were_timed = sketch->samples > 0 && sketch->samples >= time->sketched_launches;
    return (has_enough || all_were_timed) && sketch->weights.length > 0
               ? known_duration(sketch_quantile(sketch, fraction))
               : (number_t){0};
}

number_t time_total_ns(const time_sum_t *time)
{
    return known_duration(time->total_ns);
}

number_t time_mean_ns(const time_sum_t *time)
{
    return known_duration(time->launches ? time->total_ns / (double)time->launches : 0);
}

number_t time_median_ns(const time_sum_t *time)
{
    return quantile(time, 0.5, time->sketch.samples >= MEDIAN_SAMPLES_MIN);
}

number_t time_p99_ns(const time_sum_t *time)
{
    return quantile(time, 0.99, sketch_effective_samples(&time->sketch) >= P99_SAMPLES_MIN);
}

static int by_pool(const void *left, const void *right)
{
    uint64_t a = ((const shared_error_t *)left)->pool;
    uint64_t b = ((const shared_error_t *)right)->pool;
    return (a > b) - (a < b);
}

number_t time_error_ns(const time_sum_t *time)
{
    double variance = time->variance;
    double squares_by_freedom = time->squares_by_freedom;
    shared_error_t *errors = BUFFER_ITEMS(&time->shared_errors, shared_error_t);
    size_t count = BUFFER_COUNT(&time->shared_errors, shared_error_t);
    if (count > 1) {
        qsort(errors, count, sizeof *errors, by_pool);
    }
    for (size_t first = 0, end = 0; first < count; first = end) {
        double borrowed = 0;
        double covariance = 0;
        for (; end < count && errors[end].pool == errors[first].pool; end++) {
            borrowed += errors[end].borrowed;
            covariance += errors[end].covariance;
        }
        add_variance(borrowed * (borrowed * errors[first].variance + 2 * covariance),
                     errors[first].freedom, &variance, &squares_by_freedom);
    }
    /* Student's t for 95%, within 1% from 3 degrees of freedom on. */
    double inverse_freedom = variance > 0 ? squares_by_freedom / (variance * variance) : 0;
    double error = (1.96 + inverse_freedom * (2.37 + 3.9 * inverse_freedom)) * sqrt(variance);
    return KNOWN_IF(time_total_ns(time).known && isfinite(error),
                    llround(fmin(error, DURATION_MAX_NS)));
}

double time_median_error_ns(const time_sum_t *time)
{
    static const double QUARTILES_IN_DEVIATIONS = 1.35;
    static const double MEDIAN_TO_MEAN_ERROR = 1.25;
    static const double LEAST_DEVIATION_OF_FEW = 0.1; /* they say little of their own spread */
    const sketch_t *sketch = &time->sketch;
    double deviation =
        (sketch_quantile(sketch, 0.75) - sketch_quantile(sketch, 0.25)) / QUARTILES_IN_DEVIATIONS;
    if (sketch->samples < FEW_SAMPLES) {
        deviation = fmax(deviation, LEAST_DEVIATION_OF_FEW * sketch_quantile(sketch, 0.5));
    }
    /* Where times fall into two groups, a few samples more or less move the median across the gap.
     */
    double root = sqrt(fmax(1, sketch_effective_samples(sketch)));
    double median_ns = sketch_quantile(sketch, 0.5);
    double reach_ns = fmax(sketch_quantile(sketch, fmin(1, 0.5 + 1 / root)) - median_ns,
                           median_ns - sketch_quantile(sketch, fmax(0, 0.5 - 1 / root)));
    return fmax(MEDIAN_TO_MEAN_ERROR * deviation / root, reach_ns / 3);
}

void totals_free(totals_t *totals)
{
    for (time_kind_t kind = 0; kind < TIME_KINDS; kind++) {
        sketch_free(&totals->times[kind].sketch);
        buffer_free(&totals->times[kind].shared_errors);
    }
}
