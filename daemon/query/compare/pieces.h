/* A series and the level pieces that fit it, which steps.c finds and drifts.c describes. */
#ifndef TRACK_DAEMON_QUERY_COMPARE_PIECES_H
#define TRACK_DAEMON_QUERY_COMPARE_PIECES_H

#include <math.h>

#include "daemon/query/compare/steps.h"

enum { PIECE_MIN = 2 };

/* In logarithms, so that errors and changes are relative. */
typedef struct {
    size_t count;
    double y[POINTS_MAX];
    double least_error[POINTS_MAX];
    bool is_outlier[POINTS_MAX];
    /* Of 1 for each that counts, w, w y, w y y, w x, w x x and w x y, up to there. */
    double sums[POINTS_MAX + 1][7];
} series_t;

typedef struct {
    size_t starts[POINTS_MAX + 1]; /* of each piece, and then the end */
    size_t pieces;
    double penalty; /* for each step */
    double cost;    /* with the penalties */
} fit_t;

static inline double sum_of(const series_t *series, size_t term, size_t from, size_t to)
{
    return series->sums[to][term] - series->sums[from][term];
}

static inline double level_of(const series_t *series, size_t from, size_t to)
{
    return sum_of(series, 2, from, to) / sum_of(series, 1, from, to);
}

static inline double cost_of(const series_t *series, size_t from, size_t to)
{
    return sum_of(series, 0, from, to) < PIECE_MIN
               ? INFINITY
               : sum_of(series, 3, from, to) -
                     sum_of(series, 2, from, to) * level_of(series, from, to);
}

/* A step_t for each change of level, or for each stretch of them that a ramp fits better. Their
 * levels are logarithms. The caller frees it. */
buffer_t drifts_and_steps(const series_t *series, const fit_t *fit);

#endif
