#include "shim/record/sampling/sampler.h"

#include "proto/base/system.h"
#include "shim/host/settings.h"
#include "shim/record/labels.h"
#include "shim/record/sampling/benchmark_calls.h"
#include "shim/record/sampling/budget.h"

enum {
    FIRST_SAMPLES = 3, /* what a median needs */
    FIRST_TRIES_MAX = 12,
    STALLS_THAT_PERSIST = 3,
    STRETCH_MIN = 16,
    STRETCH_MAX = 1024,
    USUAL_LENGTH_MAX = UINT8_MAX,
    SAMPLES_COUNTED_MAX = 1 << 15,
};

static const float GREATEST_PROBABILITY = 0.5F;
static const float LEAST_PROBABILITY = 1e-7F;
static const float YOUNG_ROW_SAMPLES = 4;    /* launch n of a row is timed with probability 4/n */
static const float GOOD_MEDIAN_SAMPLES = 20; /* the same, for twice as many effective samples */
static const float BENCHMARK_SAMPLES = 40;   /* the same, in do_bench */
static const float OLD_ROW_PROBABILITY = 1.0F / 1024;
static const float GREATEST_SLOWDOWN = 0.02F; /* of a kernel or a call, by samples beyond 4/n */
static const float UNKNOWN_KERNEL_NS = 20000;
static const float HORIZON_NS = 2e9F;

/* Shares a part of the wall time among launches, in proportion to what each asks for. Demand is
 * summed over the last seconds, so a probability hardly depends on a launch's place in a step. Had
 * it followed a balance, the launches after each pause would get all the samples. */
typedef struct {
    float share_of_wall_time;
    _Atomic float demand;
    _Atomic uint64_t decayed_at_ns;
} pool_t;

/* With the budgets' incomes, here and in the backends, these add up to 0.5%. */
static pool_t total_pool = {.share_of_wall_time = 0.002F};
static pool_t rows_pool = {.share_of_wall_time = 0.0005F};
static pool_t twins_pool = {.share_of_wall_time = 0.001F};
static budget_t first_budget = {.capacity_ns = 48 * NS_PER_MS, .wall_ns_per_ns = 2000};
static budget_t stall_budget = {.capacity_ns = 8 * NS_PER_MS, .wall_ns_per_ns = 400};

static _Atomic float usual_cost_ns = USUAL_SAMPLE_COST_NS;
static _Atomic uint32_t stalls_since_a_sample;
static THREAD_LOCAL bool is_at_new_row; /* the launch last chosen is to be a row's first sample */

static _Atomic uint64_t skipped_ns;
static _Atomic uint64_t benchmark_ends_ns; /* a second after the last flush by do_bench */

static uint64_t sampler_clock(void)
{
    return monotonic_ns() - LOAD_RELAXED(&skipped_ns);
}

void sampler_skip_time(uint64_t ns)
{
    skipped_ns += ns;
}

static float larger(float a, float b)
{
    return a > b ? a : b;
}

static float smaller(float a, float b)
{
    return a < b ? a : b;
}

/* The shim does not link to libm. */
static float square_root(float square)
{
    float root = larger(square, 1);
    for (int i = 0; i < 6; i++) {
        root = (root + square / root) / 2;
    }
    return root;
}

/* Adds to the demand, and returns the nanoseconds that each unit of it gets. */
static float pool_ask(pool_t *pool, float more, uint64_t now)
{
    float demand = LOAD_RELAXED(&pool->demand);
    uint64_t decayed_at = LOAD_RELAXED(&pool->decayed_at_ns);
    if (now > decayed_at + NS_PER_MS) {
        demand /= 1 + (float)(now - decayed_at) / HORIZON_NS;
        STORE_RELAXED(&pool->decayed_at_ns, now);
    }
    demand += more;
    STORE_RELAXED(&pool->demand, demand);
    return pool->share_of_wall_time * HORIZON_NS / demand;
}

uint32_t sampler_random(void)
{
    static THREAD_LOCAL uint64_t state;
    if (state == 0) {
        state = monotonic_ns();
    }
    state = state * UINT64_C(6364136223846793005) + UINT64_C(1442695040888963407);
    return (uint32_t)(state >> 32);
}

static bool stalls_persist(uint64_t now)
{
    return LOAD_RELAXED(&stalls_since_a_sample) >= STALLS_THAT_PERSIST &&
           budget_balance_ns(&stall_budget, now) < 0;
}

/* Rows that are launched again and again may spend what is kept from those launched once. */
static bool first_budget_allows(uint64_t launches, uint32_t samples, uint64_t now)
{
    int64_t eighths_kept = launches >= 8 ? 0 : launches >= FIRST_SAMPLES ? 1 : 2 + (samples > 0);
    return budget_balance_ns(&first_budget, now) > eighths_kept * first_budget.capacity_ns / 8;
}

