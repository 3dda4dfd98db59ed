#include <string.h>

#include "proto/base/system.h"
#include "proto/base/text.h"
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

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_frame_is_partial_until_its_last_byte),
        cmocka_unit_test(text_is_escaped_for_where_it_goes),
        cmocka_unit_test(globs_cover_whole_names),
        cmocka_unit_test(tags_survive_the_variable),
        cmocka_unit_test(numbers_are_digits_within_a_bound),
        cmocka_unit_test(the_socket_is_found_in_order),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
