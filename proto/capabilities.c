#include "proto/capabilities.h"

#include <string.h>

#include "proto/call_rows.h"

/* Each of these counts the records that need its capability, and with `remove` takes that part out
 * of them. What merely serves those records is taken out too, and is not counted. */
typedef struct {
    size_t records;
    bool serves;
} found_t;

/* Those whose item in `column`, which is one of their own, is from `first` to `last`. */
static size_t find_samples_by(Track__Samples *samples, const uint32_t *column, bool remove,
                              uint32_t first, uint32_t last)
{
    size_t count = samples->n_methods;
    if (count == 0 || samples->n_rows != count || samples->n_raw_ns != count ||
        samples->n_weights != count) {
        return 0;
    }
    size_t kept = 0;
    for (size_t i = 0; i < count; i++) {
        if (column[i] >= first && column[i] <= last) {
            continue;
        }
        if (remove) {
            samples->rows[kept] = samples->rows[i];
            samples->raw_ns[kept] = samples->raw_ns[i];
            samples->weights[kept] = samples->weights[i];
            samples->methods[kept] = samples->methods[i];
        }
        kept++;
    }
    if (remove) {
        samples->n_rows = samples->n_raw_ns = samples->n_weights = samples->n_methods = kept;
    }
    return count - kept;
}

static size_t find_samples(Track__Batch *batch, bool remove, uint32_t first, uint32_t last)
{
    Track__Samples *samples = batch->samples;
    return samples ? find_samples_by(samples, samples->methods, remove, first, last) : 0;
}

/* With `remove`, each `method` becomes `older`. */
static bool find_method(uint32_t *methods, size_t count, bool remove, uint32_t method,
                        uint32_t older)
{
    bool found = false;
    for (size_t i = 0; i < count; i++) {
        if (methods[i] == method) {
            found = true;
            methods[i] = remove ? older : method;
        }
    }
    return found;
}

static found_t find_queued_times(Track__Batch *batch, bool remove)
{
    uint32_t method = TRACK__TIMING_METHOD__QUEUED_EVENTS;
    uint32_t cold = TRACK__TIMING_METHOD__QUEUED_COLD;
    found_t found = {find_samples(batch, remove, method, method) +
                         find_samples(batch, remove, cold, cold),
                     false};
    found.serves = batch->samples && find_method(batch->samples->methods, batch->samples->n_methods,
                                                 remove, TRACK__TIMING_METHOD__GATED_COLD,
                                                 TRACK__TIMING_METHOD__GATED_EVENTS);
    for (size_t i = 0; i < batch->n_calibrations; i++) {
        Track__Calibration *calibration = batch->calibrations[i];
        found.serves |= calibration->n_queued_pair_ns + calibration->n_queued_kernel_ns +
                            calibration->n_wide_kernel_ns >
                        0;
        if (remove) {
            calibration->n_queued_pair_ns = calibration->n_queued_kernel_ns =
                calibration->n_wide_kernel_ns = 0;
            calibration->has_wide_kernel_bytes = false;
        }
    }
    for (size_t i = 0; i < batch->n_rows; i++) {
        found.serves |= batch->rows[i]->has_parameter_bytes;
        batch->rows[i]->has_parameter_bytes &= !remove;
    }
    return found;
}

static found_t find_stream_stamps(Track__Batch *batch, bool remove)
{
    found_t found = {find_samples(batch, remove, TRACK__TIMING_METHOD__STREAM_STAMPS,
                                  TRACK__TIMING_METHOD__GATED_STAMPS),
                     false};
    for (size_t i = 0; i < batch->n_calibrations; i++) {
        Track__Calibration *calibration = batch->calibrations[i];
        found.serves |= calibration->n_stamp_pair_ns + calibration->n_stamped_kernel_ns > 0;
        if (remove) {
            calibration->n_stamp_pair_ns = calibration->n_stamped_kernel_ns = 0;
        }
    }
    return found;
}

static bool find_gated(uint32_t *methods, size_t count, bool remove)
{
    return find_method(methods, count, remove, TRACK__TIMING_METHOD__GATED_STAMPS,
                       TRACK__TIMING_METHOD__STREAM_STAMPS);
}

static found_t find_gated_stamps(Track__Batch *batch, bool remove)
{
    Track__Samples *samples = batch->samples;
    found_t found = {0, samples && find_gated(samples->methods, samples->n_methods, remove)};
    for (size_t i = 0; i < batch->n_arguments; i++) {
        found.serves |= find_gated(&batch->arguments[i]->method, 1, remove);
    }
    for (size_t i = 0; i < batch->n_timeline; i++) {
        Track__TimedLaunches *timed = batch->timeline[i]->timed;
        found.serves |= timed && find_gated(timed->methods, timed->n_methods, remove);
    }
    return found;
}

