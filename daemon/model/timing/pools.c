#include "daemon/model/timing/pools.h"

#include <math.h>
#include <stdlib.h>

/* What is assumed of a function's relative deviations until its samples say more; each counts as
 * one degree of freedom. */
static const double USUAL_WITHIN_ROW = 0.1;
static const double USUAL_BETWEEN_ROWS = 0.05;
static const double USUAL_BETWEEN_SIZES = 0.25;

/* How many degrees of freedom the function's deviation counts for, beside a row's or a pool's own.
 */
static const double FUNCTION_FREEDOM = 2;
static const double UNSEEN_FREEDOM = 10;
enum { UNSEEN_POOL = 0 };

typedef struct {
    pooled_row_t **rows;
    size_t count;
    double size;
    moments_t
        lent; /* each row's samples, weighted by the launches of other rows that they stand for */
    shared_error_t error;
    bool lends;
} pool_t;

/* A weighted mean of relative variances. */
typedef struct {
    double sum;
    double freedom;
} evidence_t;

/* Relative variances. */
typedef struct {
    double within_row;
    double within_pool;
    double between_rows;
    double between_sizes;
    double unseen_share; /* not a variance: see measure_unseen */
} variation_t;

void moments_merge(moments_t *sum, moments_t more)
{
    double weight = sum->weight + more.weight;
    if (more.weight > 0) {
        double share = more.weight / weight;
        double distance = more.mean_ns - sum->mean_ns;
        *sum = (moments_t){
            sum->samples + more.samples, weight, sum->squared_weights + more.squared_weights,
            sum->mean_ns + share * distance,
            (1 - share) * (sum->variance + share * distance * distance) + share * more.variance};
    }
}

/* Kish's: how many equally weighted samples would say as much. */
static double effective_samples(const moments_t *moments)
{
    return fmax(1, moments->weight * moments->weight / moments->squared_weights);
}

/* One stall can make a row's deviation many times its mean. That widens the row's own error, and
 * says little of other rows. */
static void add_evidence(evidence_t *evidence, const moments_t *moments)
{
    if (moments->weight > 0 && moments->mean_ns > 0) {
        evidence->sum +=
            effective_samples(moments) * fmin(1, moments->variance / pow(moments->mean_ns, 2));
        evidence->freedom += effective_samples(moments) - 1;
    }
}

static double with_prior(evidence_t evidence, double variance)
{
    return (fmax(0, evidence.sum) + variance) / (evidence.freedom + 1);
}

static double freedom_of(const moments_t *moments)
{
    return effective_samples(moments) - 1 + FUNCTION_FREEDOM;
}

/* A few samples say little of their own spread, so the function's is mixed in. */
static double variance_of_mean(const moments_t *moments, double relative_variance)
{
    double count = effective_samples(moments);
    double squares =
        count * moments->variance + FUNCTION_FREEDOM * relative_variance * pow(moments->mean_ns, 2);
    return squares / freedom_of(moments) / count;
}

/* Samples that were taken with a chance of 1 in w show that about w launches go to each row that
 * has any, the row's own among them. Rows that were sure of a sample count only for want of others.
 */
static double lending_weight(const pooled_row_t *row)
{
    return fmax(0, row->own.weight / row->own.samples - row->launches) +
           0.02 * fmin(row->own.samples, row->launches);
}

static void fill_pool(pool_t *pool)
{
    for (size_t i = 0; i < pool->count; i++) {
        moments_t lent = pool->rows[i]->own;
        if (lent.weight > 0) {
            double scale = lending_weight(pool->rows[i]) / lent.weight;
            lent.weight *= scale;
            lent.squared_weights *= scale * scale;
            moments_merge(&pool->lent, lent);
        }
    }
}

/* How much of a mean at `size` comes from `above`, on the line from `below`. */
static double share_of_above(const pool_t *below, const pool_t *above, double size)
{
    return above->size > below->size ? (size - below->size) / (above->size - below->size) : 0.5;
}

/* How far each pool is from the line between its neighbours, less what chance explains. */
static double variation_between_sizes(pool_t *const *sampled, size_t count)
{
    evidence_t evidence = {0};
    for (size_t i = 1; i + 1 < count; i++) {
        const pool_t *below = sampled[i - 1];
        const pool_t *above = sampled[i + 1];
        double share = share_of_above(below, above, sampled[i]->size);
        double expected = (1 - share) * below->lent.mean_ns + share * above->lent.mean_ns;
        double chance = sampled[i]->error.variance + pow(1 - share, 2) * below->error.variance +
                        share * share * above->error.variance;
        if (expected > 0) {
            evidence.sum +=
                (pow(sampled[i]->lent.mean_ns - expected, 2) - chance) / (expected * expected);
            evidence.freedom++;
        }
    }
    return with_prior(evidence, pow(USUAL_BETWEEN_SIZES, 2));
}

