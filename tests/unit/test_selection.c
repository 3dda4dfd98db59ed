#include <string.h>

#include "daemon/query/select/selection.h"
#include "tests/unit/store_fixture.h"

enum { ME = 1000, OTHER = 1001 };

static void store_history(fixture_t *fixture)
{
    store_session(fixture, (sample_session_t){"aaaa1", "bench", ME, 100, "matmul", "c1"});
    store_session(fixture, (sample_session_t){"aaaa2", "bench", ME, 200, "softmax", "c2"});
    store_session(fixture, (sample_session_t){"bbbb3", "bench", ME, 300, "matmul", "c2"});
    store_session(fixture, (sample_session_t){"cccc4", "odd,name~1", ME, 400});
    store_session(fixture, (sample_session_t){"dddd5", "theirs", OTHER, 500});
}

/* The ids, with * after one that is only partly selected; or else the reason for the failure. */
static const char *select_as(fixture_t *fixture, Track__Selection selection, bool may_read_all)
{
    settings_t settings = settings_by_default(false);
    Track__Request request = TRACK__REQUEST__INIT;
    request_context_t context = {&request, ME, may_read_all, .state.health = {&settings, "DIR"}};
    query_t query = {.context = &context, .request = &request, .selection = &selection};
    arena_init(&query.arena);
    query.reader = (reader_t){store_begin(fixture->store, false), &query.arena, &context.state};
    selected_t selected = {0};
    buffer_t text = {0};
    if (!select_sessions(&query, DEFAULT_LATEST, &selected)) {
        buffer_append_text(&text, query.failure.text);
    }
    for (size_t i = 0; i < selected.count; i++) {
        const session_t *session = &selected.sessions[i];
        buffer_printf(&text, "%s%s%s", i ? " " : "", session->stored->id,
                      session->whole ? "" : "*");
    }
    assert_true(store_finish(query.reader.transaction, &query.failure));
    arena_free(&query.arena);
    return arena_adopt(&fixture->arena, &text);
}

static const char *select_named(fixture_t *fixture, char *reference, bool may_read_all)
{
    return select_as(fixture, (Track__Selection){.n_references = 1, .references = &reference},
                     may_read_all);
}

static void each_form_of_reference_selects_its_sessions(void **state)
{
    static char *const CASES[][2] = {
        {"bench", "bbbb3"},
        {"bench/", "bbbb3"},
        {"bench~1", "aaaa2"},
        {"bench~1..5", "aaaa2 aaaa1"},
        {"bench@commit=c2", "bbbb3 aaaa2"},
        {"bench@commit=c2~1", "aaaa2"},
        {"bench/matmul", "bbbb3*"},
        {"be*", "bbbb3"},
        {"odd,name~1", "cccc4"},
        {"aaaa1,bbbb", "bbbb3 aaaa1"},
    };
    store_history(*state);
    for (size_t i = 0; i < COUNT_OF(CASES); i++) {
        assert_string_equal(select_named(*state, CASES[i][0], false), CASES[i][1]);
    }
}

static void a_reference_that_matches_nothing_says_why(void **state)
{
    assert_non_null(strstr(select_named(*state, "bench", false), "has no sessions of yours"));
    store_history(*state);
    assert_non_null(strstr(select_named(*state, "bench~3", false), "goes back only to ~2"));
    assert_non_null(strstr(select_named(*state, "bnech", false), "nearest labels are 'bench'"));
    assert_non_null(strstr(select_named(*state, "aaaa", false), "no session in the store"));
}

static void times_select_every_session_between_them(void **state)
{
    store_history(*state);
    Track__Selection selection = {0};
    assert_string_equal(select_as(*state, selection, false), "cccc4");
    SET_FIELD(&selection, since_unix_ns, 200);
    SET_FIELD(&selection, until_unix_ns, 300);
    assert_string_equal(select_as(*state, selection, false), "bbbb3 aaaa2");
}

static void others_sessions_need_the_right_and_are_never_the_default(void **state)
{
    store_history(*state);
    assert_non_null(strstr(select_named(*state, "theirs", false), "no session in the store"));
    assert_string_equal(select_named(*state, "theirs", true), "dddd5");
    assert_string_equal(select_as(*state, (Track__Selection){0}, true), "cccc4");
    assert_non_null(
        strstr(select_as(*state, (Track__Selection){.every_owner = true}, false), "only root"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(each_form_of_reference_selects_its_sessions, set_up,
                                        tear_down),
        cmocka_unit_test_setup_teardown(a_reference_that_matches_nothing_says_why, set_up,
                                        tear_down),
        cmocka_unit_test_setup_teardown(times_select_every_session_between_them, set_up, tear_down),
        cmocka_unit_test_setup_teardown(others_sessions_need_the_right_and_are_never_the_default,
                                        set_up, tear_down),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