static found_t find_graph_times(Track__Batch *batch, bool remove)
{
    found_t found = {find_samples(batch, remove, TRACK__TIMING_METHOD__STAMPS,
                                  TRACK__TIMING_METHOD__STAMPS_ALONE),
                     false};
    for (size_t i = 0; i < batch->n_graphs; i++) {
        Track__Graph *graph = batch->graphs[i];
        found.records += graph->has_family;
        if (remove) {
            graph->has_family = graph->has_blocks = graph->has_has_branches =
                graph->has_has_dependent_launches = false;
            graph->untimed_because = NULL;
        }
    }
    return found;
}

static found_t find_gemms(Track__Batch *batch, bool remove)
{
    found_t found = {batch->n_gemms, false};
    batch->n_gemms = remove ? 0 : batch->n_gemms;
    for (size_t i = 0; i < batch->n_rows; i++) {
        found.serves |= batch->rows[i]->has_gemm;
        if (remove) {
            batch->rows[i]->has_gemm = batch->rows[i]->has_later_in_gemm = false;
        }
    }
    return found;
}

static found_t find_arguments(Track__Batch *batch, bool remove)
{
    found_t found = {batch->n_arguments, false};
    batch->n_arguments = remove ? 0 : batch->n_arguments;
    for (size_t i = 0; i < batch->n_functions; i++) {
        found.serves |= batch->functions[i]->n_argument_names > 0;
        if (remove) {
            batch->functions[i]->n_argument_names = 0;
        }
    }
    return found;
}

static found_t find_benchmark_facts(Track__Batch *batch, bool remove)
{
    found_t found = {batch->n_point_results, false};
    batch->n_point_results = remove ? 0 : batch->n_point_results;
    for (size_t i = 0; i < batch->n_labels; i++) {
        found.serves |= batch->labels[i]->has_role;
        found.records +=
            batch->labels[i]->has_role && batch->labels[i]->role == TRACK__LABEL__ROLE__FLUSH;
        batch->labels[i]->has_role &= !remove;
    }
    return found;
}

static found_t find_function_names(Track__Batch *batch, bool remove)
{
    found_t found = {0};
    for (size_t i = 0; i < batch->n_variants; i++) {
        found.records += batch->variants[i]->function != NULL;
        batch->variants[i]->function = remove ? NULL : batch->variants[i]->function;
    }
    for (size_t i = 0; i < batch->n_tunings; i++) {
        found.serves |= batch->tunings[i]->n_symbols > 0;
        batch->tunings[i]->n_symbols = remove ? 0 : batch->tunings[i]->n_symbols;
    }
    return found;
}

static found_t find_gpu_histories(Track__Batch *batch, bool remove)
{
    found_t found = {batch->n_gpu_histories, false};
    batch->n_gpu_histories = remove ? 0 : batch->n_gpu_histories;
    return found;
}

static bool find_globals(Track__Variant *variant, bool remove)
{
    bool found = variant && (variant->n_globals > 0 || variant->code_hash);
    if (found && remove) {
        variant->n_globals = 0;
        variant->code_hash = NULL;
    }
    return found;
}

static found_t find_stalls(Track__Batch *batch, bool remove)
{
    found_t found = {batch->n_stalls, false};
    batch->n_stalls = remove ? 0 : batch->n_stalls;
    for (size_t i = 0; i < batch->n_compiles; i++) {
        found.serves |= batch->compiles[i]->has_thread;
        batch->compiles[i]->has_thread &= !remove;
        found.serves |= batch->compiles[i]->has_shared_bytes;
        batch->compiles[i]->has_shared_bytes &= !remove;
        found.serves |= find_globals(batch->compiles[i]->attempted, remove);
    }
    for (size_t i = 0; i < batch->n_variants; i++) {
        found.serves |= find_globals(batch->variants[i], remove);
    }
    for (size_t i = 0; i < batch->n_loads; i++) {
        found.serves |= batch->loads[i]->has_thread || batch->loads[i]->has_helper_ns;
        batch->loads[i]->has_helper_ns &= !remove;
        batch->loads[i]->has_helper_started_ns &= !remove;
        batch->loads[i]->has_thread &= !remove;
    }
    for (size_t i = 0; i < batch->n_tunings; i++) {
        found.serves |= batch->tunings[i]->has_thread;
        batch->tunings[i]->has_thread &= !remove;
        for (size_t j = 0; j < batch->tunings[i]->n_trials; j++) {
            Track__Trial *trial = batch->tunings[i]->trials[j];
            found.serves |= trial->error != NULL;
            trial->error = remove ? NULL : trial->error;
        }
    }
    return found;
}

static bool find_constants_text(Track__Variant *variant, bool remove)
{
    bool found = variant && variant->constants_text;
    if (found && remove) {
        variant->constants_text = NULL;
    }
    return found;
}

