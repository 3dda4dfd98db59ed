#include "daemon/query/table/cells.h"

#include <math.h>

#include "daemon/model/json.h"

void kernel_add_variant_cells(const kernel_t *kernel, answer_t *answer)
{
    answer_text(answer, "variant", kernel->variant);
    answer_json(answer, "constexprs", kernel->constexprs);
    answer_json(answer, "constexpr_types", kernel->constexpr_types);
    answer_json(answer, "specialized", kernel->specialized);
    answer_json(answer, "signature", kernel->signature);
    answer_json(answer, "attributes", kernel->attributes);
    answer_json(answer, "options", kernel->options);
    answer_text(answer, "overridden", kernel->overridden);
    answer_text(answer, "binary_digest", kernel->binary_digest);
}

static const char *timing_of(const totals_t *totals)
{
    static const struct {
        unsigned methods;
        const char *name;
    } NAMES[] = {
        {1U << TRACK__TIMING_METHOD__GATED_EVENTS | 1U << TRACK__TIMING_METHOD__QUEUED_EVENTS |
             1U << TRACK__TIMING_METHOD__GATED_COLD | 1U << TRACK__TIMING_METHOD__QUEUED_COLD |
             1U << TRACK__TIMING_METHOD__STREAM_STAMPS | 1U << TRACK__TIMING_METHOD__GATED_STAMPS,
         "gated events"},
        {1U << TRACK__TIMING_METHOD__PLAIN_EVENTS, "plain events"},
        {1U << TRACK__TIMING_METHOD__TIMESTAMPS, "timestamps"},
        {1U << TRACK__TIMING_METHOD__STAMPS, "graph stamps"},
    };
    /* As long as there is device time, it alone is described. */
    bool has_device_time = totals->times[TIME_DEVICE].launches > 0;
    const char *name = NULL;
    for (size_t i = 0; i < COUNT_OF(NAMES); i++) {
        if (totals->methods & NAMES[i].methods &&
            !(name && NAMES[i].methods == 1U << TRACK__TIMING_METHOD__STAMPS)) {
            name = name ? "mixed" : NAMES[i].name;
        }
    }
    if (!name && totals->times[TIME_WAITING].launches > 0 && !has_device_time) {
        return "waiting";
    }
    return name || !(has_device_time || totals->times[TIME_IN_GRAPH].launches) ? name : "estimated";
}

void totals_add_cells(const totals_t *totals, answer_t *answer)
{
    const time_sum_t *device = &totals->times[TIME_DEVICE];
    answer_integer(answer, "launches", KNOWN(totals->launches));
    answer_integer(answer, "graph_launches", KNOWN(totals->graph_launches));
    answer_integer(answer, "timed_launches", KNOWN(device->launches));
    answer_integer(answer, "samples", KNOWN(device->sketch.samples));
    answer_duration(answer, "device_total_ns", time_total_ns(device));
    answer_duration(answer, "device_mean_ns", time_mean_ns(device));
    answer_duration(answer, "device_p50_ns", time_median_ns(device));
    answer_duration(answer, "device_p99_ns", time_p99_ns(device));
    answer_duration(answer, "waiting_total_ns", time_total_ns(&totals->times[TIME_WAITING]));
    answer_text(answer, "timing", timing_of(totals));
}

void totals_add_estimate_cells(const totals_t *totals, answer_t *answer)
{
    const time_sum_t *device = &totals->times[TIME_DEVICE];
    const time_sum_t *in_graph = &totals->times[TIME_IN_GRAPH];
    answer_duration(answer, "device_total_error_ns", time_error_ns(device));
    answer_integer(answer, "estimated_launches",
                   KNOWN(device->estimated_launches + in_graph->estimated_launches));
    answer_duration(answer, "in_graph_total_ns", time_total_ns(in_graph));
    answer_duration(answer, "in_graph_total_error_ns", time_error_ns(in_graph));
    answer_duration(answer, "in_graph_p50_ns", time_median_ns(in_graph));
    answer_integer(answer, "in_graph_samples", KNOWN(in_graph->sketch.samples));
}

void totals_add_bucket_cells(const totals_t *totals, answer_t *answer)
{
    buffer_t times = {0};
    buffer_t weights = {0};
    FOR_EACH(uint32_t, bucket, &totals->times[TIME_DEVICE].sketch.buckets) {
        json_begin_item(&times);
        buffer_append_integer(&times, known_duration(sketch_bucket_ns(*bucket)).value);
    }
    FOR_EACH(double, weight, &totals->times[TIME_DEVICE].sketch.weights) {
        json_begin_item(&weights);
        buffer_printf(&weights, "%.10g", isfinite(*weight) ? *weight : 0);
    }
    answer_json(answer, "bucket_ns", json_end_array(&times, answer->arena));
    answer_json(answer, "bucket_launches", json_end_array(&weights, answer->arena));
}
