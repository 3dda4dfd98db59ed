#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <zstd.h>

#include "daemon/ingest/ingest.h"
#include "daemon/ingest/intake.h"
#include "proto/env/process_identity.h"
#include "tests/unit/store_fixture.h"

static void batch_ranges_act_as_a_set(void **state)
{
    enum { NUMBERS = 200 };
    Track__StoredProgress progress = TRACK__STORED_PROGRESS__INIT;
    bool taken[NUMBERS + 1] = {false};
    for (int i = 0; i < 20 * NUMBERS; i++) {
        uint64_t number = 1 + test_random() % NUMBERS;
        uint64_t last = number + (i % 8 == 0 ? test_random() % 9 : 0);
        last = last < NUMBERS ? last : NUMBERS;
        uint64_t fresh = 0;
        for (uint64_t each = number; each <= last; each++) {
            fresh += !taken[each];
            taken[each] = true;
        }
        assert_int_equal(batch_ranges_add(&progress, number, last, &((fixture_t *)*state)->arena),
                         fresh);
    }
    assert_int_equal(progress.n_batch_ranges, 2);
    assert_int_equal(progress.batch_ranges[0], 1);
    assert_int_equal(progress.batch_ranges[1], NUMBERS);
}

enum { BATCHES = 100, LAUNCHES_PER_BATCH = 2000 };

/* Batch n has n * LAUNCHES_PER_BATCH launches so far, one sample, and its part of the timeline. */
static void deliver(fixture_t *fixture, uint64_t number)
{
    static uint32_t rows[LAUNCHES_PER_BATCH];
    static uint64_t deltas[LAUNCHES_PER_BATCH];
    Track__Counts counts = TRACK__COUNTS__INIT;
    counts.n_rows = counts.n_launches = 1;
    counts.rows = (uint32_t[]){1};
    counts.launches = (uint64_t[]){number * LAUNCHES_PER_BATCH};
    Track__Samples samples = TRACK__SAMPLES__INIT;
    samples.n_rows = samples.n_raw_ns = samples.n_weights = samples.n_methods = 1;
    samples.rows = samples.methods = (uint32_t[]){1};
    samples.raw_ns = (uint64_t[]){1000 * number};
    samples.weights = (float[]){2};
    Track__TimelineRun run = TRACK__TIMELINE_RUN__INIT;
    run.n_rows = run.n_deltas = LAUNCHES_PER_BATCH;
    run.rows = rows;
    run.deltas = deltas;
    Track__Ending ending = TRACK__ENDING__INIT;
    Track__Batch batch = TRACK__BATCH__INIT;
    SET_FIELD(&batch, number, number);
    batch.counts = &counts;
    batch.samples = &samples;
    batch.n_timeline = 1;
    batch.timeline = (Track__TimelineRun *[]){&run};
    batch.ending = number == BATCHES ? &ending : NULL;
    buffer_t packed = {0};
    buffer_t frames = {0};
    buffer_append_message(&packed, &batch.base);
    frame_append_packed_batch(&frames, &packed);
    transaction_t *transaction = store_begin(fixture->store, true);
    Track__Hello hello = TRACK__HELLO__INIT;
    hello.process = &fixture->process.message;
    ingest_frames(transaction, 0, &hello, &frames);
    failure_t failure;
    assert_true(store_finish(transaction, &failure));
    buffer_free(&packed);
    buffer_free(&frames);
}

static size_t launches_in_chunks(transaction_t *transaction, arena_t *arena)
{
    size_t launches = 0;
    for (scan_t scan = scan_kind(1, FACT_TIMELINE_CHUNK); store_next(transaction, &scan);) {
        size_t size = ZSTD_getFrameContentSize(scan.value.data, scan.value.len);
        uint8_t *plain = arena_alloc(arena, size);
        assert_int_equal(ZSTD_decompress(plain, size, scan.value.data, scan.value.len), size);
        Track__StoredTimeline *timeline =
            track__stored_timeline__unpack(&arena->allocator, size, plain);
        for (size_t i = 0; i < timeline->n_runs; i++) {
            launches += timeline->runs[i]->n_rows;
        }
    }
    return launches;
}

static void each_batch_counts_once_in_any_order(void **state)
{
    fixture_t *fixture = *state;
    for (int i = 0; i < 2 * BATCHES; i++) {
        deliver(fixture, 1 + test_random() % (BATCHES - 1));
    }
    for (uint64_t number = BATCHES; number > 0; number--) {
        deliver(fixture, number);
    }
    transaction_t *transaction = store_begin(fixture->store, false);
    const Track__StoredRow *row =
        store_read(transaction, (fact_key_t){1, FACT_ROW, 1, 1}, &fixture->arena);
    assert_int_equal(row->launches, BATCHES * LAUNCHES_PER_BATCH);
    assert_int_equal(row->sketches[0]->samples, BATCHES);
    assert_within(row->sketches[0]->weighted_sum_ns, 1000.0 * BATCHES * (BATCHES + 1), 1e-6);
    assert_int_equal(launches_in_chunks(transaction, &fixture->arena),
                     BATCHES * LAUNCHES_PER_BATCH);
    scan_t tail = scan_kind(1, FACT_TIMELINE_TAIL);
    assert_false(store_next(transaction, &tail));
    failure_t failure;
    assert_true(store_finish(transaction, &failure));
}

static void a_newer_format_is_refused(void **state)
{
    fixture_t *fixture = *state;
    failure_t failure;
    transaction_t *transaction = store_begin(fixture->store, true);
    store_put_bytes(transaction, (fact_key_t){WHOLE_STORE, FACT_SETTING, 0, 0},
                    (ProtobufCBinaryData){8, (uint8_t[]){0, 0, 0, 0, 0, 0, 0, STORE_FORMAT + 1}});
    assert_true(store_finish(transaction, &failure));
    store_close(fixture->store);
    fixture->store = store_open(fixture->directory, &failure);
    assert_null(fixture->store);
    assert_non_null(strstr(failure.text, "upgrade trackd"));
}

#define assert_label(expected, ...)                                                                \
    assert_string_equal(                                                                           \
        default_label((char *[]){__VA_ARGS__}, COUNT_OF(((char *[]){__VA_ARGS__})), arena),        \
        expected)

static void the_default_label_is_the_script_or_module(void **state)
{
    arena_t *arena = &((fixture_t *)*state)->arena;
    assert_label("bench.py", "/usr/bin/python3", "-u", "dir/bench.py", "other.py");
    assert_label("pytest", "python", "-m", "pytest", "test_a.py");
    assert_label("train.py", "python", "-m", "torch.distributed.run", "--nproc=2", "train.py");
    assert_label("python", "python", "-c", "open('a.py')", "b.py");
    assert_label("solver", "./solver", "-m", "fast");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(batch_ranges_act_as_a_set, set_up, tear_down),
        cmocka_unit_test_setup_teardown(each_batch_counts_once_in_any_order, set_up, tear_down),
        cmocka_unit_test_setup_teardown(a_newer_format_is_refused, set_up, tear_down),
        cmocka_unit_test_setup_teardown(the_default_label_is_the_script_or_module, set_up,
                                        tear_down),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
