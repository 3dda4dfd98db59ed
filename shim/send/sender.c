#include "shim/send/sender.h"

#include "proto/base/system.h"
#include "shim/host/background.h"
#include "shim/host/loader.h"
#include "shim/host/lock.h"
#include "shim/host/problems.h"
#include "shim/host/settings.h"
#include "shim/host/survivor.h"
#include "shim/record/pending.h"
#include "shim/send/gather.h"
#include "shim/send/outbox.h"
#include "shim/send/self_report.h"
#include "shim/send/spooler.h"

/* Without a daemon every batch goes to a file, so there are fewer of them. */
static const uint64_t PERIOD_WITHOUT_DAEMON_NS = 900 * NS_PER_MS;
static const uint64_t LAST_REPEAT_NS = 200 * NS_PER_MS;

/* A short program would be gone before its survivor was there. */
static const uint64_t SURVIVOR_WAIT_NS = NS_PER_S;

static bool send_round(bool awaited);

static background_t sender = {
    .name = "track-send", .period_ns = 40 * NS_PER_MS, .round = send_round};
static _Atomic bool had_event;
static _Atomic bool ending_is_new;
static _Atomic int ending_how;
static _Atomic int ending_status; /* negative if unknown */
static _Atomic bool wants_survivor;
static _Atomic bool is_in_round;

static struct {
    bool introduced;
    uint64_t last_batch_ns;
} state;

static void finish_repeat(uint64_t deadline)
{
    while (gather_is_repeating() && monotonic_ns() < deadline && outbox_await_room_for_repeat()) {
        gather_repeat();
        outbox_deliver(DELIVER_SOON);
    }
}

/* There is no later round to go on with a repeat. */
static void send_last(void)
{
    uint64_t deadline = monotonic_ns() + LAST_REPEAT_NS;
    if (gather_is_repeating()) {
        gather_news(NULL);
        outbox_deliver(DELIVER_SOON);
    }
    finish_repeat(deadline);
    Track__Ending ending = TRACK__ENDING__INIT;
    ending.how = ending_how;
    ending.has_status = ending.how == TRACK__ENDING__HOW__EXITED && ending_status >= 0;
    ending.status = ending_status;
    gather_news(&ending);
    outbox_deliver(DELIVER_DURABLY);
    /* What an older daemon cannot take is found only as it is sent. */
    if (problems_have_changed(PROBLEM_OLDER_DAEMON)) {
        gather_news(NULL);
        outbox_deliver(DELIVER_DURABLY);
    }
    /* Only that write may have shown that the earlier files are gone. */
    if (settings.location.track_output && gather_is_repeating()) {
        finish_repeat(deadline);
        gather_news(NULL);
        outbox_deliver(DELIVER_DURABLY);
    }
}

/* The process is gone. A round that it cut short has left the outbox in no state to go on. */
static void send_posthumously(void)
{
    if (!is_in_round && ending_how == TRACK__ENDING__HOW__RESUMED) {
        if (!shim_lock_inherit()) {
            pending_abandon("a Go program ended while one of its threads was recording");
        }
        shim_unlock();
        ending_how = TRACK__ENDING__HOW__EXITED;
        ending_status = -1;
        ending_is_new = true;
        send_round(true);
    }
}

static bool send_round(bool awaited)
{
    is_in_round = true;
    if (!state.introduced) {
        state.introduced = true;
        outbox_start(self_report_process());
        gather_start();
    }
    survivor_note_user();
    bool ending = atomic_exchange(&ending_is_new, false);
    self_report_late_rank();
    bool is_connected = outbox_connect();
    if (atomic_exchange(&wants_survivor, false)) {
        survivor_start(send_posthumously, outbox_socket());
    }
    bool is_urgent = gather_timelines(awaited || ending) || awaited ||
                     (gather_is_repeating() && outbox_has_room_for_repeat());
    if (ending) {
        send_last();
    } else if (is_connected || is_urgent ||
               monotonic_ns() - state.last_batch_ns >= PERIOD_WITHOUT_DAEMON_NS) {
        gather_news(NULL);
        gather_repeat();
        state.last_batch_ns = monotonic_ns();
        outbox_deliver(awaited ? DELIVER_OUTSIDE : DELIVER_SOON);
    }
    if (!awaited && !ending) {
        spooler_thin();
    }
    is_in_round = false;
    return true; /* the launch path never wakes it, so it must not sleep */
}

void sender_start(void)
{
    bool is_first = !LOAD_RELAXED(&had_event);
    if (is_first && !host_has_glibc()) {
        return;
    }
    bool exits_unseen = is_first && !atomic_exchange(&had_event, true) && host_exits_unseen();
    if (exits_unseen) {
        wants_survivor = true;
    }
    if (background_start(&sender) && exits_unseen) {
        background_await_round(&sender, monotonic_ns() + SURVIVOR_WAIT_NS);
    }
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
    ending_how = TRACK__ENDING__HOW__RESUMED;
    wants_survivor = false;
    state.introduced = false;
    state.last_batch_ns = 0;
    gather_reset_in_child();
    outbox_reset_in_child();
    self_report_reset_in_child();
}
