#include "daemon/model/totals.h"

#include "daemon/store/row_kinds.h"

#include <math.h>

enum { MEDIAN_SAMPLES_MIN = 3, FEW_SAMPLES = 5, P99_SAMPLES_MIN = 100 };
static const double DURATION_MAX_NS = 9e18;

void totals_add_row(totals_t *totals, const Track__StoredRow *row, const device_t *device)
{
    totals->launches += row->launches;
    if (row_kind(row->row)->is_in_graph) {
        totals->graph_launches += row->launches;
    }
    for (size_t i = 0; i < row->n_sketches; i++) {
        const Track__StoredSketch *sketch = row->sketches[i];
        double scale = (double)row->launches / stored_sketch_weight(sketch);
        if (sketch->method == TRACK__TIMING_METHOD__GATED_EVENTS && !device->calibrated) {
            totals->uncalibrated_samples += sketch->samples;
        } else if (sketch->method == TRACK__TIMING_METHOD__GATED_EVENTS &&
                   sketch_merge(&totals->device, sketch, scale, device->constant_ns)) {
            totals->timed_launches += row->launches;
            break;
        } else if (sketch->method == TRACK__TIMING_METHOD__TIMESTAMPS &&
                   sketch_merge(&totals->device, sketch, scale, 0)) {
            totals->timed_launches += row->launches;
            totals->stamped_launches += row->launches;
            break;
        } else if (sketch->method == TRACK__TIMING_METHOD__WAITING &&
                   sketch_merge(&totals->waiting, sketch, scale, 0)) {
            totals->waiting_launches += row->launches;
            break;
        }
    }
    require_memory(!sketch_failed(&totals->device) && !sketch_failed(&totals->waiting));
}

number_t known_duration(double ns)
{
    return KNOWN_IF(ns >= 1, llround(fmin(ns, DURATION_MAX_NS)));
}

static number_t quantile(const totals_t *totals, double fraction, bool has_enough)
{
    const sketch_t *sketch = &totals->device;
    bool all_were_timed = sketch->samples > 0 && sketch->samples >= totals->timed_launches;
    return has_enough || all_were_timed ? known_duration(sketch_quantile(sketch, fraction))
                                        : (number_t){0};
}

number_t totals_device_ns(const totals_t *totals)
{
    return known_duration(totals->device.weighted_sum_ns);
}

number_t totals_waiting_ns(const totals_t *totals)
{
    return known_duration(totals->waiting.weighted_sum_ns);
}

number_t totals_median_ns(const totals_t *totals)
{
    return quantile(totals, 0.5, totals->device.samples >= MEDIAN_SAMPLES_MIN);
}

double totals_median_error_ns(const totals_t *totals)
{
    static const double QUARTILES_IN_DEVIATIONS = 1.35;
    static const double MEDIAN_TO_MEAN_ERROR = 1.25;
    static const double LEAST_DEVIATION_OF_FEW = 0.1; /* they say little of their own spread */
    const sketch_t *sketch = &totals->device;
    double deviation =
        (sketch_quantile(sketch, 0.75) - sketch_quantile(sketch, 0.25)) / QUARTILES_IN_DEVIATIONS;
    if (sketch->samples < FEW_SAMPLES) {
        deviation = fmax(deviation, LEAST_DEVIATION_OF_FEW * sketch_quantile(sketch, 0.5));
    }
    return MEDIAN_TO_MEAN_ERROR * deviation / sqrt(fmax(1, sketch_effective_samples(sketch)));
}

number_t totals_mean_ns(const totals_t *totals)
{
    return known_duration(totals->timed_launches
                              ? totals->device.weighted_sum_ns / (double)totals->timed_launches
                              : 0);
}

number_t totals_p99_ns(const totals_t *totals)
{
    return quantile(totals, 0.99, sketch_effective_samples(&totals->device) >= P99_SAMPLES_MIN);
}

void totals_free(totals_t *totals)
{
    sketch_free(&totals->device);
    sketch_free(&totals->waiting);
}
