#include "shim/record/flight/flight.h"

#include <sys/syscall.h>
#include <unistd.h>

#include "proto/base/system.h"
#include "shim/host/lock.h"
#include "shim/host/settings.h"
#include "shim/record/counts.h"
#include "shim/record/definitions.h"
#include "shim/record/flight/histories.h"

enum { STREAMS_LISTED = 32, THREADS_LISTED = 64, PERIODS_PER_AGE = 8 };
enum { PRESENT_RECORD = 1, LAST_WAIT_RECORD = 2 };
static const uint64_t SETTLED_AFTER_NS = 100 * NS_PER_MS;
static const uint64_t SETTLED_PERIOD_NS = 200 * NS_PER_MS;
static const uint64_t BLOCKED_AFTER_NS = 200 * NS_PER_MS;
static const uint64_t LONG_WAIT_NS = NS_PER_S; /* as the daemon's STUCK_AFTER_NS */
static const uint64_t USUAL_PERIOD_NS = 850 * NS_PER_MS;
static const uint64_t LONGEST_PERIOD_NS = 60 * NS_PER_S;

/* Under shim_lock. */
static Track__DriverError first_error;
static bool is_error_new;

/* The sender's. */
static struct {
    uint64_t sent_ns;
    uint64_t changed_ns;
    uint64_t repeat_after_ns; /* 0 is never */
    uint64_t collectives;     /* as last sent */
    uint64_t blocked_digest;
    uint64_t sent_blocked_digest;
    buffer_t last_wait; /* the last report, packed, if it had a long wait in a collective */
    bool is_unsent;
    bool has_new_error;
    bool is_urgent;
} state;

typedef struct {
    const stream_t *stream;
    stream_look_t look;
} seen_stream_t;

/* What the sender's last look found. */
static struct {
    timeline_clock_t clock;
    Track__DriverError error;
    seen_stream_t streams[STREAMS_MAX];
    size_t stream_count;
    Track__BlockedThread blocked[THREADS_LISTED];
    size_t blocked_count;
    bool has_changed;
    bool is_held_up;
} survey;

bool flight_note_error(Track__DriverError error)
{
    error.at_ns = monotonic_ns();
    error.has_thread = error.call != NULL;
    error.thread = (uint32_t)syscall(SYS_gettid);
    shim_lock();
    bool is_kept = !first_error.name || (!first_error.call && error.call);
    if (is_kept) {
        error.at_ns = first_error.name ? first_error.at_ns : error.at_ns;
        first_error = error;
        is_error_new = true;
    }
    shim_unlock();
    return is_kept;
}

static void survey_streams(void)
{
    for (uint32_t number = 1, last = streams_count(); number <= last; number++) {
        stream_look_t look = histories_look_at(streams_at(number), survey.clock);
        if (look.latest_ticks) {
            survey.streams[survey.stream_count++] = (seen_stream_t){streams_at(number), look};
        }
        survey.has_changed |= look.has_changed;
        survey.is_held_up |= look.is_busy;
    }
}

static void survey_threads(void)
{
    timeline_clock_t clock = survey.clock;
    uint64_t digest = 0;
    survey.blocked_count = 0;
    for (const launch_cache_t *cache = launch_cache_first();
         cache && survey.blocked_count < THREADS_LISTED; cache = cache->next) {
        uint64_t since_ticks = cache->blocked_since;
        if (since_ticks && clock.ns - timeline_ns(clock, since_ticks) >= BLOCKED_AFTER_NS) {
            Track__BlockedThread *thread = &survey.blocked[survey.blocked_count++];
            track__blocked_thread__init(thread);
            thread->thread = cache->thread_id;
            thread->has_thread = thread->thread != 0;
            thread->row = LOAD_RELAXED(&cache->blocked_in);
            thread->since_ns = timeline_ns(clock, since_ticks);
            digest += since_ticks;
        }
    }
    survey.has_changed |= digest != state.blocked_digest;
    survey.is_held_up |= digest != 0;
    state.blocked_digest = digest;
}

static int most_telling_first(const void *left, const void *right)
{
    const stream_look_t *a = &((const seen_stream_t *)left)->look;
    const stream_look_t *b = &((const seen_stream_t *)right)->look;
    return a->is_busy != b->is_busy
               ? b->is_busy - a->is_busy
               : (a->latest_ticks < b->latest_ticks) - (a->latest_ticks > b->latest_ticks);
}

static bool has_long_wait(const Track__Flight *flight)
{
    bool found = false;
    for (size_t i = 0; i < flight->n_streams; i++) {
        const Track__StreamState *stream = flight->streams[i];
        found |= stream->is_busy && stream->has_collective_row &&
                 stream->progress_ns + LONG_WAIT_NS <= flight->at_ns;
    }
    return found;
}

