/* A sparse, weighted histogram of durations, which merges by adding.
 *
 * Mapping 1: bucket b > 0 holds [2^((b-1)/64), 2^(b/64)) ns and stands for its geometric middle,
 * which is within 0.55% of any value in it. Bucket 0 holds everything below 1 ns. */
#ifndef TRACK_PROTO_SKETCH_H
#define TRACK_PROTO_SKETCH_H

#include "proto/base/buffer.h"
#include "stored.pb-c.h"

enum { SKETCH_MAPPING = 1 };

/* All zeros is empty. Out of memory shows in sketch_failed. */
typedef struct {
    buffer_t buckets; /* uint32_t, ascending */
    buffer_t weights; /* double, one for each bucket */
    uint64_t samples;
    double total_weight;
    double weighted_sum_ns;
    double squared_weights;
} sketch_t;

/* The time that a bucket stands for. */
double sketch_bucket_ns(uint32_t bucket);

void sketch_add(sketch_t *sketch, double ns, double weight);

/* Adds `stored` with its weights multiplied by `scale` and `offset_ns` taken off its times, which
 * stop at 0. False, and nothing added, if it has another mapping or is malformed. */
bool sketch_merge(sketch_t *sketch, const Track__StoredSketch *stored, double scale,
                  double offset_ns);

/* A message that borrows the sketch's memory. */
Track__StoredSketch sketch_as_stored(const sketch_t *sketch, uint32_t method);
double stored_sketch_weight(const Track__StoredSketch *stored);

/* The least time that has `fraction` of the weight at or below it. The sketch must not be empty. */
double sketch_quantile(const sketch_t *sketch, double fraction);

/* The same, or NaN if it is empty, has another mapping or is malformed. */
double stored_sketch_quantile(const Track__StoredSketch *stored, double fraction);

/* How many equally weighted samples would say as much (Kish's effective sample size). */
double sketch_effective_samples(const sketch_t *sketch);

bool sketch_failed(const sketch_t *sketch);
void sketch_free(sketch_t *sketch);

#endif
