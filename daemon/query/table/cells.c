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

void totals_add_cells(const totals_t *totals, answer_t *answer)
{
    const sketch_t *device = &totals->device;
    const char *method = totals->waiting_launches ? "waiting" : NULL;
    if (totals->timed_launches) {
        method = totals->stamped_launches == totals->timed_launches ? "timestamps"
                 : totals->stamped_launches                         ? "mixed"
                                                                    : "gated events";
    }
    answer_integer(answer, "launches", KNOWN(totals->launches));
    answer_integer(answer, "graph_launches", KNOWN(totals->graph_launches));
    answer_integer(answer, "timed_launches", KNOWN(totals->timed_launches));
    answer_integer(answer, "samples", KNOWN(device->samples));
    answer_duration(answer, "device_total_ns", totals_device_ns(totals));
    answer_duration(answer, "device_mean_ns", totals_mean_ns(totals));
    answer_duration(answer, "device_p50_ns", totals_median_ns(totals));
    answer_duration(answer, "device_p99_ns", totals_p99_ns(totals));
    answer_duration(answer, "waiting_total_ns", totals_waiting_ns(totals));
    answer_text(answer, "timing", method);
}

void totals_add_bucket_cells(const totals_t *totals, answer_t *answer)
{
    buffer_t times = {0};
    buffer_t weights = {0};
    FOR_EACH(uint32_t, bucket, &totals->device.buckets) {
        json_begin_item(&times);
        buffer_append_integer(&times, known_duration(sketch_bucket_ns(*bucket)).value);
    }
    FOR_EACH(double, weight, &totals->device.weights) {
        json_begin_item(&weights);
        buffer_printf(&weights, "%.10g", isfinite(*weight) ? *weight : 0);
    }
    answer_json(answer, "bucket_ns", json_end_array(&times, answer->arena));
    answer_json(answer, "bucket_launches", json_end_array(&weights, answer->arena));
}
