#include "client/daemon/autostart.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/wait.h>
#include <unistd.h>

#include "client/daemon/installation.h"
#include "proto/base/system.h"

#define IDLE_EXIT_S "600"
enum { POLL_US = 2000, LOG_MAX_SIZE = 1 << 20 };
static const uint64_t START_WAIT_NS = 10 * NS_PER_S;

static int open_in(const location_t *location, const char *name, failure_t *failure)
{
    char path[PATH_MAX];
    if (!path_join(path, location->directory, name, failure)) {
        return -1;
    }
    int fd = open(path, O_RDWR | O_APPEND | O_CREAT | O_CLOEXEC, 0600);
    if (fd < 0) {
        failure_set(failure, false,
                    "cannot open %s: %s; choose a directory that you can write to (TRACK_DIR)",
                    path, strerror(errno));
    }
    return fd;
}

/* It must hold nothing of ours: a pipe that it kept open would hang whoever reads our output. */
static _Noreturn void become_daemon(const char *program, const location_t *location, int log)
{
    setsid();
    dup2(fcntl(log, F_DUPFD, STDERR_FILENO + 1), STDERR_FILENO);
    dup2(STDERR_FILENO, STDOUT_FILENO);
    dup2(open("/dev/null", O_RDONLY), STDIN_FILENO);
    closefrom(STDERR_FILENO + 1);
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    unsetenv("LD_PRELOAD");
    if (chdir("/") == 0) {
        execl(program, "trackd", "--dir", location->directory, "--idle-exit", IDLE_EXIT_S, NULL);
    }
    dprintf(STDERR_FILENO, "cannot run %s: %s; install trackd again\n", program, strerror(errno));
    _exit(EXIT_FAILURE);
}

/* The last line that the daemon logged after `from` says why it would not start. */
static void explain_from_log(int log, off_t from, failure_t *failure)
{
    static const char PREFIX[] = "trackd: ";
    buffer_t said = {0};
    lseek(log, from, SEEK_SET);
    buffer_read_fd(&said, log, LOG_MAX_SIZE);
    buffer_truncate(&said, said.length ? said.length - 1 : 0);
    const char *line = strrchr(buffer_text(&said), '\n');
    line = line ? line + 1 : buffer_text(&said);
    line += strncmp(line, PREFIX, strlen(PREFIX)) == 0 ? strlen(PREFIX) : 0;
    failure_set(failure, false, "the daemon did not start: %s",
                line[0] ? line : "it logged nothing; run trackd --dir DIR to see why");
    buffer_free(&said);
}

static bool start(link_t *link, const location_t *location, int patience_s, failure_t *failure)
{
    char program[PATH_MAX];
    int log = installed_path(program, "bin/trackd", failure)
                  ? open_in(location, "trackd.log", failure)
                  : -1;
    if (log < 0) {
        return false;
    }
    off_t logged = lseek(log, 0, SEEK_END);
    logged = logged > LOG_MAX_SIZE && ftruncate(log, 0) == 0 ? 0 : logged;
    pid_t daemon = fork();
    if (daemon == 0) {
        become_daemon(program, location, log);
    }
    link_result_t result = LINK_NO_DAEMON;
    uint64_t deadline = monotonic_ns() + START_WAIT_NS;
    for (bool alive = daemon > 0; result == LINK_NO_DAEMON && alive && monotonic_ns() < deadline;) {
        usleep(POLL_US);
        alive = waitpid(daemon, NULL, WNOHANG) == 0;
        result = link_open(link, location->socket, patience_s, failure);
    }
    if (result == LINK_NO_DAEMON) {
        explain_from_log(log, logged, failure);
    }
    close(log);
    return result == LINK_OPEN;
}

bool link_open_or_start(link_t *link, const location_t *location, int patience_s,
                        failure_t *failure)
{
    if (location->private_daemon && location->in_shared_parent &&
        !location_prepare(location, failure)) {
        return false;
    }
    link_result_t result = link_open(link, location->socket, patience_s, failure);
    if (result != LINK_NO_DAEMON || !location->private_daemon) {
        return result == LINK_OPEN;
    }
    int lock = location_prepare(location, failure) ? open_in(location, "start.lock", failure) : -1;
    if (lock < 0) {
        return false;
    }
    /* Only to spare the others a start in vain: the daemon has a lock of its own. */
    uint64_t deadline = monotonic_ns() + START_WAIT_NS;
    while (flock(lock, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK &&
           monotonic_ns() < deadline) {
        usleep(POLL_US);
    }
    bool open = link_open(link, location->socket, patience_s, failure) == LINK_OPEN ||
                start(link, location, patience_s, failure);
    close(lock);
    return open;
}
