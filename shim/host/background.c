#include "shim/host/background.h"

#include <pthread.h>
#include <signal.h>
#include <sys/prctl.h>

#include "proto/base/system.h"
#include "shim/host/debug.h"
#include "shim/host/fork_guard.h"
#include "shim/host/futex.h"

/* Waking a thread costs the host one system call, and each idle round about as much. */
enum { QUIET_ROUNDS_BEFORE_SLEEP = 4 };
static const uint64_t FOREVER_NS = UINT64_C(86400) * NS_PER_S;

static bool run_round(const background_t *self, bool awaited)
{
    if (self->never_allocates) {
        return self->round(awaited);
    }
    fork_guard_enter();
    bool busy = self->round(awaited);
    fork_guard_leave();
    return busy;
}

static void *run(void *argument)
{
    background_t *self = argument;
    prctl(PR_SET_NAME, self->name);
    fork_guard_release_reserved();
    uint32_t nudges_seen = 0;
    for (unsigned quiet_rounds = 0;;) {
        uint32_t requested = self->rounds_requested;
        uint32_t nudges = self->nudges;
        bool awaited = requested != self->rounds_done;
        bool busy = run_round(self, awaited) || nudges != nudges_seen;
        nudges_seen = nudges;
        if (awaited) {
            self->rounds_done = requested;
            futex_wake_all(&self->rounds_done);
        }
        quiet_rounds = busy ? 0 : quiet_rounds + 1;
        self->asleep = quiet_rounds >= QUIET_ROUNDS_BEFORE_SLEEP;
        /* A nudge from now on sees `asleep`; an earlier one is seen here. */
        bool sleep = self->asleep && self->nudges == nudges;
        futex_wait(&self->rounds_requested, requested, sleep ? FOREVER_NS : self->period_ns);
        self->asleep = false;
    }
    return NULL;
}

bool background_start(background_t *background)
{
    if (LOAD_RELAXED(&background->started) || atomic_exchange(&background->started, true)) {
        return true;
    }
    sigset_t all;
    sigset_t host_mask;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &host_mask);
    pthread_t thread;
    fork_guard_reserve();
    bool started = pthread_create(&thread, NULL, run, background) == 0;
    pthread_sigmask(SIG_SETMASK, &host_mask, NULL);
    if (started) {
        pthread_detach(thread);
    } else {
        fork_guard_release_reserved();
        debug_log("cannot start the thread %s", background->name);
        background->started = false;
    }
    return started;
}

static uint32_t request_round(background_t *background)
{
    uint32_t round = ++background->rounds_requested;
    futex_wake_all(&background->rounds_requested);
    return round;
}

void background_keep_awake(background_t *background)
{
    background->nudges++;
    if (background->asleep) {
        request_round(background);
    }
}

bool background_await_round(background_t *background, uint64_t deadline_ns)
{
    if (!background->started) {
        return false;
    }
    uint32_t round = request_round(background);
    for (;;) {
        uint32_t done = background->rounds_done;
        uint64_t now = monotonic_ns();
        if ((int32_t)(done - round) >= 0) {
            return true;
        }
        if (now >= deadline_ns) {
            return false;
        }
        futex_wait(&background->rounds_done, done, deadline_ns - now);
    }
}

void background_reset_in_child(background_t *background)
{
    background->started = false;
    background->asleep = false;
    background->rounds_done = background->rounds_requested;
}
