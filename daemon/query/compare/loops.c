/* do_bench flushes the cache before each call but those of its warm-up, which are a fixed share.
 * So the calls of one loop grow as its flushes do. But a label may hold several loops and other
 * work, and its flushes are only counted together. docs/benchmarks.md has the rules. */
#include "daemon/query/compare/loops.h"

#include <math.h>

/* The least changes that count, as logarithms. The first is above the rounding of a slow function's
 * few calls. The second is above what one loop's count differs by between identical runs. */
static const double LEAST_IN_KNOWN_LOOP = 0.09;
static const double LEAST_IN_UNKNOWN_LOOP = 0.3;

/* A kernel with less of a loop's time says nothing of how many calls there were. */
static const double PART_OF_EVERY_CALL = 0.05;

static const double FLUSH_NS = 50e3;  /* about the least that zeroing 256 MiB takes */
static const double JOB_TO_LOOP = 10; /* a label with that much more time is mostly other work */
enum { FIRST_FLUSHES = 5, FEW_LAUNCHES = 4 }; /* do_bench's estimate; a point's set-up */
enum { DIRECT_CALLS = 6, REPLAYS = 10 };      /* of do_bench_cudagraph */

/* What the counts say of a label that has flushes on both sides. */
typedef struct {
    double growth;            /* of the flushes */
    double slack;             /* how far the growth of one loop's calls can be from that */
    const loop_part_t *pacer; /* a kernel that is launched once in every call, on both sides */
    bool is_one_loop;         /* all that is launched often goes in step */
    bool is_mostly_other_work;
} pace_t;

static bool has_flushes(const loop_t *loop)
{
    return loop->flushes[BASELINE] > 0 && loop->flushes[CANDIDATE] > 0;
}

static bool is_matched(const loop_part_t *part)
{
    return part->launches[BASELINE] > 0 && part->launches[CANDIDATE] > 0;
}

static double growth_of(const loop_part_t *part)
{
    return part->launches[CANDIDATE] / part->launches[BASELINE];
}

static bool is_near(double a, double b, double slack)
{
    return fabs(log(a / b)) <= slack;
}

static pace_t pace_of(const loop_t *loop)
{
    const double *flushes = loop->flushes;
    pace_t pace = {
        .growth = flushes[CANDIDATE] / flushes[BASELINE],
        .slack = 1 / fmin(flushes[BASELINE], flushes[CANDIDATE]) +
                 FIRST_FLUSHES * fabs(1 / flushes[BASELINE] - 1 / flushes[CANDIDATE]),
        .is_one_loop = true,
    };
    const loop_part_t *first = NULL;
    double all_ns = 0;
    FOR_EACH(loop_part_t, part, &loop->parts) {
        all_ns += part->ns[BASELINE];
        for (int side = 0; side < SIDES; side++) {
            pace.is_one_loop &=
                part->launches[side] <= FEW_LAUNCHES || part->launches[side] >= flushes[side];
        }
        if (!is_matched(part) || part->launches[BASELINE] < flushes[BASELINE]) {
            continue;
        }
        first = first ? first : part;
        pace.is_one_loop &= is_near(growth_of(part), growth_of(first), pace.slack);
        if (part->launches[BASELINE] < 2 * flushes[BASELINE] &&
            is_near(growth_of(part), pace.growth, pace.slack) &&
            (!pace.pacer || part->ns[BASELINE] > pace.pacer->ns[BASELINE])) {
            pace.pacer = part;
        }
    }
    pace.is_mostly_other_work =
        pace.pacer && !loop->label->is_point &&
        all_ns > JOB_TO_LOOP * (pace.pacer->ns[BASELINE] + FLUSH_NS * flushes[BASELINE]);
    return pace;
}

static bool is_in_every_call(const loop_t *loop, const pace_t *pace, const loop_part_t *part)
{
    bool is_in = pace->pacer || pace->is_one_loop;
    for (int side = 0; side < SIDES; side++) {
        is_in &= part->launches[side] >= loop->flushes[side];
        if (pace->pacer) {
            double calls = pace->pacer->launches[side];
            is_in &= fabs(remainder(part->launches[side], calls)) <=
                     2 * round(part->launches[side] / calls);
        }
    }
    return is_in;
}

/* The growth of a matched kernel's launches that the clock does not explain. */
static double real_growth(const loop_t *loop, const pace_t *pace, const loop_part_t *part)
{
    double growth = growth_of(part);
    bool is_point = loop->label->is_point;
    bool could_be_outside = pace->pacer || !is_point;
    if (is_near(growth, pace->growth, pace->slack) || (growth == 1 && could_be_outside)) {
        return 1;
    }
    if (is_in_every_call(loop, pace, part)) {
        double least = pace->pacer || is_point ? LEAST_IN_KNOWN_LOOP : LEAST_IN_UNKNOWN_LOOP;
        return is_near(growth, pace->growth, least) ? 1 : growth / pace->growth;
    }
    if (fabs(growth - loop->entries_growth) * part->launches[BASELINE] <= FEW_LAUNCHES) {
        return 1;
    }
    if (pace->is_mostly_other_work) {
        return growth / loop->entries_growth;
    }
    /* It may be in a loop of its own, or in none. */
    double explained = fmin(fmax(growth, fmin(pace->growth, loop->entries_growth)),
                            fmax(pace->growth, loop->entries_growth));
    return is_near(growth, explained, LEAST_IN_UNKNOWN_LOOP) ? 1 : growth / explained;
}

