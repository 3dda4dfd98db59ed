#include "daemon/model/session.h"
#include "daemon/retention/clock_jumps.h"
#include "daemon/retention/retention.h"
#include "proto/base/system.h"
#include "tests/unit/store_fixture.h"

enum { SMALL_USER = 1000, LARGE_USER = 1001, MIB = 1 << 20 };
static const int64_t DAY_S = 86400;
static const uint64_t MAX_AGE_S = 90 * 86400;

static settings_t settings;
static daemon_state_t daemon_state = {.health = {&settings, "DIR"}};

/* Returns whether the large user and the small one may still add records, as two bits. */
static unsigned sweep(fixture_t *fixture, uint64_t max_size, uint64_t max_age_s)
{
    settings.max_size = max_size;
    settings.max_age_s = max_age_s;
    admission_t admission = {0};
    assert_true(
        retention_apply(fixture->store, &daemon_state, 0, true, &admission, &(failure_t){0}));
    unsigned allowed =
        2U * admission_allows(&admission, LARGE_USER) + admission_allows(&admission, SMALL_USER);
    buffer_free(&admission.heavy_users);
    return allowed;
}

/* The ids, the oldest first, with + after one that has a timeline. */
static const char *kept(fixture_t *fixture)
{
    reader_t reader = {store_begin(fixture->store, false), &fixture->arena, &daemon_state};
    size_t count;
    const session_t *sessions = sessions_list(&reader, (number_t){0}, (number_t){0}, &count);
    buffer_t text = {0};
    while (count-- > 0) {
        const Track__StoredSession *stored = sessions[count].stored;
        buffer_printf(&text, "%s%s", stored->id, stored->timeline_bytes ? "+" : "");
    }
    assert_true(store_finish(reader.transaction, &(failure_t){0}));
    return arena_adopt(&fixture->arena, &text);
}

static void change(fixture_t *fixture, uint64_t number, bool pinned, uint64_t older_by_s)
{
    transaction_t *transaction = store_begin(fixture->store, true);
    Track__StoredSession *session = store_read(transaction, session_key(number), &fixture->arena);
    SET_FIELD(session, pinned, pinned);
    session->written_unix_ns -= older_by_s * NS_PER_S;
    store_put(transaction, session_key(number), &session->base);
    assert_true(store_finish(transaction, &(failure_t){0}));
}

static void store_megabyte(fixture_t *fixture, char *id, uid_t owner, bool is_running)
{
    store_session(fixture,
                  (sample_session_t){id, "job", owner, .padding = MIB, .is_running = is_running});
}

static void timelines_go_before_sessions_and_the_oldest_first(void **state)
{
    store_megabyte(*state, "a", LARGE_USER, false);
    store_session(*state, (sample_session_t){"b", "job", LARGE_USER, .timeline = MIB / 5});
    store_session(*state, (sample_session_t){"c", "job", LARGE_USER, .timeline = MIB / 5});
    assert_int_equal(sweep(*state, 10 * MIB, 0), 3);
    assert_string_equal(kept(*state), "ab+c+");
    sweep(*state, 7 * MIB / 2, 0);
    assert_string_equal(kept(*state), "abc+");
    sweep(*state, MIB, 0);
    assert_string_equal(kept(*state), "bc");
}

static void one_users_flood_spares_the_older_session_of_another(void **state)
{
    store_megabyte(*state, "s", SMALL_USER, false);
    for (const char *id = "abcde"; *id; id++) {
        store_megabyte(*state, (char[]){*id, 0}, LARGE_USER, false);
    }
    sweep(*state, 5 * MIB, 0);
    assert_string_equal(kept(*state), "sde");
}

