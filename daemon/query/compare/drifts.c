/* Level pieces fit a drift as a staircase, whose steps would each blame a session. */
#include "daemon/query/compare/pieces.h"
#include "proto/base/arena.h"

/* A ramp has one more end to choose than a step. A shorter one could be two steps close together.
 */
static const double RAMP_PENALTIES = 1.5;
enum { RAMP_MIN = 8, SPLITS_MAX = 6 };

/* Level from `from` to the ramp's first point, straight to its last, and then level until `to`.
 * Sets the ramp's levels, and returns the cost. */
static double fit_ramp(const series_t *series, size_t from, size_t to, step_t *ramp)
{
    /* u goes from 0 to 1 along the ramp, and y is fitted as a line in u. */
    double first = (double)ramp->at;
    double length = (double)(ramp->last - ramp->at);
    double on[7];
    for (size_t term = 0; term < COUNT_OF(on); term++) {
        on[term] = sum_of(series, term, ramp->at, ramp->last);
    }
    double weight_after = sum_of(series, 1, ramp->last, to);
    double u = (on[4] - first * on[1]) / length + weight_after;
    double uu =
        (on[5] - 2 * first * on[4] + first * first * on[1]) / (length * length) + weight_after;
    double uy = (on[6] - first * on[2]) / length + sum_of(series, 2, ramp->last, to);
    double weight = sum_of(series, 1, from, to);
    double level = level_of(series, from, to);
    double lean = uy - u * level;
    double rise = lean / (uu - u * u / weight);
    ramp->before = level - rise * u / weight;
    ramp->after = ramp->before + rise;
    return cost_of(series, from, to) - lean * rise;
}

/* How a stretch of pieces is best told. */
typedef struct {
    double cost; /* with the penalties */
    double first_level;
    double last_level;
} outline_t;

static outline_t best_ramp(const series_t *series, size_t from, size_t to, step_t *best)
{
    double least = INFINITY;
    for (size_t at = from; at < to; at++) {
        for (size_t last = at + RAMP_MIN; last < to; last++) {
            step_t ramp = {.at = at, .last = last, .is_drift = true};
            double cost = fit_ramp(series, from, to, &ramp);
            if (cost < least) {
                least = cost;
                *best = ramp;
            }
        }
    }
    return (outline_t){least, best->before, best->after};
}

static double level_of_piece(const series_t *series, const fit_t *fit, size_t piece)
{
    return level_of(series, fit->starts[piece], fit->starts[piece + 1]);
}

/* The piece whose step is the least like a part of one drift: of those that go against most of the
 * others, or else of all, the largest. */
static size_t oddest_step(const series_t *series, const fit_t *fit, size_t first, size_t end)
{
    size_t largest[2] = {0};
    double sizes[2] = {0};
    size_t counts[2] = {0};
    for (size_t piece = first + 1; piece < end; piece++) {
        double rise = level_of_piece(series, fit, piece) - level_of_piece(series, fit, piece - 1);
        bool is_up = rise > 0;
        counts[is_up]++;
        if (fabs(rise) >= sizes[is_up]) {
            sizes[is_up] = fabs(rise);
            largest[is_up] = piece;
        }
    }
    bool by_size = counts[0] == counts[1] || counts[0] == 0 || counts[1] == 0;
    return largest[by_size ? counts[1] > 0 && sizes[1] >= sizes[0] : counts[1] < counts[0]];
}

/* Appends the steps between the pieces from `first` to `end`, with a ramp for each stretch that one
 * fits better. Ramps are tried only for the first splits, which bounds the time. */
// NOLINTNEXTLINE(misc-no-recursion): halving keeps it shallow
static outline_t outline_pieces(const series_t *series, const fit_t *fit, size_t first, size_t end,
                                unsigned splits, buffer_t *steps)
{
    size_t from = fit->starts[first];
    size_t to = fit->starts[end];
    if (end - first == 1) {
        double level = level_of(series, from, to);
        return (outline_t){cost_of(series, from, to), level, level};
    }
    size_t length = steps->length;
    size_t split = splits < SPLITS_MAX ? oddest_step(series, fit, first, end) : (first + end) / 2;
    outline_t left = outline_pieces(series, fit, first, split, splits + 1, steps);
    size_t place = BUFFER_COUNT(steps, step_t);
    BUFFER_PUSH(steps, step_t, ((step_t){.at = fit->starts[split], .before = left.last_level}));
    require_memory(!steps->failed);
    outline_t right = outline_pieces(series, fit, split, end, splits + 1, steps);
    BUFFER_ITEMS(steps, step_t)[place].after = right.first_level;
    outline_t apart = {left.cost + fit->penalty + right.cost, left.first_level, right.last_level};
    if (splits > SPLITS_MAX) {
        return apart;
    }
    step_t ramp = {0};
    outline_t whole = best_ramp(series, from, to, &ramp);
    whole.cost += RAMP_PENALTIES * fit->penalty;
    if (whole.cost >= apart.cost) {
        return apart;
    }
    steps->length = length;
    BUFFER_PUSH(steps, step_t, ramp);
    return whole;
}

buffer_t drifts_and_steps(const series_t *series, const fit_t *fit)
{
    buffer_t steps = {0};
    double cost = outline_pieces(series, fit, 0, fit->pieces, 0, &steps).cost;
    /* A line through it all has no ends to choose. */
    step_t line = {.last = series->count - 1, .is_drift = true};
    if (fit_ramp(series, 0, series->count, &line) + fit->penalty < cost) {
        buffer_clear(&steps);
        BUFFER_PUSH(&steps, step_t, line);
    }
    return steps;
}