/* Where the flushes do not tell it: the least launches of a kernel that matters. */
static double guess_calls(const loop_t *loop, int side)
{
    double all_ns = 0;
    double calls = INFINITY;
    FOR_EACH(loop_part_t, part, &loop->parts) {
        all_ns += part->ns[side];
    }
    FOR_EACH(loop_part_t, part, &loop->parts) {
        if (part->ns[side] > PART_OF_EVERY_CALL * all_ns) {
            calls = fmin(calls, part->launches[side]);
        }
    }
    return calls;
}

static double direct_launches(const loop_part_t *part, int side)
{
    return part->launches[side] - part->graph_launches[side];
}

/* do_bench_cudagraph makes six calls directly, and the rest in a graph as long as the clock allows.
 * Returns the calls in that graph, or NAN if the launches are not like that. */
static double calls_in_graph(const loop_t *loop, int side)
{
    double direct = 0;
    double in_graph = 0;
    FOR_EACH(loop_part_t, part, &loop->parts) {
        if (part->graph_launches[side] > 0) {
            direct += direct_launches(part, side);
            in_graph += part->graph_launches[side];
        }
    }
    return direct > 0 && fmod(direct, DIRECT_CALLS) == 0 ? in_graph * DIRECT_CALLS / direct : NAN;
}

/* Outside a point, only the counts tell do_bench_cudagraph from a model's graph: each of its
 * kernels is also launched directly, and both sides have the same replays. */
bool loop_is_of_graph(const loop_t *loop)
{
    double replays[SIDES] = {0};
    bool fits = !has_flushes(loop) && loop->entries_growth == 1;
    FOR_EACH(loop_part_t, part, &loop->parts) {
        for (int side = 0; side < SIDES; side++) {
            double direct = direct_launches(part, side);
            replays[side] += part->item->is_replay ? part->launches[side] : 0;
            fits &=
                part->graph_launches[side] == 0 || (direct > 0 && fmod(direct, DIRECT_CALLS) == 0);
        }
    }
    return fits && replays[BASELINE] == replays[CANDIDATE] &&
           fmod(replays[BASELINE], REPLAYS) == 0 &&
           !isnan(calls_in_graph(loop, BASELINE) / calls_in_graph(loop, CANDIDATE));
}

bool loop_is_benchmark(const loop_t *loop)
{
    return loop->label->is_point || loop->label->lacks_entries || has_flushes(loop) ||
           loop_is_of_graph(loop);
}

static bool scale_graph_loop(loop_t *loop)
{
    double scale = calls_in_graph(loop, BASELINE) / calls_in_graph(loop, CANDIDATE);
    if (loop->label->lacks_entries || has_flushes(loop) || isnan(scale)) {
        return false;
    }
    FOR_EACH(loop_part_t, part, &loop->parts) {
        bool is_in_graph = part->graph_launches[CANDIDATE] > 0;
        if (is_matched(part) && !part->item->is_replay && (is_in_graph || loop->label->is_point)) {
            double real = is_in_graph ? counts_growth(direct_launches(part, BASELINE),
                                                      direct_launches(part, CANDIDATE))
                                      : 1;
            part->scale = real / growth_of(part);
            part->is_changed = real != 1;
        } else {
            part->scale = is_in_graph || part->item->is_replay ? scale : 1;
        }
    }
    return true;
}

void loop_scale_parts(loop_t *loop)
{
    if (scale_graph_loop(loop)) {
        return;
    }
    bool is_paced = has_flushes(loop) && !loop->label->lacks_entries;
    pace_t pace = is_paced ? pace_of(loop) : (pace_t){0};
    double guessed = guess_calls(loop, BASELINE) / guess_calls(loop, CANDIDATE);
    FOR_EACH(loop_part_t, part, &loop->parts) {
        if (is_matched(part)) {
            double real = is_paced ? real_growth(loop, &pace, part) : 1;
            part->scale = real / growth_of(part);
            part->is_changed = real != 1;
        } else if (pace.pacer || pace.is_one_loop) {
            bool is_in_loop =
                part->launches[CANDIDATE] >= loop->flushes[CANDIDATE] && !pace.is_mostly_other_work;
            part->scale = 1 / (is_in_loop ? pace.growth : loop->entries_growth);
        } else {
            part->scale = isnormal(guessed) ? guessed : 1;
        }
    }
}