static void pinned_and_running_sessions_stay_until_users_are_refused(void **state)
{
    store_session(*state, (sample_session_t){"s", "job", SMALL_USER, .padding = MIB / 8});
    store_megabyte(*state, "p", LARGE_USER, false);
    store_megabyte(*state, "r", LARGE_USER, true);
    change(*state, 2, true, 0);
    assert_int_equal(sweep(*state, 5 * MIB / 2, 0), 1);
    assert_int_equal(sweep(*state, 2 * MIB, 0), 0);
    assert_string_equal(kept(*state), "spr");
}

static void age_evicts_what_is_old_unless_it_is_pinned_or_there_is_no_limit(void **state)
{
    for (const char *id = "abc"; *id; id++) {
        store_session(*state, (sample_session_t){(char[]){*id, 0}, "job", SMALL_USER});
    }
    change(*state, 1, true, 9000);
    change(*state, 2, false, 9000);
    sweep(*state, 10 * MIB, 0);
    assert_string_equal(kept(*state), "abc");
    sweep(*state, 10 * MIB, 3600);
    assert_string_equal(kept(*state), "ac");
}

/* A start of the daemon with a clock that is `away_s` ahead. */
static void come_back_after(fixture_t *fixture, int64_t away_s)
{
    transaction_t *transaction = store_begin(fixture->store, true);
    clock_jumps_absorb(transaction, unix_ns() + (uint64_t)away_s * NS_PER_S, MAX_AGE_S);
    assert_true(store_finish(transaction, &(failure_t){0}));
}

static int64_t age_in_days(fixture_t *fixture, uint64_t number, int64_t clock_ahead_s)
{
    transaction_t *transaction = store_begin(fixture->store, false);
    const Track__StoredSession *session =
        store_read(transaction, session_key(number), &fixture->arena);
    assert_true(store_finish(transaction, &(failure_t){0}));
    return ((int64_t)(unix_ns() - session->written_unix_ns) / (int64_t)NS_PER_S + clock_ahead_s +
            60) /
           DAY_S;
}

static void a_wrong_clock_ages_sessions_by_a_tenth_of_the_limit_at_most(void **state)
{
    store_session(*state, (sample_session_t){"a", "job", SMALL_USER});
    store_session(*state, (sample_session_t){"b", "job", SMALL_USER});
    change(*state, 1, false, 85 * DAY_S);
    come_back_after(*state, 20 * DAY_S);
    assert_int_equal(age_in_days(*state, 2, 20 * DAY_S), 20);
    come_back_after(*state, 3650 * DAY_S);
    assert_int_equal(age_in_days(*state, 2, 3650 * DAY_S), 29);
    come_back_after(*state, -(int64_t)(unix_ns() / NS_PER_S) + 10);
    sweep(*state, 10 * MIB, MAX_AGE_S);
    assert_int_equal(age_in_days(*state, 2, 0), 38);
    assert_string_equal(kept(*state), "b");
}

static void a_store_that_has_never_noted_the_time_goes_by_its_latest_session(void **state)
{
    store_session(*state, (sample_session_t){"a", "job", SMALL_USER});
    change(*state, 1, false, 3650 * DAY_S);
    sweep(*state, 10 * MIB, MAX_AGE_S);
    assert_string_equal(kept(*state), "a");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(timelines_go_before_sessions_and_the_oldest_first, set_up,
                                        tear_down),
        cmocka_unit_test_setup_teardown(one_users_flood_spares_the_older_session_of_another, set_up,
                                        tear_down),
        cmocka_unit_test_setup_teardown(pinned_and_running_sessions_stay_until_users_are_refused,
                                        set_up, tear_down),
        cmocka_unit_test_setup_teardown(
            age_evicts_what_is_old_unless_it_is_pinned_or_there_is_no_limit, set_up, tear_down),
        cmocka_unit_test_setup_teardown(a_wrong_clock_ages_sessions_by_a_tenth_of_the_limit_at_most,
                                        set_up, tear_down),
        cmocka_unit_test_setup_teardown(
            a_store_that_has_never_noted_the_time_goes_by_its_latest_session, set_up, tear_down),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
