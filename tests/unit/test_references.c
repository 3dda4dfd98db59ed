/* A stream's drift, from references whose times the test gives. */
#include "shim/gpu/cuda/stamps/references.h"
#include "tests/unit/unit.h"

enum { USUAL_NS = 2000, DRIFT_NS = 300 };

static device_t device = {.reference_ns = USUAL_NS};
static context_t context = {.device = &device};

static void the_drift_holds_when_the_count_of_references_wraps(void **unused)
{
    (void)unused;
    references_t references = {0};
    sample_t sample = {.pool = &context.pool, .references = &references};
    /* An early one tells a full set's answer from its fastest member. */
    references_record(&sample, USUAL_NS);
    for (int i = 1; i < REFERENCES_KEPT; i++) {
        references_record(&sample, USUAL_NS + DRIFT_NS);
    }
    references.taken = UINT32_MAX - 1;
    for (int i = 0; i < 2 * REFERENCES_KEPT; i++) {
        references_record(&sample, USUAL_NS + DRIFT_NS);
        assert_int_equal(references_drift_ns(&sample), DRIFT_NS);
    }
}

static int32_t drift_of(const int32_t *later_ns, size_t count)
{
    references_t references = {0};
    sample_t sample = {.pool = &context.pool, .references = &references};
    for (size_t i = 0; i < REFERENCES_KEPT; i++) {
        references_record(&sample, (uint32_t)(USUAL_NS + later_ns[i % count]));
    }
    return references_drift_ns(&sample);
}

/* As on an H100. The share of the quick ones differs from process to process. */
static void with_references_in_two_groups_the_drift_is_the_larger_groups(void **unused)
{
    (void)unused;
    assert_int_equal(drift_of((int32_t[]){0, DRIFT_NS, DRIFT_NS, DRIFT_NS}, 4), DRIFT_NS);
    assert_int_equal(drift_of((int32_t[]){0, 0, 0, DRIFT_NS}, 4), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_drift_holds_when_the_count_of_references_wraps),
        cmocka_unit_test(with_references_in_two_groups_the_drift_is_the_larger_groups),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