/* Without them, a report is named from its constexprs, and has a profile at its root alone. */
static found_t find_report_details(Track__Batch *batch, bool remove)
{
    found_t found = {0, false};
    for (size_t i = 0; i < batch->n_variants; i++) {
        found.serves |= find_constants_text(batch->variants[i], remove);
    }
    for (size_t i = 0; i < batch->n_compiles; i++) {
        Track__Compile *compile = batch->compiles[i];
        found.serves |= find_constants_text(compile->attempted, remove);
        for (size_t j = 0; j < compile->n_stages; j++) {
            found.serves |= compile->stages[j]->n_profile > 0;
            compile->stages[j]->n_profile = remove ? 0 : compile->stages[j]->n_profile;
        }
    }
    return found;
}

static found_t find_late_ranks(Track__Batch *batch, bool remove)
{
    found_t found = {batch->n_late_ranks, false};
    batch->n_late_ranks = remove ? 0 : batch->n_late_ranks;
    return found;
}

/* To an older daemon, a range is then an ordinary label. */
static found_t find_thread_labels(Track__Batch *batch, bool remove)
{
    found_t found = {0, batch->n_span_totals > 0};
    batch->n_span_totals = remove ? 0 : batch->n_span_totals;
    for (size_t i = 0; i < batch->n_labels; i++) {
        Track__Label *label = batch->labels[i];
        bool is_range = label->has_role && label->role == TRACK__LABEL__ROLE__RANGE;
        found.records += is_range;
        found.serves |= label->has_of_thread;
        label->has_of_thread &= !remove;
        label->has_role &= !(remove && is_range);
    }
    return found;
}

static bool find_counts_of_calls(Track__Counts *counts, bool remove)
{
    size_t count = counts->n_rows == counts->n_launches ? counts->n_rows : 0;
    size_t kept = 0;
    for (size_t i = 0; i < count; i++) {
        bool is_kept = counts->rows[i] < FIRST_CALL_ROW;
        if (is_kept && remove) {
            counts->rows[kept] = counts->rows[i];
            counts->launches[kept] = counts->launches[i];
        }
        kept += is_kept;
    }
    if (remove && kept < count) {
        counts->n_rows = counts->n_launches = kept;
    }
    return kept < count;
}

static found_t find_calls(Track__Batch *batch, bool remove)
{
    found_t found = {0, batch->counts && find_counts_of_calls(batch->counts, remove)};
    Track__Samples *samples = batch->samples;
    found.serves |=
        samples && find_samples_by(samples, samples->rows, remove, FIRST_CALL_ROW, UINT32_MAX);
    size_t kept = 0;
    for (size_t i = 0; i < batch->n_rows; i++) {
        Track__Row *row = batch->rows[i];
        found.records +=
            row->number >= FIRST_CALL_ROW && (row->number - FIRST_CALL_ROW) % ROWS_PER_CALL == 0;
        found.serves |= row->number >= FIRST_CALL_ROW;
        if (row->number < FIRST_CALL_ROW || !remove) {
            batch->rows[kept++] = row;
        }
    }
    batch->n_rows = kept;
    for (size_t i = 0; i < batch->n_devices; i++) {
        found.serves |= batch->devices[i]->has_first_used_ns;
        batch->devices[i]->has_first_used_ns &= !remove;
    }
    return found;
}

static found_t find_flights(Track__Batch *batch, bool remove)
{
    found_t found = {0, batch->n_flights > 0};
    for (size_t i = 0; i < batch->n_flights; i++) {
        found.records += batch->flights[i]->error != NULL;
    }
    batch->n_flights = remove ? 0 : batch->n_flights;
    return found;
}

/* Their samples are sent too, so only a trace lacks anything without them. */
static found_t find_timed_launches(Track__Batch *batch, bool remove)
{
    found_t found = {0, false};
    for (size_t i = 0; i < batch->n_timeline; i++) {
        found.serves |= batch->timeline[i]->timed != NULL;
        batch->timeline[i]->timed = remove ? NULL : batch->timeline[i]->timed;
    }
    return found;
}

/* Only files have these, and a file waits for a daemon that can take all of it. */
static found_t find_thinned(Track__Batch *batch, bool remove)
{
    (void)remove;
    return (found_t){batch->thinned != NULL, false};
}

