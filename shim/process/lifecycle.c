#include "shim/process/lifecycle.h"

#include <dlfcn.h>
#include <errno.h>
#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>

#include "proto/base/system.h"
#include "shim/host/fork_guard.h"
#include "shim/host/late_rank.h"
#include "shim/host/loader.h"
#include "shim/host/lock.h"
#include "shim/host/settings.h"
#include "shim/process/backend.h"
#include "shim/process/exit_hooks.h"
#include "shim/record/call_sites.h"
#include "shim/record/counts.h"
#include "shim/record/definitions.h"
#include "shim/record/labels.h"
#include "shim/record/launch_cache.h"
#include "shim/record/pending.h"
#include "shim/send/sender.h"

/* With the backend's own wait at exit, this stays below a second. */
static const uint64_t ENDING_WAIT_NS = 850 * NS_PER_MS;

static pid_t recorded_pid;

void lifecycle_report_ending(Track__Ending__How how, int status)
{
    if (getpid() != recorded_pid) {
        return;
    }
    int host_errno = errno;
    uint64_t deadline = monotonic_ns() + ENDING_WAIT_NS;
    for (size_t i = 0; how != TRACK__ENDING__HOW__RESUMED && backends_at(i); i++) {
        backends_at(i)->finish();
    }
    sender_report_ending(how, status & 0xff, deadline);
    errno = host_errno;
}

static void report_exit(int status, void *unused)
{
    (void)unused;
    lifecycle_report_ending(TRACK__ENDING__HOW__EXITED, status);
}

static void report_quick_exit(void *unused, int status)
{
    report_exit(status, unused);
}

/* It is what at_quick_exit calls, and glibc passes its handlers the status too. It is looked up
 * because musl has none, and would refuse to load the shim. */
static void watch_quick_exit(void)
{
    typedef int add_handler_t(void (*handler)(void *, int), void *library);
    add_handler_t *add = (add_handler_t *)real_dlsym(RTLD_NEXT, "__cxa_at_quick_exit");
    if (add) {
        add(report_quick_exit, NULL);
    }
}

static void before_fork(void)
{
    int host_errno = errno;
    fork_guard_before_fork();
    shim_lock();
    errno = host_errno;
}

static void resume_in_parent(void)
{
    int host_errno = errno;
    shim_unlock();
    fork_guard_after_fork_in_parent();
    errno = host_errno;
}

static void become_child(void)
{
    int host_errno = errno;
    recorded_pid = getpid();
    fork_guard_after_fork_in_child();
    problems_reset_in_child();
    pending_reset_in_child();
    definitions_reset_in_child();
    labels_reset_in_child();
    counts_reset_in_child();
    rows_reset_in_child();
    call_sites_reset_in_child();
    launch_cache_reset_in_child();
    sender_reset_in_child();
    for (size_t i = 0; backends_at(i); i++) {
        backends_at(i)->reset_in_child();
    }
    shim_unlock();
    errno = host_errno;
}

static void start_once(void)
{
    int host_errno = errno;
    exit_hooks_resolve();
    late_rank_resolve();
    if (host_has_glibc()) {
        recorded_pid = getpid();
        settings_read();
        timeline_start_clock();
        pthread_atfork(before_fork, resume_in_parent, become_child);
        /* Registered before main, it runs after the host's own handlers and destructors. */
        on_exit(report_exit, NULL);
        watch_quick_exit();
    }
    errno = host_errno;
}

__attribute__((constructor)) void lifecycle_start(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, start_once);
}
