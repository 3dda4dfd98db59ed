#include "shim/record/sampler.h"

#include "proto/base/system.h"
#include "shim/host/settings.h"

enum {
    FIRST_SAMPLES = 3, /* what a median needs */
    STRETCH_MIN = 4,
    STRETCH_MAX = 256,
    HALVINGS_MAX = 16,
};

static const float USUAL_PROBABILITY = 1.0F / STRETCH_MAX;
static const float GREATEST_PROBABILITY = 0.5F;
static const float YOUNG_ROW_SAMPLES = 4; /* launch n of a row is timed with probability 4/n */
static const float DEVICE_NS_PER_SAMPLE = 4e6F; /* which takes 0.3% of a busy device's time */
static const int64_t DEBT_PER_HALVING_NS = NS_PER_MS / 2;
static const int64_t LONG_KERNELS_CREDIT_NS = 3 * NS_PER_MS;

/* An allowance that grows with the wall time, up to its capacity. Its state is the moment at which
 * it will be full again, so one atomic holds it. */
typedef struct {
    _Atomic uint64_t full_at_ns;
    int64_t capacity_ns;
    uint64_t wall_ns_per_ns;
} budget_t;

/* A row's first samples have a budget of their own, so that busy rows cannot starve new ones. The
 * two incomes add up to 0.5%. */
static budget_t first_budget = {.capacity_ns = 48 * NS_PER_MS, .wall_ns_per_ns = 1000};
static budget_t steady_budget = {.capacity_ns = 2 * NS_PER_MS, .wall_ns_per_ns = 250};
/* Stalls are paid from the steady budget too. This one stops all timing, first samples included. */
static budget_t stall_budget = {.capacity_ns = 8 * NS_PER_MS, .wall_ns_per_ns = 400};

static int64_t balance_ns(const budget_t *budget, uint64_t now)
{
    uint64_t full_at = LOAD_RELAXED(&budget->full_at_ns);
    uint64_t spent = full_at > now ? (full_at - now) / budget->wall_ns_per_ns : 0;
    return budget->capacity_ns - (int64_t)spent;
}

static void spend(budget_t *budget, uint64_t cost_ns)
{
    uint64_t now = monotonic_ns();
    uint64_t full_at = LOAD_RELAXED(&budget->full_at_ns);
    while (!atomic_compare_exchange_weak(&budget->full_at_ns, &full_at,
                                         (full_at > now ? full_at : now) +
                                             cost_ns * budget->wall_ns_per_ns)) {
    }
}

static uint32_t next_random(void)
{
    static THREAD_LOCAL uint64_t state;
    if (state == 0) {
        state = monotonic_ns();
    }
    state = state * UINT64_C(6364136223846793005) + UINT64_C(1442695040888963407);
    return (uint32_t)(state >> 32);
}

static bool first_sample_is_affordable(const row_t *row, uint64_t now)
{
    uint32_t samples = LOAD_RELAXED(&row->samples);
    int64_t kept_for_newer_rows = samples == 0 ? 0 : first_budget.capacity_ns / 4;
    return samples < FIRST_SAMPLES && balance_ns(&first_budget, now) > kept_for_newer_rows;
}

static float larger(float a, float b)
{
    return a > b ? a : b;
}

/* Debt halves a probability again and again, so the spending settles at the income. */
static float within_means(float wanted, int64_t debt_ns)
{
    int64_t halvings = debt_ns <= 0 ? 0 : 1 + debt_ns / DEBT_PER_HALVING_NS;
    return (wanted < GREATEST_PROBABILITY ? wanted : GREATEST_PROBABILITY) /
           (float)(1 << (halvings < HALVINGS_MAX ? halvings : HALVINGS_MAX));
}

static float probability(const tally_t *tally, uint64_t now)
{
    int64_t debt_ns = -balance_ns(&steady_budget, now);
    float by_age = YOUNG_ROW_SAMPLES / (float)(LOAD_RELAXED(&tally->launches) + 1);
    /* The total rests on the long kernels, so they are the last to give way. */
    float by_time = (float)LOAD_RELAXED(&tally->row->recent_ns) / DEVICE_NS_PER_SAMPLE;
    return larger(within_means(larger(USUAL_PROBABILITY, by_age), debt_ns),
                  within_means(by_time, debt_ns - LONG_KERNELS_CREDIT_NS));
}

/* Chooses at most one launch of the coming stretch, which begins with this one. One from each
 * stretch follows a drift better than a coin for each launch. A stretch is short, because the
 * probability will have changed by its end. */
static void plan(tally_t *tally, uint64_t now)
{
    uint64_t longest = LOAD_RELAXED(&tally->launches) / 4;
    longest = longest < STRETCH_MIN ? STRETCH_MIN : longest;
    longest = longest > STRETCH_MAX ? STRETCH_MAX : longest;
    uint32_t weight = (uint32_t)(1 / probability(tally, now));
    uint32_t stretch = weight < longest ? weight : (uint32_t)longest;
    uint32_t place = (uint32_t)((uint64_t)next_random() * weight >> 32);
    if (place < stretch) {
        tally->planned_weight = (float)weight;
        tally->rest_of_stretch = stretch - 1 - place;
    }
    tally->countdown = place < stretch ? place : stretch;
}

float sampler_choose(tally_t *tally)
{
    if (settings.timing == TIMING_OFF) {
        tally->countdown = UINT32_MAX;
        return 0;
    }
    uint64_t now = monotonic_ns();
    if (tally->planned_weight == 0) {
        if (settings.timing == TIMING_ALL || first_sample_is_affordable(tally->row, now)) {
            tally->planned_weight = 1;
        } else {
            plan(tally, now);
            if (tally->countdown > 0) {
                return 0;
            }
        }
    }
    float weight = tally->planned_weight;
    tally->planned_weight = 0;
    tally->countdown = 1 + tally->rest_of_stretch;
    tally->rest_of_stretch = 0;
    if (balance_ns(&stall_budget, now) < 0) {
        tally->countdown = STRETCH_MIN;
        return 0;
    }
    weight += tally->carried_weight;
    tally->carried_weight = 0;
    return weight;
}

void sampler_carry(tally_t *tally, float weight)
{
    tally->carried_weight += weight;
}

void sampler_charge(row_t *row, uint64_t cost_ns)
{
    spend(first_sample_is_affordable(row, monotonic_ns()) ? &first_budget : &steady_budget,
          cost_ns);
    row->samples++;
}

void sampler_learn(row_t *row, uint64_t raw_ns)
{
    uint64_t recent_ns = LOAD_RELAXED(&row->recent_ns);
    STORE_RELAXED(&row->recent_ns, recent_ns ? (3 * recent_ns + raw_ns) / 4 : raw_ns);
}

void sampler_back_off(uint64_t stall_ns)
{
    spend(&stall_budget, stall_ns);
    spend(&steady_budget, stall_ns);
}
