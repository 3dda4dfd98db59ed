/* Sampling and estimates together, against the truth. */
#include <math.h>

#include "daemon/model/totals.h"
#include "tests/unit/simulated_job.h"
#include "tests/unit/store_fixture.h"

enum { JOBS = 200 };

typedef struct {
    unsigned count;
    unsigned held;
    double error; /* these two are sums of relative errors */
    double squares;
} score_t;

static void judge(score_t *score, totals_t *totals, double true_ns)
{
    const time_sum_t *time = &totals->times[TIME_DEVICE];
    double error = time->total_ns / true_ns - 1;
    score->count++;
    score->held += fabs(time->total_ns - true_ns) <= (double)time_error_ns(time).value;
    score->error += error;
    score->squares += error * error;
}

static void store_job(fixture_t *fixture, const job_t *job)
{
    buffer_t packed = {0};
    buffer_t frames = {0};
    buffer_append_message(&packed, &job->batch.base);
    frame_append_packed_batch(&frames, &packed);
    transaction_t *transaction = store_begin(fixture->store, true);
    ingest_frames(transaction, 0, &(Track__Hello){.process = &fixture->process.message}, &frames);
    assert_true(store_finish(transaction, &(failure_t){0}));
    buffer_free(&packed);
    buffer_free(&frames);
}

static void judge_job(fixture_t *fixture, score_t *whole, score_t *kernels)
{
    const job_t *job = simulate_job(&fixture->arena);
    store_job(fixture, job);
    static const daemon_state_t IDLE;
    reader_t reader = {store_begin(fixture->store, false), &fixture->arena, &IDLE};
    session_t *session = sessions_list(&reader, (number_t){0}, (number_t){0}, &(size_t){0});
    session_load_processes(&reader, session);
    definitions_t definitions;
    definitions_open(&definitions, &reader, session->processes);
    totals_t totals[FUNCTIONS_MAX + 1] = {0};
    scan_t scan = scan_process(session->number, FACT_ROW, session->processes->number);
    for (launch_row_t row; launch_rows_next(&definitions, &scan, &row);) {
        totals_add_row(&totals[0], &row);
        totals_add_row(&totals[row.row->function], &row);
    }
    for (size_t i = 0; i <= FUNCTIONS_MAX; i++) {
        if (job->true_ns[i] >= job->true_ns[0] / 50) {
            judge(i == 0 ? whole : kernels, &totals[i], job->true_ns[i]);
        }
        totals_free(&totals[i]);
    }
    definitions_close(&definitions);
    assert_true(store_finish(reader.transaction, &(failure_t){0}));
}

static void the_stated_error_holds_the_truth_and_totals_have_no_bias(void **state)
{
    score_t scores[2] = {0};
    for (int i = 0; i < JOBS; i++) {
        assert_int_equal(set_up(state), 0);
        judge_job(*state, &scores[0], &scores[1]);
        assert_int_equal(tear_down(state), 0);
    }
    for (score_t *score = scores; score < scores + 2; score++) {
        print_message("%s: %u of %u hold the truth; bias %+.2f%%, deviation %.2f%%\n",
                      score == scores ? "jobs" : "kernels with 2% of their job", score->held,
                      score->count, 100 * score->error / score->count,
                      100 * sqrt(score->squares / score->count));
    }
    for (score_t *score = scores; score < scores + 2; score++) {
        assert_in_range(1000 * score->held / score->count, 900, 990);
        assert_true(fabs(score->error / score->count) < 0.005);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_stated_error_holds_the_truth_and_totals_have_no_bias),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