static bool first_budget_is_rich(uint64_t now)
{
    return budget_balance_ns(&first_budget, now) > first_budget.capacity_ns / 2;
}

static void note_new_row(tally_t *tally)
{
    const _Atomic uint64_t *before =
        atomic_exchange(&tally->row->history->newest_count, &tally->launches);
    uint64_t length = before ? LOAD_RELAXED(before) : 0;
    tally->usual_length = length < 1                  ? 1
                          : length < USUAL_LENGTH_MAX ? (uint8_t)length
                                                      : USUAL_LENGTH_MAX;
}

/* With a label for each step, a row's first launches are always a model's first layers. Unless the
 * later ones can be afforded too, its first samples are spread over its likely length. In a
 * benchmark all calls are alike, and one point's length says little of the next one's. */
static bool spreads_first_samples(const tally_t *tally, uint64_t now)
{
    return tally->usual_length > 1 && LOAD_RELAXED(&tally->launches) < tally->usual_length &&
           !first_budget_is_rich(now) && now >= LOAD_RELAXED(&benchmark_ends_ns);
}

/* Rounded down, so that a row of the usual length gets all its first samples. */
static uint32_t spread_stretch(const tally_t *tally)
{
    return tally->usual_length < FIRST_SAMPLES ? 1 : tally->usual_length / FIRST_SAMPLES;
}

/* A function's first samples wait for no budget. While every gate stalls, it gets one try. */
static bool deserves_first_sample(const tally_t *tally, uint64_t now)
{
    time_history_t *history = tally->row->history;
    uint32_t samples = LOAD_RELAXED(&tally->row->samples);
    if (samples >= FIRST_SAMPLES) {
        return false;
    }
    bool stalling = stalls_persist(now);
    uint32_t tries = LOAD_RELAXED(&history->first_tries);
    if (LOAD_RELAXED(&history->samples) < FIRST_SAMPLES &&
        tries < (stalling ? 1 : FIRST_TRIES_MAX)) {
        STORE_RELAXED(&history->first_tries, tries + 1);
        return true;
    }
    return !stalling && !spreads_first_samples(tally, now) &&
           first_budget_allows(LOAD_RELAXED(&tally->launches), samples, now);
}

/* A row with no sample is expected to be like its function. */
static float expected_ns(const row_t *row)
{
    float own = LOAD_RELAXED(&row->mean_ns);
    float shared = LOAD_RELAXED(&row->history->mean_ns);
    return own > 0 ? own : shared > 0 ? shared : UNKNOWN_KERNEL_NS;
}

/* A sample cuts the total's error in proportion to how much its launch's time varies. do_bench's
 * flush is in no total, and would take most of the samples from the kernels that it serves. */
static float probability_for_total(const row_t *row, float launches, uint64_t now)
{
    static const float LEAST_VARIATION = 0.1F * 0.1F; /* a few samples can miss the slow launches */
    if (own_roles & IN_FLUSH) {
        return 0;
    }
    float cost_ns = LOAD_RELAXED(&usual_cost_ns);
    float mean_ns = expected_ns(row);
    float deviation_ns =
        mean_ns * square_root(LEAST_VARIATION + LOAD_RELAXED(&row->history->variation));
    return smaller(deviation_ns * pool_ask(&total_pool, launches * deviation_ns, now) / cost_ns,
                   GREATEST_SLOWDOWN * mean_ns / cost_ns);
}

/* One sample in four is 0.9 us off, which often moves the median of eight. This tapers off with the
 * allowance, so that the first rows leave some of it to later ones. A benchmark sees what they
 * cost, so that has a limit. */
static float probability_for_good_median(const row_t *row, uint64_t age, uint64_t now)
{
    if (own_roles & (IN_FLUSH | IN_TRIAL)) {
        return 0;
    }
    float left = (float)budget_balance_ns(&first_budget, now) / (float)first_budget.capacity_ns;
    float wanted = GOOD_MEDIAN_SAMPLES / ((float)age + 2 * GOOD_MEDIAN_SAMPLES);
    return smaller(wanted * smaller(1, 4 * left - 2),
                   GREATEST_SLOWDOWN * expected_ns(row) / LOAD_RELAXED(&usual_cost_ns));
}

/* do_bench runs for a fixed time, so samples in its loop make no job longer, and need no budget.
 * They lengthen the call that it times. A short kernel in a long call thus gets as many as the
 * others. */
