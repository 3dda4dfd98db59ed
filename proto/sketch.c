#include "proto/sketch.h"

#include <assert.h>
#include <math.h>
#include <string.h>

static const double BUCKETS_PER_DOUBLING = 64;
static const double TIE_MARGIN = 1e-6; /* so that rounding errors never decide an exact tie */

static uint32_t bucket_of(double ns)
{
    return ns < 1 ? 0 : 1 + (uint32_t)(log2(ns) * BUCKETS_PER_DOUBLING);
}

double sketch_bucket_ns(uint32_t bucket)
{
    return bucket == 0 ? 0 : exp2((bucket - 0.5) / BUCKETS_PER_DOUBLING);
}

static void insert_item(buffer_t *array, size_t index, const void *item, size_t size)
{
    size_t tail = array->length - index * size;
    if (buffer_extend(array, size)) {
        uint8_t *place = array->data + index * size;
        memmove(place + size, place, tail);
        memcpy(place, item, size);
    }
}

static void add_to_bucket(sketch_t *sketch, uint32_t bucket, double weight)
{
    if (sketch_failed(sketch)) {
        return;
    }
    const uint32_t *buckets = BUFFER_ITEMS(&sketch->buckets, uint32_t);
    size_t count = BUFFER_COUNT(&sketch->buckets, uint32_t);
    size_t low = 0;
    for (size_t high = count; low < high;) {
        size_t middle = (low + high) / 2;
        if (buckets[middle] < bucket) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    if (low < count && buckets[low] == bucket) {
        BUFFER_ITEMS(&sketch->weights, double)[low] += weight;
    } else {
        insert_item(&sketch->buckets, low, &bucket, sizeof bucket);
        insert_item(&sketch->weights, low, &weight, sizeof weight);
    }
    sketch->total_weight += weight;
}

void sketch_add(sketch_t *sketch, double ns, double weight)
{
    add_to_bucket(sketch, bucket_of(ns), weight);
    sketch->samples++;
    sketch->weighted_sum_ns += ns * weight;
    sketch->squared_weights += weight * weight;
}

double stored_sketch_weight(const Track__StoredSketch *stored)
{
    double total = 0;
    for (size_t i = 0; i < stored->n_weights; i++) {
        total += stored->weights[i];
    }
    return total;
}

bool sketch_merge(sketch_t *sketch, const Track__StoredSketch *stored, double scale,
                  double offset_ns)
{
    if (stored->mapping != SKETCH_MAPPING || stored->n_buckets != stored->n_weights) {
        return false;
    }
    for (size_t i = 0; i < stored->n_buckets; i++) {
        uint32_t bucket = stored->buckets[i];
        add_to_bucket(sketch,
                      offset_ns == 0 ? bucket : bucket_of(sketch_bucket_ns(bucket) - offset_ns),
                      stored->weights[i] * scale);
    }
    sketch->samples += stored->samples;
    sketch->weighted_sum_ns +=
        scale * fmax(0, stored->weighted_sum_ns - offset_ns * stored_sketch_weight(stored));
    sketch->squared_weights += scale * scale * stored->squared_weights;
    return true;
}

Track__StoredSketch sketch_as_stored(const sketch_t *sketch, uint32_t method)
{
    Track__StoredSketch stored = TRACK__STORED_SKETCH__INIT;
    stored.mapping = SKETCH_MAPPING;
    stored.method = method;
    stored.n_buckets = BUFFER_COUNT(&sketch->buckets, uint32_t);
    stored.buckets = BUFFER_ITEMS(&sketch->buckets, uint32_t);
    stored.n_weights = BUFFER_COUNT(&sketch->weights, double);
    stored.weights = BUFFER_ITEMS(&sketch->weights, double);
    stored.samples = sketch->samples;
    stored.weighted_sum_ns = sketch->weighted_sum_ns;
    stored.squared_weights = sketch->squared_weights;
    return stored;
}

static size_t index_of_quantile(const double *weights, size_t count, double total, double fraction)
{
    assert(count > 0);
    double wanted = (fraction - TIE_MARGIN) * total;
    size_t index = 0;
    for (double below = weights[0]; index + 1 < count && below < wanted; below += weights[index]) {
        index++;
    }
    return index;
}

double sketch_quantile(const sketch_t *sketch, double fraction)
{
    size_t index =
        index_of_quantile(BUFFER_ITEMS(&sketch->weights, double),
                          BUFFER_COUNT(&sketch->weights, double), sketch->total_weight, fraction);
    return sketch_bucket_ns(BUFFER_ITEMS(&sketch->buckets, uint32_t)[index]);
}

double stored_sketch_quantile(const Track__StoredSketch *stored, double fraction)
{
    if (stored->mapping != SKETCH_MAPPING || stored->n_buckets != stored->n_weights ||
        stored->n_buckets == 0) {
        return NAN;
    }
    return sketch_bucket_ns(stored->buckets[index_of_quantile(
        stored->weights, stored->n_weights, stored_sketch_weight(stored), fraction)]);
}

double sketch_effective_samples(const sketch_t *sketch)
{
    if (sketch->squared_weights <= 0) {
        return 0;
    }
    return sketch->total_weight * sketch->total_weight / sketch->squared_weights;
}

bool sketch_failed(const sketch_t *sketch)
{
    return sketch->buckets.failed || sketch->weights.failed;
}

void sketch_free(sketch_t *sketch)
{
    buffer_free(&sketch->buckets);
    buffer_free(&sketch->weights);
    *sketch = (sketch_t){0};
}
