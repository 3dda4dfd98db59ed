#include "daemon/store/counts/row_samples.h"

#include <string.h>

enum { METHODS_PER_ROW_MAX = 8, ARGUMENT_SETS_MAX = 8, ARGUMENTS_MAX = 64 };

/* NULL past the limit, which no shim reaches. */
static sketch_t *sketch_for(row_samples_t *samples, uint32_t method, arena_t *arena)
{
    for (int count = 0; count < METHODS_PER_ROW_MAX; count++, samples = &(*samples)->next) {
        if (!*samples) {
            *samples = ARENA_ARRAY(arena, method_samples_t, 1);
            (*samples)->method = method;
        }
        if ((*samples)->method == method) {
            return &(*samples)->sketch;
        }
    }
    return NULL;
}

void row_samples_add(row_samples_t *samples, uint32_t method, double raw_ns, double weight,
                     arena_t *arena)
{
    sketch_t *sketch = sketch_for(samples, method, arena);
    if (sketch) {
        sketch_add(sketch, raw_ns, weight);
        require_memory(!sketch_failed(sketch));
    }
}

void row_samples_merge(row_samples_t *samples, const Track__StoredSketch *sketch, arena_t *arena)
{
    sketch_t *sum = sketch_for(samples, sketch->method, arena);
    if (sum) {
        sketch_merge(sum, sketch, 1, 0);
        require_memory(!sketch_failed(sum));
    }
}

void row_samples_move_to(row_samples_t *samples, Track__StoredRow *stored, arena_t *arena)
{
    for (method_samples_t *of = *samples; of; of = of->next) {
        size_t index = 0;
        while (index < stored->n_sketches &&
               !(stored->sketches[index]->method == of->method &&
                 sketch_merge(&of->sketch, stored->sketches[index], 1, 0))) {
            index++;
        }
        require_memory(!sketch_failed(&of->sketch));
        Track__StoredSketch merged = sketch_as_stored(&of->sketch, of->method);
        merged.buckets = arena_copy(arena, merged.buckets, of->sketch.buckets.length);
        merged.weights = arena_copy(arena, merged.weights, of->sketch.weights.length);
        if (index == stored->n_sketches) {
            ARENA_APPEND(arena, stored, sketches, NULL);
        }
        stored->sketches[index] = arena_copy(arena, &merged, sizeof merged);
    }
    row_samples_free(samples);
}

void row_samples_free(row_samples_t *samples)
{
    for (method_samples_t *of = *samples; of; of = of->next) {
        sketch_free(&of->sketch);
    }
    *samples = NULL;
}

static bool has_values(const Track__StoredArguments *set, const int64_t *values, size_t count)
{
    return set->n_values == count && memcmp(set->values, values, count * sizeof *values) == 0;
}

/* A set of values has an entry for each method that timed it. */
static size_t entries_with(const Track__StoredRow *stored, size_t first, const int64_t *values,
                           size_t count)
{
    size_t entries = 0;
    for (size_t i = first; i < stored->n_arguments; i++) {
        entries += has_values(stored->arguments[i], values, count);
    }
    return entries;
}

static bool has_room_for(const Track__StoredRow *stored, const Track__Arguments *sample)
{
    size_t methods = entries_with(stored, 0, sample->values, sample->n_values);
    size_t sets = 0;
    for (size_t i = 0; i < stored->n_arguments; i++) {
        const Track__StoredArguments *set = stored->arguments[i];
        sets += entries_with(stored, i, set->values, set->n_values) == 1;
    }
    return methods > 0 ? methods < METHODS_PER_ROW_MAX : sets < ARGUMENT_SETS_MAX;
}

/* With no room, the newest set that was seen once gives way: seeds and offsets never repeat. */
void row_add_arguments(Track__StoredRow *stored, const Track__Arguments *sample, arena_t *arena)
{
    if (sample->n_values == 0 || sample->n_values > ARGUMENTS_MAX) {
        return;
    }
    Track__StoredArguments *set = NULL;
    for (size_t i = 0; i < stored->n_arguments; i++) {
        Track__StoredArguments *old = stored->arguments[i];
        if (old->method == sample->method && has_values(old, sample->values, sample->n_values)) {
            old->samples++;
            old->raw_sum_ns += (double)sample->raw_ns;
            return;
        }
        if (old->samples == 1 && entries_with(stored, 0, old->values, old->n_values) == 1) {
            set = old;
        }
    }
    if (has_room_for(stored, sample)) {
        set = ARENA_ARRAY(arena, Track__StoredArguments, 1);
        ARENA_APPEND(arena, stored, arguments, set);
    }
    if (set) {
        track__stored_arguments__init(set);
        set->n_values = sample->n_values;
        set->values = arena_copy(arena, sample->values, sample->n_values * sizeof *set->values);
        set->method = sample->method;
        set->samples = 1;
        set->raw_sum_ns = (double)sample->raw_ns;
    }
}