static float probability_for_benchmark(const tally_t *tally, float launches, uint64_t now)
{
    float mean_ns = LOAD_RELAXED(&tally->row->mean_ns);
    if (own_roles & IN_FLUSH) {
        benchmark_calls_set_flush_time(LOAD_RELAXED(&tally->row->history->mean_ns));
    }
    if (own_roles & (IN_FLUSH | IN_TRIAL)) {
        return 0;
    }
    float age = (float)LOAD_RELAXED(&tally->launches);
    return smaller(BENCHMARK_SAMPLES / (age + 2 * BENCHMARK_SAMPLES),
                   GREATEST_SLOWDOWN * benchmark_calls_add(launches, mean_ns, now) /
                       LOAD_RELAXED(&usual_cost_ns));
}

/* So that short kernels get medians too. A short run can afford all that its rows want beyond
 * `paid`, the probability that they have for other reasons. */
static float probability_for_row(const tally_t *tally, float launches, float paid, uint64_t now)
{
    uint64_t age = LOAD_RELAXED(&tally->launches);
    bool spreads = spreads_first_samples(tally, now);
    float wanted = spreads ? 1 / (float)spread_stretch(tally)
                           : larger(YOUNG_ROW_SAMPLES / ((float)age + 1),
                                    probability_for_good_median(tally->row, age, now));
    wanted = smaller(GREATEST_PROBABILITY, larger(OLD_ROW_PROBABILITY, wanted));
    float cost_ns = LOAD_RELAXED(&usual_cost_ns);
    if (spreads ? first_budget_allows(tally->usual_length, 0, now)
                : age >= FIRST_SAMPLES && first_budget_is_rich(now) && !(own_roles & IN_FLUSH)) {
        budget_spend(&first_budget, (uint64_t)(launches * larger(0, wanted - paid) * cost_ns), now);
        return wanted;
    }
    return wanted * smaller(1, pool_ask(&rows_pool, launches * wanted, now) / cost_ns);
}

/* Multiples of the golden ratio fall evenly on every short cycle, such as a call that launches one
 * row three times, each with a time of its own. By chance, one of the three would get too many of
 * the samples, and move the median. Launches that are chosen so are over `weight` / 3 apart. */
static uint32_t even_place(const tally_t *tally, uint32_t weight, uint32_t stretch)
{
    static const uint32_t GOLDEN_STEP = 0x9E3779B9;
    static const uint32_t ROW_STEP = 0x6A09E667; /* so that rows are not timed in the same calls */
    static THREAD_LOCAL uint32_t origin;
    if (origin == 0) {
        origin = sampler_random();
    }
    uint32_t point = origin + ROW_STEP * tally->row_number +
                     GOLDEN_STEP * (uint32_t)LOAD_RELAXED(&tally->launches);
    uint32_t place = 0;
    for (; place < stretch && point > UINT32_MAX / weight; point += GOLDEN_STEP) {
        place++;
    }
    return place;
}

/* Chooses at most one launch of the coming stretch, which begins with this one. One from each
 * stretch follows a drift better than a coin for each launch. A stretch is short, because the
 * probability will have changed by its end. */
static void plan(tally_t *tally, uint64_t now)
{
    uint64_t age = LOAD_RELAXED(&tally->launches);
    /* At least this one: a launch that fails is not counted. */
    float launches = larger(1, (float)(uint16_t)(age - tally->launches_at_plan));
    tally->launches_at_plan = (uint16_t)age;
    float for_benchmark = probability_for_benchmark(tally, launches, now);
    float paid = larger(probability_for_total(tally->row, launches, now), for_benchmark);
    float probability = larger(paid, probability_for_row(tally, launches, paid, now));
    uint32_t weight = (uint32_t)(0.5F + 1 / smaller(GREATEST_PROBABILITY,
                                                    larger(LEAST_PROBABILITY, probability)));
    /* Until a row has its first samples, it soon asks for them again. */
    uint64_t longest = spreads_first_samples(tally, now)                    ? spread_stretch(tally)
                       : LOAD_RELAXED(&tally->row->samples) < FIRST_SAMPLES ? 1 + age / 2
                                                                            : STRETCH_MIN + age / 4;
    longest = longest > STRETCH_MAX ? STRETCH_MAX : longest;
    uint32_t room = for_benchmark > 0 ? (weight + 2) / 3 : weight;
    uint32_t stretch = room < longest ? room : (uint32_t)longest;
    uint32_t place = for_benchmark > 0 ? even_place(tally, weight, stretch)
                                       : (uint32_t)((uint64_t)sampler_random() * weight >> 32);
    if (place < stretch) {
        tally->is_planned = true;
        tally->weight += (float)weight;
        tally->rest_of_stretch = stretch - 1 - place;
    }
    tally->countdown = place < stretch ? place : stretch;
}

