#include <math.h>
#include <stdlib.h>

#include "proto/sketch.h"
#include "tests/unit/unit.h"

static int ascending(const void *a, const void *b)
{
    return *(const double *)a < *(const double *)b ? -1 : 1;
}

static void quantiles_of_merged_halves_are_within_one_percent(void **state)
{
    (void)state;
    enum { COUNT = 2000 };
    static double values[COUNT];
    sketch_t halves[2] = {0};
    for (size_t i = 0; i < COUNT; i++) {
        values[i] = exp2(test_random() / 0x1p32 * 40);
        sketch_add(&halves[i % 2], values[i], 1);
    }
    Track__StoredSketch other = sketch_as_stored(&halves[1], 1);
    assert_true(sketch_merge(&halves[0], &other, 1, 0));
    qsort(values, COUNT, sizeof *values, ascending);
    for (size_t rank = 1; rank <= COUNT; rank += 37) {
        assert_within(sketch_quantile(&halves[0], ((double)rank - 0.5) / COUNT), values[rank - 1],
                      0.01);
    }
    sketch_free(&halves[0]);
    sketch_free(&halves[1]);
}

/* A million short launches and a thousand long ones, with more samples of the long. */
static void rows_are_scaled_to_their_counts_and_corrected(void **state)
{
    (void)state;
    sketch_t quick = {0};
    sketch_t slow = {0};
    for (int i = 0; i < 100; i++) {
        sketch_add(i < 10 ? &quick : &slow, i < 10 ? 7000 : 5002000, 1);
    }
    sketch_t merged = {0};
    Track__StoredSketch rows[] = {sketch_as_stored(&quick, 1), sketch_as_stored(&slow, 1)};
    sketch_merge(&merged, &rows[0], 1e6 / 10, 2000);
    sketch_merge(&merged, &rows[1], 1e3 / 90, 2000);
    assert_within(sketch_quantile(&merged, 0.5), 5000, 0.015);
    assert_within(merged.weighted_sum_ns, 1e10, 1e-6);
    assert_within(sketch_effective_samples(&merged), 10, 0.01);
    rows[0].mapping++;
    assert_false(sketch_merge(&merged, &rows[0], 1, 0));
    sketch_free(&quick);
    sketch_free(&slow);
    sketch_free(&merged);
}

static void any_split_of_weighted_samples_merges_to_the_same_sketch(void **state)
{
    (void)state;
    for (int round = 0; round < 300; round++) {
        sketch_t whole = {0};
        sketch_t parts[4] = {0};
        for (uint32_t samples = 1 + test_random() % 200; samples > 0; samples--) {
            double ns = exp2(test_random() / 0x1p32 * (1 + round % 40));
            double weight = 1 + test_random() % 256;
            sketch_add(&whole, ns, weight);
            sketch_add(&parts[test_random() % COUNT_OF(parts)], ns, weight);
        }
        sketch_t merged = {0};
        for (size_t i = 0; i < COUNT_OF(parts); i++) {
            Track__StoredSketch part = sketch_as_stored(&parts[i], 1);
            sketch_merge(&merged, &part, 1, 0);
            sketch_free(&parts[i]);
        }
        assert_int_equal(merged.samples, whole.samples);
        assert_within(merged.weighted_sum_ns, whole.weighted_sum_ns, 1e-6);
        for (int percent = 1; percent < 100; percent += 7) {
            assert_true(sketch_quantile(&merged, percent / 100.0) ==
                        sketch_quantile(&whole, percent / 100.0));
            assert_true(sketch_quantile(&merged, percent / 100.0) >=
                        sketch_quantile(&merged, percent / 200.0));
        }
        sketch_free(&whole);
        sketch_free(&merged);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(quantiles_of_merged_halves_are_within_one_percent),
        cmocka_unit_test(any_split_of_weighted_samples_merges_to_the_same_sketch),
        cmocka_unit_test(rows_are_scaled_to_their_counts_and_corrected),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