/* If all the weights add up to less than all the launches, some part of the run had hardly a chance
 * of a sample. Returns its share of the unsampled rows' launches. */
static double measure_unseen(pooled_row_t *const *rows, size_t count)
{
    double lacking = 0;
    double unsampled = 0;
    for (size_t i = 0; i < count; i++) {
        lacking += rows[i]->launches - rows[i]->own.weight;
        unsampled += rows[i]->own.weight > 0 ? 0 : rows[i]->launches;
    }
    return lacking > 0 ? fmin(1, lacking / unsampled) : 0;
}

/* No other row makes up for the weight that a sampled row lacks, beyond what chance explains. */
static double unseen_launches(const pooled_row_t *row, const variation_t *variation)
{
    const moments_t *own = &row->own;
    return own->weight > 0 ? fmax(0, row->launches - own->weight -
                                         sqrt(fmax(0, own->squared_weights - own->weight)))
                           : row->launches * variation->unseen_share;
}

/* What was not seen may differ from the rest, and for all kernels alike, as when clocks drop. */
static void share_errors(pooled_row_t *row, shared_error_t *errors, size_t count,
                         const variation_t *variation, arena_t *arena)
{
    row_estimate_t *estimate = &row->estimate;
    double unseen_ns = unseen_launches(row, variation) * estimate->total_ns / row->launches;
    errors[count] = (shared_error_t){
        .pool = UNSEEN_POOL,
        .variance = 1,
        .freedom = UNSEEN_FREEDOM,
        .borrowed = unseen_ns * sqrt(variation->within_pool / 16 + pow(USUAL_BETWEEN_ROWS, 2))};
    estimate->shared_count = count + (errors[count].borrowed > 0);
    estimate->shared = estimate->shared_count
                           ? arena_copy(arena, errors, estimate->shared_count * sizeof *errors)
                           : NULL;
}

static variation_t measure_variation(pool_t *const *sampled, size_t count)
{
    evidence_t rows = {0};
    evidence_t pools = {0};
    double other_rows = 0;
    for (size_t i = 0; i < count; i++) {
        add_evidence(&pools, &sampled[i]->lent);
        other_rows--;
        for (size_t j = 0; j < sampled[i]->count; j++) {
            add_evidence(&rows, &sampled[i]->rows[j]->own);
            other_rows += sampled[i]->rows[j]->own.weight > 0;
        }
    }
    variation_t variation = {.within_pool = with_prior(pools, pow(USUAL_WITHIN_ROW, 2))};
    variation.within_row = with_prior(rows, fmax(variation.within_pool, pow(USUAL_WITHIN_ROW, 2)));
    variation.between_rows =
        (other_rows > 0 ? fmax(0, variation.within_pool - variation.within_row) : 0) +
        pow(USUAL_BETWEEN_ROWS, 2) / (1 + other_rows);
    for (size_t i = 0; i < count; i++) {
        sampled[i]->error.variance = variance_of_mean(&sampled[i]->lent, variation.within_pool);
        sampled[i]->error.freedom = freedom_of(&sampled[i]->lent);
    }
    variation.between_sizes = variation_between_sizes(sampled, count);
    return variation;
}

/* What one launch of a pool's unsampled rows takes. */
typedef struct {
    double mean_ns;
    shared_error_t errors[SHARED_ERRORS_MAX];
    size_t count;
} loan_t;

static void borrow(loan_t *loan, pool_t *from, double share)
{
    from->lends = true;
    loan->mean_ns += share * from->lent.mean_ns;
    loan->errors[loan->count] = from->error;
    loan->errors[loan->count++].borrowed = share;
}

/* Whether time goes with size, from 0 for not at all to 1 for in proportion. */
static double growth_of(pool_t *const *sampled, size_t count)
{
    const pool_t *least = sampled[sampled[0]->size == 0 && count > 1];
    const pool_t *most = sampled[count - 1];
    double exponent = log(most->lent.mean_ns / least->lent.mean_ns) / log(most->size / least->size);
    return isfinite(exponent) ? fmin(1, fmax(0, exponent)) : 0;
}

