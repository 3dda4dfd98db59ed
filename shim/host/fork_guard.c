#include "shim/host/fork_guard.h"

#include "shim/host/compiler.h"
#include "shim/host/futex.h"

/* A thread that stays inside for longer is stuck in a file system or the driver, not in malloc. */
static const uint64_t FORK_WAIT_NS = NS_PER_S;

static _Atomic uint32_t threads_inside;
static _Atomic uint32_t forks_under_way;
static THREAD_LOCAL bool is_inside;

static void give_up_place(void)
{
    if (--threads_inside == 0 && forks_under_way > 0) {
        futex_wake_all(&threads_inside);
    }
}

void fork_guard_reserve(void)
{
    threads_inside++;
    /* A thread that is inside keeps the fork waiting, so it must not wait for the fork. */
    for (uint32_t forks; !is_inside && (forks = forks_under_way) > 0; threads_inside++) {
        give_up_place();
        futex_wait(&forks_under_way, forks, FORK_WAIT_NS);
    }
}

void fork_guard_enter(void)
{
    fork_guard_reserve();
    is_inside = true;
}

void fork_guard_leave(void)
{
    is_inside = false;
    give_up_place();
}

void fork_guard_release_reserved(void)
{
    give_up_place();
}

bool fork_guard_suspend(void)
{
    bool was_inside = is_inside;
    if (was_inside) {
        fork_guard_leave();
    }
    return was_inside;
}

void fork_guard_resume(bool was_inside)
{
    if (was_inside) {
        fork_guard_enter();
    }
}

void fork_guard_before_fork(void)
{
    forks_under_way++;
    uint64_t deadline = monotonic_ns() + FORK_WAIT_NS;
    uint32_t inside;
    for (uint64_t now; (inside = threads_inside) > 0 && (now = monotonic_ns()) < deadline;) {
        futex_wait(&threads_inside, inside, deadline - now);
    }
}

void fork_guard_after_fork_in_parent(void)
{
    if (--forks_under_way == 0) {
        futex_wake_all(&forks_under_way);
    }
}

void fork_guard_after_fork_in_child(void)
{
    threads_inside = 0;
    forks_under_way = 0;
}
