#include "shim/send/sender.h"

#include "proto/base/system.h"
#include "shim/host/background.h"
#include "shim/host/lock.h"
#include "shim/record/call_sites.h"
#include "shim/record/launch_cache.h"
#include "shim/record/pending.h"
#include "shim/send/outbox.h"
#include "shim/send/self_report.h"

/* Without a daemon every batch goes to a file, so there are fewer of them. */
static const uint64_t PERIOD_WITHOUT_DAEMON_NS = 900 * NS_PER_MS;

static bool send_round(bool awaited);

static background_t sender = {
    .name = "track-send", .period_ns = 40 * NS_PER_MS, .round = send_round};
static _Atomic bool had_event;
static _Atomic bool ending_is_new;
static _Atomic int ending_how;
static _Atomic int ending_status;

static struct {
    bool introduced;
    uint64_t last_batch_ns;
    buffer_t batch;
} state;

static void append_ending(buffer_t *batch)
{
    Track__Ending ending = TRACK__ENDING__INIT;
    ending.how = ending_how;
    ending.has_status = ending.how == TRACK__ENDING__HOW__EXITED;
    ending.status = ending_status;
    Track__Batch piece = TRACK__BATCH__INIT;
    piece.ending = &ending;
    buffer_append_message(batch, &piece.base);
}

static void gather(bool ending)
{
    buffer_t *batch = &state.batch;
    bool repeat = outbox_needs_repeat();
    bool counted = launch_cache_has_news();
    launch_cache_take_timelines(!outbox_is_under_pressure(), batch);
    /* Before the definitions are taken, so that every row which has a count is among them. */
    if (repeat) {
        rows_repeat();
    }
    if (counted || repeat || ending) {
        rows_take_counts(batch);
    }
    shim_lock();
    if (outbox_was_told_to_fold()) {
        rows_fold_from_now();
    }
    if (repeat) {
        pending_repeat();
        problems_repeat_locked();
    }
    if (counted || repeat || ending) {
        call_sites_take(batch, repeat);
    }
    size_t events = pending_take(batch);
    problems_take_locked(batch);
    shim_unlock();
    if (ending) {
        append_ending(batch);
    }
    if (batch->length > 0 || batch->failed) {
        outbox_add(batch, events);
    }
    buffer_clear(batch);
    state.last_batch_ns = monotonic_ns();
}

static bool send_round(bool awaited)
{
    if (!state.introduced) {
        state.introduced = true;
        outbox_start(self_report_process());
        self_report_versions(&state.batch);
    }
    bool ending = atomic_exchange(&ending_is_new, false);
    if (outbox_connect() || awaited || ending ||
        monotonic_ns() - state.last_batch_ns >= PERIOD_WITHOUT_DAEMON_NS) {
        gather(ending);
        outbox_deliver(ending ? DELIVER_DURABLY : awaited ? DELIVER_OUTSIDE : DELIVER_SOON);
    }
    return true; /* the launch path never wakes it, so it must not sleep */
}

void sender_start(void)
{
    STORE_RELAXED(&had_event, true);
    background_start(&sender);
}

void sender_flush(void)
{
    sender_start();
    background_await_round(&sender, monotonic_ns() + NS_PER_S);
}

void sender_report_ending(Track__Ending__How how, int status, uint64_t deadline_ns)
{
    if (!had_event) {
        return;
    }
    ending_how = how;
    ending_status = status;
    ending_is_new = true;
    /* If the system never gave a thread, this is the last chance to do its work. */
    if (!atomic_exchange(&sender.started, true)) {
        send_round(true);
        sender.started = false;
    } else {
        background_await_round(&sender, deadline_ns);
    }
}

void sender_reset_in_child(void)
{
    background_reset_in_child(&sender);
    had_event = false;
    ending_is_new = false;
    ABANDON(state);
    memset(&state, 0, sizeof state);
    outbox_reset_in_child();
    self_report_reset_in_child();
}
