#include "daemon/query/launches/details.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "daemon/model/json.h"
#include "daemon/model/totals.h"

enum { ARGUMENT_SETS_MAX = 8 };

typedef struct {
    const char *values; /* JSON */
    uint64_t samples;
    double sum_ns;
} argument_set_t;

static const char *json_of_arguments(const Track__Function *function,
                                     const Track__StoredArguments *set, arena_t *arena)
{
    buffer_t object = {0};
    for (size_t i = 0; i < set->n_values && i < function->n_argument_names; i++) {
        json_begin_member(&object, function->argument_names[i]);
        buffer_append_integer(&object, set->values[i]);
    }
    return json_end_object(&object, arena);
}

/* With no room, the set with the fewest samples gives way to one with more. */
static void add_argument_set(buffer_t *sets, argument_set_t more, arena_t *arena)
{
    argument_set_t *fewest = NULL;
    FOR_EACH(argument_set_t, set, sets) {
        if (strcmp(set->values, more.values) == 0) {
            set->samples += more.samples;
            set->sum_ns += more.sum_ns;
            return;
        }
        fewest = !fewest || set->samples < fewest->samples ? set : fewest;
    }
    if (BUFFER_COUNT(sets, argument_set_t) < ARGUMENT_SETS_MAX) {
        fewest = buffer_extend(sets, sizeof more);
        require_memory(fewest);
    } else if (!fewest || fewest->samples >= more.samples) {
        return;
    }
    *fewest = (argument_set_t){arena_text(arena, more.values), more.samples, more.sum_ns};
}

static void add_arguments(details_t *details, const launch_row_t *row, arena_t *arena)
{
    for (size_t i = 0; row->kernel->function && i < row->stored->n_arguments; i++) {
        const Track__StoredArguments *set = row->stored->arguments[i];
        sample_meaning_t meaning = sample_meaning(set->method, row->row, row->device, NAN);
        if (meaning.is_usable) {
            add_argument_set(
                &details->arguments,
                (argument_set_t){
                    json_of_arguments(row->kernel->function, set, &row->definitions->arena),
                    set->samples, set->raw_sum_ns - (double)set->samples * meaning.offset_ns},
                arena);
        }
    }
}

static void add_gemm(details_t *details, const launch_row_t *row, const row_estimate_t *estimate,
                     arena_t *arena)
{
    const gemm_t *gemm = definitions_gemm(row->definitions, row->row->gemm);
    if (details->rows == 0) {
        details->gemm =
            (gemm_t){arena_text(arena, gemm->shape), arena_text(arena, gemm->types), gemm->flops};
    }
    const char **texts[] = {&details->gemm.shape, &details->gemm.types};
    const char *own[] = {gemm->shape, gemm->types};
    for (size_t i = 0; i < COUNT_OF(texts); i++) {
        *texts[i] = *texts[i] && own[i] && strcmp(*texts[i], own[i]) == 0 ? *texts[i] : NULL;
    }
    details->lacks_gemm_time |= !gemm->shape;
    details->gemm_flops += estimate->flops;
    details->gemm_ns += estimate->flops > 0 ? estimate->total_ns : 0;
}

static void add_graph(details_t *details, const launch_row_t *row, const row_estimate_t *estimate,
                      arena_t *arena)
{
    const Track__Graph *graph = row->kernel->graph;
    if (details->rows == 0 || estimate->total_ns > details->main_graph_ns) {
        details->main_graph_ns = estimate->total_ns;
        details->main_kernel = arena_text(
            arena, definitions_function(row->definitions, estimate->main_function)->name);
        details->graph_kernels = KNOWN_IF(graph && graph->kernel_nodes > 0, graph->kernel_nodes);
    }
    if (estimate->kernels_ns > 0) {
        details->has_branches |= graph && graph->has_branches;
        details->has_dependent_launches |= graph && graph->has_dependent_launches;
        details->kernels_ns += estimate->kernels_ns;
        details->replays_ns += estimate->total_ns;
    } else if (graph && !details->untimed_because) {
        details->untimed_because = arena_text(arena, graph->untimed_because);
    }
}

void details_add_row(details_t *details, const launch_row_t *row, arena_t *arena)
{
    const row_estimate_t *estimate = estimate_of_row(row);
    add_gemm(details, row, estimate, arena);
    add_arguments(details, row, arena);
    if (row->kind->is_replay) {
        add_graph(details, row, estimate, arena);
    }
    details->rows++;
}

double details_gemm_tflops(const details_t *details)
{
    return details->lacks_gemm_time || details->gemm_ns == 0
               ? NAN
               : details->gemm_flops / details->gemm_ns / 1000;
}

const char *details_graph_note(const details_t *details, bool *is_serious, arena_t *arena)
{
    static const double HARMLESS_OVERLAP = 1.05;
    double overlap = details->kernels_ns / details->replays_ns;
    *is_serious = details->untimed_because || (details->has_branches && overlap > HARMLESS_OVERLAP);
    if (details->untimed_because) {
        return arena_printf(arena, "its kernels have no times, because %s",
                            details->untimed_because);
    }
    if (*is_serious) {
        return arena_printf(arena,
                            "its branches overlap: its kernels' times add up to %.0f%% of its own, "
                            "and each includes what it lost to the others",
                            fmin(100 * overlap, 1e6));
    }
    if (details->has_branches) {
        return "its branches hardly overlap; a kernel that does run beside another includes what "
               "it lost to that";
    }
    if (details->has_dependent_launches) {
        return "its kernels may start before those ahead of them end; each was timed alone, so it "
               "can be a few us shorter than a profiler says";
    }
    return details->graph_kernels.known && details->main_graph_ns > 0 && details->kernels_ns == 0
               ? "too few replays were sampled to time its kernels"
               : NULL;
}

static int most_samples_first(const void *left, const void *right)
{
    const argument_set_t *a = left;
    const argument_set_t *b = right;
    return a->samples != b->samples ? (a->samples < b->samples ? 1 : -1)
                                    : strverscmp(a->values, b->values);
}

static const char *json_of_sets(buffer_t *sets, arena_t *arena)
{
    if (sets->length == 0) {
        return NULL;
    }
    buffer_t array = {0};
    qsort(sets->data, BUFFER_COUNT(sets, argument_set_t), sizeof(argument_set_t),
          most_samples_first);
    FOR_EACH(argument_set_t, set, sets) {
        number_t mean = known_duration(set->sum_ns / (double)set->samples);
        json_begin_item(&array);
        buffer_printf(&array, "{\"values\":%s,\"samples\":%" PRIu64 ",\"device_mean_ns\":%s}",
                      set->values, set->samples,
                      mean.known ? arena_printf(arena, "%" PRId64, mean.value) : "null");
    }
    buffer_free(sets);
    return json_end_array(&array, arena);
}

void details_add_cells(details_t *details, answer_t *answer)
{
    answer_json(answer, "shape", details->gemm.shape);
    answer_json(answer, "shape_types", details->gemm.types);
    answer_json(answer, "arguments", json_of_sets(&details->arguments, answer->arena));
    answer_text(answer, "graph_main_kernel", details->main_kernel);
    answer_integer(answer, "graph_kernels", details->graph_kernels);
    answer_text(answer, "graph_note", details_graph_note(details, &(bool){0}, answer->arena));
}
