/* A month of batches, thinned as a spool is: again and again, as they age. */
#include <math.h>

#include "proto/base/system.h"
#include "proto/env/process_identity.h"
#include "shim/send/thinning.h"
#include "tests/unit/unit.h"

enum { DAYS = 30, BATCHES_PER_DAY = 1440, SAMPLES = 20, SLOW_NS = 900, FAST_NS = 100 };

static process_identity_t process;

/* Row 1 is launched in every batch, and a tenth of its launches are slow. Row 2 is launched once.
 */
static void add_batch(thinning_t *thinning, uint64_t number)
{
    uint32_t rows[SAMPLES];
    uint64_t raw_ns[SAMPLES];
    float weights[SAMPLES];
    uint32_t methods[SAMPLES];
    for (int i = 0; i < SAMPLES; i++) {
        rows[i] = 1;
        raw_ns[i] = i % 2 ? SLOW_NS : FAST_NS;
        weights[i] = i % 2 ? 1 : 9;
        methods[i] = TRACK__TIMING_METHOD__TIMESTAMPS;
    }
    Track__Samples samples = TRACK__SAMPLES__INIT;
    samples.n_rows = samples.n_raw_ns = samples.n_weights = samples.n_methods = SAMPLES;
    samples.rows = rows, samples.raw_ns = raw_ns, samples.weights = weights;
    samples.methods = methods;
    Track__Counts counts = TRACK__COUNTS__INIT;
    counts.n_rows = counts.n_launches = number == 7 ? 2 : 1;
    counts.rows = (uint32_t[]){1, 2};
    counts.launches = (uint64_t[]){100 * number, 1};
    Track__CallSite site = TRACK__CALL_SITE__INIT;
    site.number = 1;
    SET_FIELD(&site, calls, number);
    Track__Compile compile = TRACK__COMPILE__INIT;
    compile.number = 1;
    Track__ClockAnchor clock = *process.message.clock;
    clock.monotonic_ns += number * 60 * NS_PER_S;
    clock.unix_ns += number * 60 * NS_PER_S;

    Track__Batch batch = TRACK__BATCH__INIT;
    SET_FIELD(&batch, number, number);
    batch.clock = &clock;
    batch.counts = &counts;
    batch.samples = &samples;
    batch.n_call_sites = 1;
    batch.call_sites = (Track__CallSite *[]){&site};
    batch.n_compiles = number == 7;
    batch.compiles = (Track__Compile *[]){&compile};
    thinning_add(thinning, &batch);
}

static Track__Frame *next_frame(const buffer_t *frames, size_t *at)
{
    size_t size;
    if (*at == frames->length) {
        return NULL;
    }
    assert_int_equal(frame_measure(frames->data + *at, frames->length - *at, &size),
                     FRAME_COMPLETE);
    *at += size;
    return frame_unpack(frames->data + *at - size, size);
}

static buffer_t thin_a_month(uint32_t ratio, bool keep_events, losses_t *losses)
{
    process_identity_init(&process, "session", clock_anchor_now());
    buffer_t frames = {0};
    for (uint64_t day = 0; day < DAYS; day++) {
        axis_t axis = {slot_of_clock(&process.message, NULL) + (int64_t)(day + 1) * 43200, ratio};
        buffer_t fresh = {0};
        thinning_t *thinning = thinning_begin(&process.message, axis, keep_events, &fresh, losses);
        size_t at = 0;
        for (Track__Frame *frame; (frame = next_frame(&frames, &at)); frame_free(frame)) {
            thinning_add(thinning, frame->batch);
        }
        for (uint64_t i = 1; i <= BATCHES_PER_DAY; i++) {
            add_batch(thinning, day * BATCHES_PER_DAY + i);
        }
        thinning_end(thinning);
        buffer_free(&frames);
        frames = fresh;
    }
    return frames;
}

static void check_month(uint32_t ratio, bool keep_events, size_t windows_max)
{
    losses_t losses = {0};
    buffer_t frames = thin_a_month(ratio, keep_events, &losses);
    uint64_t last = 0;
    size_t windows = 0;
    size_t compiles = 0;
    size_t counts = 0;
    double weight = 0;
    double total_ns = 0;
    size_t at = 0;
    for (Track__Frame *frame; (frame = next_frame(&frames, &at)); frame_free(frame)) {
        const Track__Batch *batch = frame->batch;
        assert_int_equal(batch->thinned->n_batch_ranges, 2);
        assert_int_equal(batch->thinned->batch_ranges[0], last + 1);
        last = batch->thinned->batch_ranges[1];
        assert_int_equal(batch->counts->launches[0], 100 * last);
        assert_int_equal(batch->n_call_sites, 1);
        assert_int_equal(batch->call_sites[0]->calls, last);
        assert_in_range(batch->samples->n_rows, 1, 1100);
        for (size_t i = 0; i < batch->samples->n_rows; i++) {
            weight += batch->samples->weights[i];
            total_ns += batch->samples->weights[i] * (double)batch->samples->raw_ns[i];
        }
        windows++;
        compiles += batch->n_compiles;
        counts += batch->counts->n_rows;
    }
    assert_int_equal(last, DAYS * BATCHES_PER_DAY);
    assert_int_equal(losses.batches, last);
    assert_in_range(windows, 1, windows_max);
    assert_int_equal(counts, windows + 1);
    assert_int_equal(compiles, keep_events);
    assert_int_equal(losses.events, !keep_events);
    assert_true(fabs(weight / (100 * (double)last) - 1) < 1e-4);
    assert_true(fabs(total_ns / weight / (0.9 * FAST_NS + 0.1 * SLOW_NS) - 1) < 0.03);
    buffer_free(&frames);
}

static void a_month_keeps_its_counts_compiles_and_mean_time_in_few_batches(void **state)
{
    (void)state;
    check_month(WINDOW_RATIO, true, 400);
}

static void at_the_last_resort_compiles_go_and_are_counted(void **state)
{
    (void)state;
    check_month(0, false, 23);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_month_keeps_its_counts_compiles_and_mean_time_in_few_batches),
        cmocka_unit_test(at_the_last_resort_compiles_go_and_are_counted),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