/* The names are on the wire, and never change. The index is the capability's bit. */
static const struct {
    const char *name;
    const char *meaning;
    found_t (*find)(Track__Batch *batch, bool remove);
} CAPABILITIES[] = {
    {"report-unknown", NULL, NULL},
    {"queued-times", "samples behind a backlog", find_queued_times},
    {"graph-times", "kernels' times inside graphs", find_graph_times},
    {"gemms", "matrix shapes", find_gemms},
    {"arguments", "arguments", find_arguments},
    {"benchmarks", "benchmarks' results and cache flushes", find_benchmark_facts},
    {"function-names", "kernels' Python functions", find_function_names},
    {"gpu-histories", "GPUs' clocks and other processes", find_gpu_histories},
    {"windows", NULL, NULL},
    {"thinned", NULL, find_thinned},
    {"stalls", "the time of compilers other than Triton", find_stalls},
    {"late-ranks", "ranks that were set after the start", find_late_ranks},
    {"thread-labels", "ranges", find_thread_labels},
    {"report-details", NULL, find_report_details},
    {"calls", "copies, fills and waits", find_calls},
    {"flights", "streams' progress and the driver's errors", find_flights},
    {"timed-launches", NULL, find_timed_launches},
    {"stream-stamps", "samples by stamps in a stream", find_stream_stamps},
    {"gated-stamps", NULL, find_gated_stamps},
};
_Static_assert(ALL_CAPABILITIES == (1 << COUNT_OF(CAPABILITIES)) - 1, "each has a row");

void frame_append_welcome(buffer_t *out)
{
    char *names[COUNT_OF(CAPABILITIES)];
    for (size_t i = 0; i < COUNT_OF(CAPABILITIES); i++) {
        names[i] = (char *)CAPABILITIES[i].name;
    }
    Track__Welcome welcome = TRACK__WELCOME__INIT;
    welcome.protocol = PROTOCOL_VERSION;
    welcome.version = TRACKD_VERSION;
    welcome.n_capabilities = COUNT_OF(names);
    welcome.capabilities = names;
    Track__Frame frame = TRACK__FRAME__INIT;
    frame.body_case = TRACK__FRAME__BODY_WELCOME;
    frame.welcome = &welcome;
    frame_append(out, &frame);
}

capabilities_t capabilities_of(const Track__Welcome *welcome)
{
    capabilities_t found = 0;
    for (size_t i = 0; i < COUNT_OF(CAPABILITIES); i++) {
        for (size_t j = 0; j < welcome->n_capabilities; j++) {
            found |= (unsigned)(strcmp(welcome->capabilities[j], CAPABILITIES[i].name) == 0) << i;
        }
    }
    return found;
}

capabilities_t batch_needs(const Track__Batch *batch)
{
    capabilities_t needed = 0;
    for (size_t i = 0; i < COUNT_OF(CAPABILITIES); i++) {
        found_t found = CAPABILITIES[i].find ? CAPABILITIES[i].find((Track__Batch *)batch, false)
                                             : (found_t){0};
        if (found.records > 0 || found.serves) {
            needed |= 1U << i;
        }
    }
    return needed;
}

size_t batch_leave_out(Track__Batch *batch, capabilities_t lacking)
{
    size_t records = 0;
    for (size_t i = 0; i < COUNT_OF(CAPABILITIES); i++) {
        if (CAPABILITIES[i].find && lacking & 1U << i) {
            records += CAPABILITIES[i].find(batch, true).records;
        }
    }
    return records;
}

void capabilities_describe(capabilities_t capabilities, buffer_t *out)
{
    const char *separator = "";
    for (size_t i = 0; i < COUNT_OF(CAPABILITIES); i++) {
        if (CAPABILITIES[i].meaning && capabilities & 1U << i) {
            buffer_printf(out, "%s%s", separator, CAPABILITIES[i].meaning);
            separator = ", ";
        }
    }
}

// NOLINTNEXTLINE(misc-no-recursion): no message contains itself
size_t count_unknown_fields(const ProtobufCMessage *message, const char **where)
{
    size_t unknown = message->n_unknown_fields;
    if (unknown > 0) {
        *where = message->descriptor->short_name;
    }
    const char *bytes = (const char *)message;
    for (unsigned i = 0; i < message->descriptor->n_fields; i++) {
        const ProtobufCFieldDescriptor *field = &message->descriptor->fields[i];
        if (field->type != PROTOBUF_C_TYPE_MESSAGE) {
            continue;
        }
        ProtobufCMessage *const *items = (const void *)(bytes + field->offset);
        size_t count = *items != NULL;
        if (field->label == PROTOBUF_C_LABEL_REPEATED) {
            count = *(const size_t *)(bytes + field->quantifier_offset);
            items = (const void *)*items;
        } else if (field->flags & PROTOBUF_C_FIELD_FLAG_ONEOF) {
            count = *(const uint32_t *)(bytes + field->quantifier_offset) == field->id;
        }
        for (size_t j = 0; j < count && items && items[j]; j++) {
            unknown += count_unknown_fields(items[j], unknown ? &(const char *){NULL} : where);
        }
    }
    return unknown;
}