/* `above` is the index of the first sampled pool that comes after `pool`. */
static loan_t loan_from_neighbours(const pool_t *pool, pool_t *const *sampled, size_t count,
                                   size_t above, const variation_t *variation)
{
    loan_t loan = {0};
    double doubt_ns = 0;
    if (above > 0 && above < count && sampled[above - 1]->size > 0) {
        double share = share_of_above(sampled[above - 1], sampled[above], pool->size);
        borrow(&loan, sampled[above - 1], 1 - share);
        borrow(&loan, sampled[above], share);
    } else {
        pool_t *nearest = sampled[pool->size == 0 ? count / 2 : above < count ? above : count - 1];
        double ratio = pool->size > 0 && nearest->size > 0 ? pool->size / nearest->size : 1;
        borrow(&loan, nearest, pow(ratio, growth_of(sampled, count)));
        /* The truth is likely between no change and one in proportion. */
        doubt_ns = nearest->lent.mean_ns * fabs(ratio - 1) / (count > 1 ? 4 : 2);
    }
    loan.errors[loan.count++] = (shared_error_t){
        .pool = pool->error.pool,
        .variance = variation->between_sizes * pow(loan.mean_ns, 2) + doubt_ns * doubt_ns,
        .freedom = (double)count + FUNCTION_FREEDOM,
        .borrowed = 1};
    return loan;
}

static void lend_to(pooled_row_t *row, const loan_t *loan, time_kind_t kind,
                    const variation_t *variation, arena_t *arena)
{
    double launches = row->launches;
    shared_error_t shared[SHARED_ERRORS_MAX];
    for (size_t i = 0; i < loan->count; i++) {
        shared[i] = loan->errors[i];
        shared[i].borrowed *= launches;
    }
    row_estimate_t *estimate = &row->estimate;
    estimate->is_known = estimate->is_borrowed = true;
    estimate->kind = kind;
    estimate->total_ns = launches * loan->mean_ns;
    estimate->variance = pow(loan->mean_ns, 2) * launches *
                         (variation->within_row + launches * variation->between_rows);
    estimate->freedom = loan->errors[0].freedom;
    share_errors(row, shared, loan->count, variation, arena);
}

static void estimate_from_own(pooled_row_t *row, const pool_t *pool, const variation_t *variation,
                              arena_t *arena)
{
    double unsampled = fmax(0, 1 - row->own.samples / row->launches);
    double variance = unsampled * variance_of_mean(&row->own, variation->within_row);
    row_estimate_t *estimate = &row->estimate;
    estimate->is_known = true;
    estimate->total_ns = row->launches * row->own.mean_ns;
    estimate->variance = row->launches * row->launches * variance;
    estimate->freedom = freedom_of(&row->own);
    shared_error_t shared[SHARED_ERRORS_MAX] = {pool->error};
    shared->covariance = row->launches * variance * lending_weight(row) / pool->lent.weight;
    share_errors(row, shared, pool->lends, variation, arena);
}

static time_kind_t kind_of(const pool_t *sampled)
{
    size_t i = 0;
    while (sampled->rows[i]->own.weight <= 0) {
        i++;
    }
    return sampled->rows[i]->estimate.kind;
}

static void lend_to_unsampled(pool_t *pools, size_t count, pool_t *const *sampled,
                              size_t sampled_count, const variation_t *variation, arena_t *arena)
{
    time_kind_t kind = kind_of(sampled[0]);
    size_t above = 0;
    for (pool_t *pool = pools; pool < pools + count; pool++) {
        bool is_sampled = above < sampled_count && sampled[above] == pool;
        above += is_sampled;
        loan_t loan = {0};
        for (size_t i = 0; i < pool->count; i++) {
            if (pool->rows[i]->own.weight > 0) {
                continue;
            }
            if (loan.count == 0 && is_sampled) {
                borrow(&loan, pool, 1);
            } else if (loan.count == 0) {
                loan = loan_from_neighbours(pool, sampled, sampled_count, above, variation);
            }
            lend_to(pool->rows[i], &loan, kind, variation, arena);
        }
    }
}

void pools_estimate(pooled_row_t **rows, size_t count, uint64_t *pool_ids, arena_t *arena)
{
    pool_t *pools = ARENA_ARRAY(arena, pool_t, count);
    pool_t **sampled = ARENA_ARRAY(arena, pool_t *, count);
    size_t pool_count = 0;
    size_t sampled_count = 0;
    for (size_t first = 0, end = 0; first < count; first = end) {
        while (end < count && rows[end]->pool == rows[first]->pool) {
            end++;
        }
        pool_t *pool = &pools[pool_count++];
        *pool = (pool_t){rows + first, end - first, rows[first]->size, .error.pool = (*pool_ids)++};
        fill_pool(pool);
        if (pool->lent.weight > 0) {
            sampled[sampled_count++] = pool;
        }
    }
    if (sampled_count > 0) {
        variation_t variation = measure_variation(sampled, sampled_count);
        variation.unseen_share = measure_unseen(rows, count);
        lend_to_unsampled(pools, pool_count, sampled, sampled_count, &variation, arena);
        for (size_t i = 0; i < sampled_count; i++) {
            for (size_t j = 0; j < sampled[i]->count; j++) {
                if (sampled[i]->rows[j]->own.weight > 0) {
                    estimate_from_own(sampled[i]->rows[j], sampled[i], &variation, arena);
                }
            }
        }
    }
}
