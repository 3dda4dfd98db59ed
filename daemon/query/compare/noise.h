/* How large a change must be to be told from noise. docs/benchmarks.md gives the reasons. */
#ifndef TRACK_DAEMON_QUERY_COMPARE_NOISE_H
#define TRACK_DAEMON_QUERY_COMPARE_NOISE_H

#include "daemon/query/compare/sides.h"

typedef struct {
    double value; /* the median over sessions; NAN without a reading */
    double error; /* its standard error */
    size_t sessions;
} estimate_t;

estimate_t estimate_of(const reading_t *readings, metric_t metric, arena_t *arena);

/* The standard error of one run's figure, and the least change that any number of runs can show. */
double noise_of_reading(const reading_t *reading, metric_t metric);
double noise_resolution(double value, metric_t metric);

/* For one of `comparisons` that are made at once. */
double noise_between(estimate_t a, estimate_t b, metric_t metric, size_t comparisons);

#endif