float sampler_choose(tally_t *tally)
{
    if (settings.timing == TIMING_OFF) {
        tally->countdown = UINT16_MAX;
        return 0;
    }
    uint64_t now = sampler_clock();
    if (own_roles & IN_FLUSH) {
        STORE_RELAXED(&benchmark_ends_ns, now + NS_PER_S);
    }
    if (tally->usual_length == 0) {
        note_new_row(tally);
    }
    bool is_first = !tally->is_planned && deserves_first_sample(tally, now);
    if (is_first) {
        budget_spend(&first_budget, (uint64_t)LOAD_RELAXED(&usual_cost_ns), now);
    }
    if (is_first || settings.timing == TIMING_ALL) {
        tally->weight += 1;
    } else if (!tally->is_planned) {
        plan(tally, now);
        if (tally->countdown > 0) {
            return 0;
        }
    }
    float weight = tally->weight;
    tally->weight = 0;
    tally->is_planned = false;
    tally->countdown = 1 + tally->rest_of_stretch;
    tally->rest_of_stretch = 0;
    is_at_new_row = LOAD_RELAXED(&tally->row->samples) == 0;
    tally->may_gate = is_first || budget_balance_ns(&stall_budget, now) >= 0;
    return weight;
}

void sampler_note_flush(void)
{
    if (!(own_roles & IN_TRIAL)) {
        benchmark_calls_note_flush(sampler_clock());
    }
}

bool sampler_is_in_benchmark(void)
{
    return benchmark_calls_in_loop(sampler_clock());
}

void sampler_carry(tally_t *tally, float weight)
{
    tally->weight += weight;
}

void sampler_charge(row_t *row, uint64_t cost_ns)
{
    if (cost_ns > 0) {
        float usual_ns = LOAD_RELAXED(&usual_cost_ns);
        STORE_RELAXED(&usual_cost_ns, usual_ns + ((float)cost_ns - usual_ns) / 64);
    }
    if (LOAD_RELAXED(&row->samples) < SAMPLES_COUNTED_MAX) {
        row->samples++;
    }
}

static void move_towards(_Atomic float *average, float value, float step)
{
    float old = LOAD_RELAXED(average);
    STORE_RELAXED(average, old + (value - old) * step);
}

void sampler_learn(row_t *row, uint64_t raw_ns)
{
    enum { MEMORY = 16 };
    time_history_t *history = row->history;
    float ns = larger(1, (float)raw_ns);
    uint32_t samples = LOAD_RELAXED(&history->samples);
    float step = 1.0F / (float)(samples < MEMORY ? samples + 1 : MEMORY);
    if (samples > 0) {
        float distance = ns / expected_ns(row) - 1;
        move_towards(&history->variation, smaller(4, distance * distance), step);
    }
    move_towards(&history->mean_ns, ns, step);
    move_towards(&row->mean_ns, ns, LOAD_RELAXED(&row->mean_ns) > 0 ? 0.125F : 1);
    STORE_RELAXED(&history->samples, samples + (samples < MEMORY));
    STORE_RELAXED(&stalls_since_a_sample, 0);
}

void sampler_back_off(uint64_t stall_ns)
{
    /* Where a new row begins, a profiler or a library often sets itself up. That happens once. */
    if (stalls_since_a_sample++ == 0 && is_at_new_row) {
        return;
    }
    /* First samples go on in any case, and must not run up a debt that lasts for minutes. */
    uint64_t now = sampler_clock();
    if (budget_balance_ns(&stall_budget, now) >= 0) {
        budget_spend(&stall_budget, stall_ns, now);
    }
}

float sampler_choose_twin(const tally_t *tally, uint64_t cost_ns)
{
    row_t *row = tally->row;
    uint64_t now = sampler_clock();
    float weight = 1;
    if (row->twin_replays < FIRST_SAMPLES &&
        first_budget_allows(LOAD_RELAXED(&tally->launches), row->twin_replays, now)) {
        budget_spend(&first_budget, cost_ns, now);
    } else if (settings.timing != TIMING_ALL) {
        float probability = smaller(pool_ask(&twins_pool, (float)cost_ns, now),
                                    GREATEST_SLOWDOWN * expected_ns(row) / (float)cost_ns);
        probability = smaller(probability, GREATEST_PROBABILITY / 2);
        if ((float)sampler_random() >= probability * 0x1p32F) {
            return 0;
        }
        weight = 1 / probability;
    }
    row->twin_replays += row->twin_replays < FIRST_SAMPLES;
    return weight;
}
