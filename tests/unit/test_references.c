/* A stream's drift, from references whose times the test gives. */
#include "shim/gpu/cuda/stamps/references.h"
#include "tests/unit/unit.h"

enum { USUAL_NS = 2000, DRIFT_NS = 300 };

static void the_drift_holds_when_the_count_of_references_wraps(void **unused)
{
    (void)unused;
    static device_t device = {.reference_ns = USUAL_NS};
    static context_t context = {.device = &device};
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

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_drift_holds_when_the_count_of_references_wraps),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
