#include "daemon/query/compare/steps.h"

#include <math.h>
#include <stdlib.h>

#include "daemon/query/compare/pieces.h"

static const double FALSE_STEPS = 0.02;
static const double OUTLIER_DEVIATIONS = 4;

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
        double x = (double)i;
        double y = series->y[i];
        double terms[] = {weight > 0, weight,         weight * y,    weight * y * y,
                          weight * x, weight * x * x, weight * x * y};
        for (size_t term = 0; term < COUNT_OF(terms); term++) {
            series->sums[i + 1][term] = series->sums[i][term] + terms[term];
        }
    }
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
    fit_t fit = {.penalty = penalty, .cost = best[series->count]};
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
    if (!isfinite(fit.cost)) {
        return found;
    }
    buffer_t steps = drifts_and_steps(&series, &fit);
    FOR_EACH(step_t, step, &steps) {
        add_step(&found, *step, points[0].value, resolution);
    }
    buffer_free(&steps);
    return found;
}
