#include "daemon/query/compare/steps.h"

#include <math.h>
#include <stdlib.h>

static const double FALSE_STEPS = 0.02;
static const double OUTLIER_DEVIATIONS = 4;
enum { PIECE_MIN = 2 };

/* In logarithms, so that errors and changes are relative. */
typedef struct {
    size_t count;
    double y[POINTS_MAX];
    double least_error[POINTS_MAX];
    bool is_outlier[POINTS_MAX];
    double weight[POINTS_MAX];
    double sums[POINTS_MAX + 1][4]; /* of 1 for each that counts, w, w y and w y y, up to there */
} series_t;

typedef struct {
    size_t starts[POINTS_MAX + 1]; /* of each piece, and then the end */
    size_t pieces;
    double cost; /* with the penalties */
} fit_t;

static int ascending(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

/* From the differences of neighbours, which a few steps hardly change. */
static double rough_deviation(const series_t *series)
{
    static const double MEDIAN_DIFFERENCE_IN_DEVIATIONS = 0.954;
    double differences[POINTS_MAX];
    for (size_t i = 1; i < series->count; i++) {
        differences[i - 1] = fabs(series->y[i] - series->y[i - 1]);
    }
    qsort(differences, series->count - 1, sizeof *differences, ascending);
    return differences[(series->count - 1) / 2] / MEDIAN_DIFFERENCE_IN_DEVIATIONS;
}

/* A single run that is far from both of its neighbours, on the same side. */
static void mark_outliers(series_t *series, double deviation)
{
    size_t last = series->count - 1;
    for (size_t i = 0; i <= last; i++) {
        double a = series->y[i] - series->y[i == 0 ? 2 : i - 1];
        double b = series->y[i] - series->y[i == last ? last - 2 : i + 1];
        series->is_outlier[i] =
            a * b > 0 &&
            fmin(fabs(a), fabs(b)) > OUTLIER_DEVIATIONS * fmax(deviation, series->least_error[i]);
    }
}

static void weigh(series_t *series, double deviation)
{
    for (size_t i = 0; i < series->count; i++) {
        double weight =
            series->is_outlier[i] ? 0 : pow(fmax(deviation, series->least_error[i]), -2);
        double terms[] = {weight > 0, weight, weight * series->y[i], weight * pow(series->y[i], 2)};
        series->weight[i] = weight;
        for (size_t term = 0; term < COUNT_OF(terms); term++) {
            series->sums[i + 1][term] = series->sums[i][term] + terms[term];
        }
    }
}

static double sum_of(const series_t *series, size_t term, size_t from, size_t to)
{
    return series->sums[to][term] - series->sums[from][term];
}

static double level_of(const series_t *series, size_t from, size_t to)
{
    return sum_of(series, 2, from, to) / sum_of(series, 1, from, to);
}

static double cost_of(const series_t *series, size_t from, size_t to)
{
    return sum_of(series, 0, from, to) < PIECE_MIN
               ? INFINITY
               : sum_of(series, 3, from, to) -
                     sum_of(series, 2, from, to) * level_of(series, from, to);
}

/* The cheapest of all ways to cut it, by dynamic programming. */
static fit_t fit_pieces(const series_t *series, double penalty)
{
    double best[POINTS_MAX + 1] = {-penalty};
    size_t last_start[POINTS_MAX + 1] = {0};
    for (size_t end = 1; end <= series->count; end++) {
        best[end] = INFINITY;
        for (size_t start = 0; start < end; start++) {
            double cost = series->is_outlier[start] && start > 0
                              ? INFINITY
                              : best[start] + penalty + cost_of(series, start, end);
            last_start[end] = cost < best[end] ? start : last_start[end];
            best[end] = fmin(cost, best[end]);
        }
    }
    fit_t fit = {.cost = best[series->count]};
    for (size_t end = series->count; end > 0; end = last_start[end]) {
        fit.pieces++;
    }
    for (size_t end = series->count, piece = fit.pieces; end > 0; end = last_start[end]) {
        fit.starts[piece--] = end;
    }
    return fit;
}

static double deviation_about(const series_t *series, const fit_t *fit)
{
    double squares = 0;
    for (size_t piece = 0; piece < fit->pieces; piece++) {
        double level = level_of(series, fit->starts[piece], fit->starts[piece + 1]);
        for (size_t i = fit->starts[piece]; i < fit->starts[piece + 1]; i++) {
            squares += series->is_outlier[i] ? 0 : pow(series->y[i] - level, 2);
        }
    }
    return sqrt(squares /
                fmax(1, sum_of(series, 0, 0, series->count) - (double)(2 * fit->pieces - 1)));
}

/* A straight line through it all. Returns its cost. */
static double fit_line(const series_t *series, step_t *drift)
{
    size_t count = series->count;
    double middle = 0;
    for (size_t i = 0; i < count; i++) {
        middle += series->weight[i] * (double)i / sum_of(series, 1, 0, count);
    }
    double spread = 0;
    double lean = 0;
    for (size_t i = 0; i < count; i++) {
        spread += series->weight[i] * pow((double)i - middle, 2);
        lean += series->weight[i] * ((double)i - middle) * series->y[i];
    }
    double first = level_of(series, 0, count) - lean / spread * middle;
    *drift = (step_t){1, first, first + lean / spread * (double)(count - 1), true};
    return cost_of(series, 0, count) - lean * lean / spread;
}

static void add_step(steps_t *found, step_t step, double unit, double resolution)
{
    if (fabs(step.after - step.before) > resolution) {
        step.before = unit * exp(step.before);
        step.after = unit * exp(step.after);
        buffer_append(&found->steps, &step, sizeof step);
    }
}

steps_t steps_find(const point_t *points, size_t count, double resolution, size_t series_count)
{
    steps_t found = {0};
    if (count < POINTS_MIN || count > POINTS_MAX) {
        return found;
    }
    series_t series = {.count = count};
    for (size_t i = 0; i < count; i++) {
        series.y[i] = log(points[i].value / points[0].value);
        series.least_error[i] = fmax(1e-4, points[i].error / points[i].value);
    }
    /* A step could be at any point of any series. The second factor allows for a deviation that is
     * itself measured. */
    double penalty = 2 * log((double)(count * series_count) / FALSE_STEPS);
    penalty *= 1 + penalty / (2 * (double)count);
    double deviation = rough_deviation(&series);
    mark_outliers(&series, deviation);
    weigh(&series, deviation);
    fit_t fit = fit_pieces(&series, penalty);
    if (!isfinite(fit.cost)) {
        return found;
    }
    deviation = deviation_about(&series, &fit);
    mark_outliers(&series, deviation);
    weigh(&series, deviation);
    fit = fit_pieces(&series, penalty);
    found.last_is_odd = series.is_outlier[count - 1];
    step_t drift;
    if (isfinite(fit.cost) && fit_line(&series, &drift) + penalty < fit.cost) {
        add_step(&found, drift, points[0].value, resolution);
        return found;
    }
    for (size_t piece = 1; piece < fit.pieces; piece++) {
        const size_t *start = &fit.starts[piece];
        add_step(&found,
                 (step_t){*start, level_of(&series, start[-1], *start),
                          level_of(&series, *start, start[1]), false},
                 points[0].value, resolution);
    }
    return found;
}
