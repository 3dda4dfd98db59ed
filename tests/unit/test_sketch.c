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

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(quantiles_of_merged_halves_are_within_one_percent),
        cmocka_unit_test(rows_are_scaled_to_their_counts_and_corrected),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
