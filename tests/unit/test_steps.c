#include <math.h>
#include <stdlib.h>

#include "daemon/query/compare/steps.h"
#include "tests/unit/unit.h"

enum { HISTORIES = 200, RUNS = 50 };
static const double RESOLUTION = 0.012;

static double normal(void)
{
    double radius = sqrt(-2 * log((test_random() + 1.0) / 0x1p32));
    return radius * cos(2 * M_PI * test_random() / 0x1p32);
}

/* With 1% of noise, of which each run knows only half. */
static void make_flat(point_t *points, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        points[i] = (point_t){1e5 * (1 + 0.01 * normal()), 500};
    }
}

static void scale_from(point_t *points, size_t count, size_t first, double factor)
{
    for (size_t i = first; i < count; i++) {
        points[i].value *= factor;
    }
}

/* The first few are copied to `steps`. */
static size_t find(const point_t *points, size_t count, step_t steps[4])
{
    steps_t found = steps_find(points, count, RESOLUTION, 1);
    size_t number = BUFFER_COUNT(&found.steps, step_t);
    for (size_t i = 0; i < number && i < 4; i++) {
        steps[i] = BUFFER_ITEMS(&found.steps, step_t)[i];
    }
    buffer_free(&found.steps);
    return number;
}

static void a_step_of_four_percent_is_found_within_one_run(void **state)
{
    (void)state;
    int right = 0;
    for (int history = 0; history < HISTORIES; history++) {
        point_t points[RUNS];
        step_t steps[4] = {0};
        int at = 3 + (int)(test_random() % (RUNS - 5));
        make_flat(points, RUNS);
        scale_from(points, RUNS, (size_t)at, history % 2 ? 1.04 : 0.96);
        right +=
            find(points, RUNS, steps) == 1 && !steps[0].is_drift && abs((int)steps[0].at - at) <= 1;
    }
    print_message("found in %d of %d\n", right, HISTORIES);
    assert_in_range(right, HISTORIES * 95 / 100, HISTORIES);
}

static void noise_is_no_step_in_a_history_of_any_length(void **state)
{
    (void)state;
    static const size_t LENGTHS[] = {POINTS_MIN, 10, RUNS, 200};
    for (size_t i = 0; i < sizeof LENGTHS / sizeof *LENGTHS; i++) {
        int wrong = 0;
        for (int history = 0; history < HISTORIES; history++) {
            point_t points[POINTS_MAX];
            make_flat(points, LENGTHS[i]);
            wrong += find(points, LENGTHS[i], (step_t[4]){0}) > 0;
        }
        print_message("%zu runs: a false step in %d of %d\n", LENGTHS[i], wrong, HISTORIES);
        assert_in_range(wrong, 0, HISTORIES * 2 / 100);
    }
}

static void a_slow_drift_is_one_drift(void **state)
{
    (void)state;
    int right = 0;
    for (int history = 0; history < HISTORIES; history++) {
        point_t points[RUNS];
        step_t steps[4] = {0};
        make_flat(points, RUNS);
        for (size_t at = 1; at < RUNS; at++) {
            scale_from(points, RUNS, at, 1.0015);
        }
        right += find(points, RUNS, steps) == 1 && steps[0].is_drift &&
                 fabs(steps[0].after / steps[0].before - 1.076) < 0.02;
    }
    print_message("found in %d of %d\n", right, HISTORIES);
    assert_in_range(right, HISTORIES * 90 / 100, HISTORIES);
}

static void drift(point_t *points, size_t first, size_t end)
{
    for (size_t at = first; at < end; at++) {
        scale_from(points, RUNS, at, 1.006);
    }
}

static void a_drift_in_a_part_of_the_history_is_one_drift(void **state)
{
    (void)state;
    static const size_t PARTS[][2] = {{25, RUNS}, {1, 25}, {15, 35}};
    for (size_t i = 0; i < COUNT_OF(PARTS); i++) {
        double growth = pow(1.006, (double)(PARTS[i][1] - PARTS[i][0]));
        int right = 0;
        for (int history = 0; history < HISTORIES; history++) {
            point_t points[RUNS];
            step_t steps[4] = {0};
            make_flat(points, RUNS);
            drift(points, PARTS[i][0], PARTS[i][1]);
            right += find(points, RUNS, steps) == 1 && steps[0].is_drift &&
                     fabs(steps[0].after / steps[0].before - growth) < 0.03;
        }
        print_message("found in %d of %d\n", right, HISTORIES);
        assert_in_range(right, HISTORIES * 90 / 100, HISTORIES);
    }
}

static void steps_beside_a_drift_or_each_other_stay_steps(void **state)
{
    (void)state;
    int beside = 0;
    int two = 0;
    for (int history = 0; history < HISTORIES; history++) {
        point_t points[RUNS];
        step_t steps[4] = {0};
        make_flat(points, RUNS);
        drift(points, 10, 35);
        scale_from(points, RUNS, 42, history % 2 ? 1.15 : 0.85);
        beside += find(points, RUNS, steps) == 2 && steps[0].is_drift && steps[1].at == 42;
        make_flat(points, RUNS);
        scale_from(points, RUNS, 20, 1.05);
        scale_from(points, RUNS, 23 + (size_t)history % 20, 1.05);
        two += find(points, RUNS, steps) == 2 && !steps[0].is_drift && !steps[1].is_drift;
    }
    print_message("beside a drift in %d, and two in %d, of %d\n", beside, two, HISTORIES);
    assert_in_range(beside, HISTORIES * 90 / 100, HISTORIES);
    assert_in_range(two, HISTORIES * 90 / 100, HISTORIES);
}

static void single_odd_runs_and_imprecise_ones_are_no_steps(void **state)
{
    (void)state;
    point_t points[RUNS];
    make_flat(points, RUNS);
    points[0].value *= 3;
    points[20].value *= 50;
    points[RUNS - 1].value *= 2;
    for (size_t i = 30; i < 34; i++) {
        points[i] = (point_t){1.1e5, 2e4};
    }
    steps_t found = steps_find(points, RUNS, RESOLUTION, 1);
    assert_int_equal(found.steps.length, 0);
    assert_true(found.last_is_odd);
}

static void a_regression_and_its_repair_are_two_steps(void **state)
{
    (void)state;
    point_t points[POINTS_MAX];
    step_t steps[4] = {0};
    make_flat(points, POINTS_MAX);
    scale_from(points, 103, 100, 1.2);
    assert_int_equal(find(points, POINTS_MAX, steps), 2);
    assert_int_equal(steps[0].at, 100);
    assert_int_equal(steps[1].at, 103);
    assert_within(steps[0].after, 1.2e5, 0.02);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_step_of_four_percent_is_found_within_one_run),
        cmocka_unit_test(noise_is_no_step_in_a_history_of_any_length),
        cmocka_unit_test(a_slow_drift_is_one_drift),
        cmocka_unit_test(a_drift_in_a_part_of_the_history_is_one_drift),
        cmocka_unit_test(steps_beside_a_drift_or_each_other_stay_steps),
        cmocka_unit_test(single_odd_runs_and_imprecise_ones_are_no_steps),
        cmocka_unit_test(a_regression_and_its_repair_are_two_steps),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