/* A watchdog ends a hang by aborting the communicator, and the next report would erase it. */
static void keep_last_wait(Track__Flight flight, buffer_t *batch)
{
    if (has_long_wait(&flight)) {
        flight.number = LAST_WAIT_RECORD;
        buffer_clear(&state.last_wait);
        buffer_append_message(&state.last_wait, &BATCH_OF(flights, &flight)->base);
    } else if (state.last_wait.length > 0) {
        if (!state.last_wait.failed) {
            buffer_append(batch, state.last_wait.data, state.last_wait.length);
        }
        buffer_free(&state.last_wait);
    }
}

static void append_report(buffer_t *batch)
{
    static stream_state_t states[STREAMS_LISTED];
    Track__StreamState *streams[STREAMS_LISTED];
    Track__BlockedThread *blocked[THREADS_LISTED];
    Track__Flight flight = TRACK__FLIGHT__INIT;
    qsort(survey.streams, survey.stream_count, sizeof *survey.streams, most_telling_first);
    for (size_t i = 0; i < survey.stream_count && i < STREAMS_LISTED; i++) {
        histories_describe(survey.streams[i].stream, survey.clock, &states[i]);
        streams[flight.n_streams++] = &states[i].message;
    }
    for (size_t i = 0; i < survey.blocked_count; i++) {
        blocked[flight.n_blocked++] = &survey.blocked[i];
    }
    flight.number = PRESENT_RECORD;
    flight.at_ns = survey.clock.ns;
    flight.streams = streams;
    flight.blocked = blocked;
    flight.error = survey.error.name ? &survey.error : NULL;
    SET_FIELD(&flight, streams_left_out,
              (uint32_t)(survey.stream_count - flight.n_streams) + streams_displaced());
    SET_FIELD(&flight, collectives, state.collectives);
    flight.has_next_within_ns = state.repeat_after_ns != 0;
    flight.next_within_ns = state.repeat_after_ns;
    flight.has_marks_every_launch = flight.marks_every_launch =
        (settings.captures & CAPTURE_PROGRESS) != 0;
    flight.has_is_filtered = flight.is_filtered = settings.kernels != NULL;
    keep_last_wait(flight, batch);
    buffer_append_message(batch, &BATCH_OF(flights, &flight)->base);
}

bool flight_look(bool is_urgent)
{
    survey.stream_count = 0;
    survey.has_changed = survey.is_held_up = false;
    /* Before the marks are read, so that they are final if there is an error. */
    shim_lock();
    survey.error = first_error;
    state.has_new_error |= is_error_new;
    is_error_new = false;
    shim_unlock();
    survey.clock = timeline_clock();
    survey_streams();
    survey_threads();
    state.is_urgent = is_urgent;
    if (survey.has_changed) {
        state.is_unsent = true;
        state.changed_ns = survey.clock.ns;
    }
    return state.has_new_error;
}

static bool is_due(void)
{
    uint64_t age_ns = survey.clock.ns - state.sent_ns;
    bool is_unsent = state.is_unsent || state.collectives != counts_of_collectives();
    bool must_tell_of_filter = settings.kernels && !state.sent_ns; /* it may match no launch */
    if (state.has_new_error || must_tell_of_filter ||
        (state.is_urgent && (is_unsent || survey.is_held_up || survey.error.name))) {
        return true;
    }
    if (is_unsent) {
        bool has_settled = survey.clock.ns - state.changed_ns >= SETTLED_AFTER_NS;
        return age_ns >= (has_settled ? SETTLED_PERIOD_NS : USUAL_PERIOD_NS);
    }
    return state.repeat_after_ns && age_ns >= state.repeat_after_ns;
}

/* While nothing changes, a report only says for how long: files have no other clock. An idle rank
 * repeats its report too, which tells it from one that was killed. */
static uint64_t repeat_period_ns(void)
{
    if (!survey.is_held_up && state.collectives == 0) {
        return 0;
    }
    uint64_t period_ns = (survey.clock.ns - state.changed_ns) / PERIODS_PER_AGE;
    return period_ns < USUAL_PERIOD_NS     ? USUAL_PERIOD_NS
           : period_ns > LONGEST_PERIOD_NS ? LONGEST_PERIOD_NS
                                           : period_ns;
}

/* A wait that has ended is in the counts by now, and would count twice while the report had it. */
static bool reported_waits_have_changed(void)
{
    survey_threads();
    return state.sent_blocked_digest && state.sent_blocked_digest != state.blocked_digest;
}

void flight_take(buffer_t *batch)
{
    if (reported_waits_have_changed() || is_due()) {
        state.sent_blocked_digest = state.blocked_digest;
        state.collectives = counts_of_collectives();
        state.repeat_after_ns = repeat_period_ns();
        state.sent_ns = survey.clock.ns;
        state.is_unsent = state.has_new_error = state.is_urgent = false;
        append_report(batch);
    }
}

void flight_reset_in_child(void)
{
    first_error.name = NULL;
    is_error_new = false;
    ABANDON(state.last_wait);
    memset(&state, 0, sizeof state);
    survey.stream_count = survey.blocked_count = 0;
    histories_reset_in_child();
    streams_reset_in_child();
}
