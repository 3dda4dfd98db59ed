#include <string.h>

#include "proto/base/system.h"
#include "proto/base/text.h"
#include "proto/capabilities.h"
#include "proto/env/location.h"
#include "proto/env/option_lists.h"
#include "tests/unit/unit.h"

static void a_frame_is_partial_until_its_last_byte(void **state)
{
    (void)state;
    Track__Batch batch = TRACK__BATCH__INIT;
    SET_FIELD(&batch, number, 7);
    buffer_t packed = {0};
    for (int copies = 0; copies < 100; copies++) { /* past a length of one byte */
        buffer_append_message(&packed, &batch.base);
    }
    buffer_t out = {0};
    frame_append_packed_batch(&out, &packed);
    size_t size = 0;
    for (size_t available = 0; available < out.length; available++) {
        assert_int_equal(frame_measure(out.data, available, &size), FRAME_PARTIAL);
    }
    assert_int_equal(frame_measure(out.data, out.length, &size), FRAME_COMPLETE);
    Track__Frame *frame = frame_unpack(out.data, size);
    assert_int_equal(frame->batch->number, 7);
    frame_free(frame);
    assert_int_equal(frame_measure((const uint8_t *)"\xff\xff\xff\xff", 4, &size), FRAME_TOO_LARGE);
    buffer_free(&packed);
    buffer_free(&out);
}

static void text_is_escaped_for_where_it_goes(void **state)
{
    (void)state;
    assert_appends(text_append_printable, "a\n\x1b[2Jé\xff", "a\\n\\x1b[2Jé\\xff");
    assert_appends(text_append_utf8, "a\n\xc0\x80\xed\xa0\x80", "a\n\\xc0\\x80\\xed\\xa0\\x80");
    assert_appends(text_append_json, "\"\\\né\xff", "\"\\\"\\\\\\né\\\\xff\"");
}

static void globs_cover_whole_names(void **state)
{
    (void)state;
    assert_true(globs_match("add*, *gemm*", "sm90_gemm_f16"));
    assert_false(globs_match("add", "add_kernel"));
    assert_true(globs_match("f<1\\,2>", "f<1,2>"));
    assert_true(globs_match(NULL, "anything"));
}

static void tags_survive_the_variable(void **state)
{
    (void)state;
    pair_list_t given = {0};
    pair_list_t read = {0};
    buffer_t variable = {0};
    assert_true(pair_list_set_assignment(&given, "flags= -O2,a=b\\ "));
    assert_true(pair_list_set_assignment(&given, "empty="));
    assert_false(pair_list_set_assignment(&given, "=no key"));
    pair_list_format(&given, &variable);
    assert_int_equal(pair_list_parse(&read, buffer_text(&variable)), 0);
    assert_string_equal(pairs_find(read.items, read.count, "flags"), " -O2,a=b\\ ");
    assert_string_equal(pairs_find(read.items, read.count, "empty"), "");
    pair_list_free(&given);
    pair_list_free(&read);
    buffer_free(&variable);
}

static void numbers_are_digits_within_a_bound(void **state)
{
    (void)state;
    uint64_t value = 0;
    assert_true(parse_unsigned("18446744073709551615", UINT64_MAX, &value));
    assert_true(value == UINT64_MAX);
    const char *const BAD[] = {"", "-1", "1 ", "0x1", "101", "18446744073709551616"};
    for (size_t i = 0; i < COUNT_OF(BAD); i++) {
        assert_false(parse_unsigned(BAD[i], 100, &value));
    }
}

static void the_socket_is_found_in_order(void **state)
{
    (void)state;
    location_t location;
    failure_t failure;
    location_hints_t hints = {"s", "d", NULL, "/tmp/state", "/tmp/home", "/here"};
    assert_true(location_resolve(&hints, &location, &failure));
    assert_string_equal(location.socket, "/here/s");
    assert_false(location.private_daemon);
    hints.track_socket = NULL;
    assert_true(location_resolve(&hints, &location, &failure));
    assert_string_equal(location.socket, "/here/d/trackd.sock");
    assert_true(location.private_daemon);
    hints.track_dir = NULL;
    assert_true(location_resolve(&hints, &location, &failure));
    assert_string_equal(location.directory, "/tmp/state/trackd");
    hints.state_home = hints.home = NULL;
    assert_true(location_resolve(&hints, &location, &failure));
    assert_memory_equal(location.directory, "/var/tmp/trackd-", strlen("/var/tmp/trackd-"));
}

static void an_older_daemon_gets_gated_stamps_as_plain_ones_or_counts_them_lost(void **state)
{
    (void)state;
    enum {
        GATED = TRACK__TIMING_METHOD__GATED_STAMPS,
        PLAIN = TRACK__TIMING_METHOD__STREAM_STAMPS
    };
    Track__Samples samples = TRACK__SAMPLES__INIT;
    samples.n_rows = samples.n_raw_ns = samples.n_weights = samples.n_methods = 2;
    samples.rows = (uint32_t[]){1, 1};
    samples.raw_ns = (uint64_t[]){5000, 5000};
    samples.weights = (float[]){1, 1};
    samples.methods = (uint32_t[]){GATED, PLAIN};
    Track__TimedLaunches timed = TRACK__TIMED_LAUNCHES__INIT;
    timed.n_methods = 1;
    timed.methods = (uint32_t[]){GATED};
    Track__TimelineRun run = TRACK__TIMELINE_RUN__INIT;
    run.timed = &timed;
    Track__Arguments arguments = TRACK__ARGUMENTS__INIT;
    arguments.method = GATED;
    Track__Batch batch = TRACK__BATCH__INIT;
    batch.samples = &samples;
    batch.n_timeline = batch.n_arguments = 1;
    batch.timeline = (Track__TimelineRun *[]){&run};
    batch.arguments = (Track__Arguments *[]){&arguments};

    assert_true(batch_needs(&batch) & CAN_TELL_GATED_STAMPS);
    assert_int_equal(samples.methods[0], GATED);
    assert_int_equal(batch_leave_out(&batch, CAN_TELL_GATED_STAMPS), 0);
    assert_int_equal(samples.methods[0], PLAIN);
    assert_int_equal(timed.methods[0], PLAIN);
    assert_int_equal(arguments.method, PLAIN);

    samples.methods[0] = GATED;
    assert_int_equal(batch_leave_out(&batch, CAN_TIME_BY_STREAM_STAMPS | CAN_TELL_GATED_STAMPS), 2);
    assert_int_equal(samples.n_methods, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_frame_is_partial_until_its_last_byte),
        cmocka_unit_test(text_is_escaped_for_where_it_goes),
        cmocka_unit_test(globs_cover_whole_names),
        cmocka_unit_test(tags_survive_the_variable),
        cmocka_unit_test(numbers_are_digits_within_a_bound),
        cmocka_unit_test(the_socket_is_found_in_order),
        cmocka_unit_test(an_older_daemon_gets_gated_stamps_as_plain_ones_or_counts_them_lost),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
