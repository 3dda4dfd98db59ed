#include "shim/host/survivor.h"

#include <fcntl.h>
#include <sched.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "proto/base/system.h"
#include "shim/host/futex.h"
#include "shim/host/problems.h"

enum { STACK_SIZE = 1 << 20, WAKE_UP = 63 /* a real-time signal */ };
/* Linux has close_range from 5.9 on, under this number on every architecture. */
enum { SYS_CLOSE_RANGE = 436, DESCRIPTORS_TRIED = 1 << 16 };
static const uint64_t LAST_THREAD_WAIT_NS = 200 * NS_PER_MS;

static struct {
    void (*finish)(void);
    pid_t process;
    pid_t thread;
    _Atomic uid_t user;
    int socket;
    _Atomic uint32_t has_own_descriptors;
} host;

// NOLINTNEXTLINE(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): Go's own
void _cgo_topofstack(void) __attribute__((weak));

bool host_exits_unseen(void)
{
    return _cgo_topofstack != NULL;
}

/* Its copies would hold the host's locks, ports and pipes after the host has closed them. */
static void close_hosts_descriptors(void)
{
    if (syscall(SYS_CLOSE_RANGE, host.socket + 1, ~0U, 0) != 0) {
        for (int fd = host.socket + 1; fd < DESCRIPTORS_TRIED; fd++) {
            close(fd);
        }
    }
    for (int fd = 0; fd < host.socket; fd++) {
        close(fd);
    }
    /* No spool file must take the place of stderr. */
    for (int fd = 0; fd <= STDERR_FILENO; fd++) {
        open("/dev/null", O_RDWR);
    }
    host.has_own_descriptors = true;
    futex_wake_all(&host.has_own_descriptors);
}

/* Each second from now on. */
static bool have_signal_sent(int number)
{
    struct sigevent event = {.sigev_notify = SIGEV_SIGNAL, .sigev_signo = number};
    struct itimerspec times = {.it_value.tv_sec = 1, .it_interval.tv_sec = 1};
    int timer;
    return syscall(SYS_timer_create, CLOCK_MONOTONIC, &event, &timer) == 0 &&
           syscall(SYS_timer_settime, timer, 0, &times, NULL) == 0;
}

/* False if it should leave without a word. It waits without a timeout, which would set errno for
 * the thread whose data it shares. */
static bool await_death(void)
{
    uint64_t awaited = UINT64_C(1) << (WAKE_UP - 1);
    if (!have_signal_sent(WAKE_UP)) {
        return false;
    }
    for (bool is_dead = false; !is_dead && getppid() == host.process;) {
        siginfo_t signal = {0};
        syscall(SYS_rt_sigtimedwait, &awaited, &signal, NULL, sizeof awaited);
        if (host.user != geteuid()) {
            return false;
        }
        is_dead = (signal.si_code == SI_USER && signal.si_pid == host.process) ||
                  syscall(SYS_tgkill, host.process, host.thread, 0) != 0;
    }
    /* That was one thread's death. Others may be on their way out, or one has called exec. */
    uint64_t deadline = monotonic_ns() + LAST_THREAD_WAIT_NS;
    while (getppid() == host.process && monotonic_ns() < deadline) {
        syscall(SYS_nanosleep, &(struct timespec){.tv_nsec = 100 * NS_PER_US}, NULL);
    }
    return getppid() != host.process || syscall(SYS_tgkill, host.process, host.thread, 0) != 0;
}

static int survive(void *unused)
{
    (void)unused;
    prctl(PR_SET_NAME, "track-survivor");
    /* First: the host goes on once its descriptors are closed, and may call exec at once. */
    bool is_watching = prctl(PR_SET_PDEATHSIG, WAKE_UP) == 0;
    close_hosts_descriptors();
    if (is_watching && await_death() && have_signal_sent(SIGKILL)) {
        host.finish();
    }
    return 0;
}

void survivor_note_user(void)
{
    if (host.finish) {
        host.user = geteuid();
    }
}

void survivor_start(void (*finish)(void), int socket)
{
    host.socket = socket;
    host.has_own_descriptors = false;
    host.finish = finish;
    host.process = getpid();
    host.user = geteuid();
    host.thread = (pid_t)syscall(SYS_gettid);
    char *stack = mmap(NULL, STACK_SIZE, PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_STACK | MAP_NORESERVE, -1, 0);
    if (stack == MAP_FAILED || clone(survive, stack + STACK_SIZE, CLONE_VM | CLONE_FS, NULL) < 0) {
        problem_count(PROBLEM_COVERAGE_GAP, 1,
                      "the last launches of a Go program, since no process could be started");
    } else {
        futex_wait(&host.has_own_descriptors, false, NS_PER_S); /* meanwhile it may set errno */
    }
}
