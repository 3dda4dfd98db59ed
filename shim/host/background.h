/* A thread of the shim's own, which does one job at intervals. It takes no signals. */
#ifndef TRACK_SHIM_HOST_BACKGROUND_H
#define TRACK_SHIM_HOST_BACKGROUND_H

#include "shim/host/compiler.h"

typedef struct {
    const char *name;
    uint64_t period_ns;
    /* `awaited` says that someone waits for this round. It returns whether work remains; after
     * a few rounds without any, the thread sleeps until background_keep_awake. */
    bool (*round)(bool awaited);
    bool never_allocates; /* so its rounds go on during a fork: see fork_guard.h */

    _Atomic bool started;
    _Atomic bool asleep;
    _Atomic uint32_t nudges;
    _Atomic uint32_t rounds_requested;
    _Atomic uint32_t rounds_done;
} background_t;

/* Starts it unless it is running. False if the system gives no thread. */
bool background_start(background_t *background);

/* Makes no system call unless the thread is asleep. */
void background_keep_awake(background_t *background);

/* Has a whole round run now, and waits for it until `deadline_ns` on the monotonic clock. False if
 * the time ran out or the thread was never started. Safe in a signal handler. */
bool background_await_round(background_t *background, uint64_t deadline_ns);

/* A child has none of its parent's threads. */
void background_reset_in_child(background_t *background);

#endif
