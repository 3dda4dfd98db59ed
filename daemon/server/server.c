#include "daemon/server/server.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/socket.h>
#include <unistd.h>
#include <utlist.h>

#include "daemon/config/log.h"
#include "daemon/server/http.h"
#include "daemon/server/jobs.h"
#include "daemon/server/memory_room.h"
#include "daemon/server/requests.h"
#include "daemon/server/systemd.h"
#include "proto/base/system.h"

enum { COMMIT_AT_ONCE_SIZE = 512 << 10 };

/* Each commit copies some pages for each process. A shim holds a batch for 0.9 s before it spools
 * it, which leaves the commit 0.4 s. */
static const struct timeval COMMIT_DELAY = {.tv_usec = 500000};
static const uint64_t TICK_US = 1000000;
static const uint64_t LOG_PAUSE_NS = 60 * NS_PER_S;
static const uint64_t AGE_CHECK_PAUSE_S = 600;

typedef struct {
    job_context_t job_context;
    endpoint_t *endpoint;
    metrics_t *metrics; /* NULL if they are off */
    requests_t *requests;
    struct event_base *loop;
    int unread; /* an epoll of the connections, which tells those that have something to read */
    struct event *acceptable;
    struct event *commit_due;
    uint64_t commits_begun;
    bool committing;
    bool commit_wanted; /* as soon as the one under way is over */
    bool stopping;
    bool out_of_descriptors;
    users_t *users;
    const settings_t *settings;
    uint64_t age_check_due_ns;
    uint64_t quiet_until_ns; /* about clients that it cannot take */
    uint64_t last_client_ns;
} server_t;

static void on_change(connection_t *connection, void *context);

static void log_sparingly(server_t *server, const char *what, const char *why)
{
    if (monotonic_ns() >= server->quiet_until_ns) {
        server->quiet_until_ns = monotonic_ns() + LOG_PAUSE_NS;
        log_line(LOG_WARNING, "%s: %s", what, why);
    }
}

static void admit(server_t *server, connection_t *connection)
{
    bool is_allowed = connection->user->connections <= server->settings->max_connections;
    struct epoll_event readable = {.events = EPOLLIN, .data.ptr = connection};
    if (is_allowed && epoll_ctl(server->unread, EPOLL_CTL_ADD, connection->fd, &readable) == 0) {
        DL_APPEND(server->job_context.connections, connection);
        server->job_context.health.connections++;
        return;
    }
    failure_t refusal;
    if (is_allowed) {
        failure_set(&refusal, false,
                    "cannot watch another connection: %s; raise fs.epoll.max_user_watches",
                    strerror(errno));
    } else {
        failure_set(&refusal, false,
                    "uid %u has the %llu connections that a user may have; end some, or raise "
                    "max-connections",
                    connection->user->uid, (unsigned long long)server->settings->max_connections);
    }
    log_sparingly(server, "refusing clients", refusal.text);
    connection_refuse(connection, &refusal);
    connection_free(connection);
    server->job_context.health.refused_connections++;
}

/* At most a backlog's worth, so that a storm of clients cannot keep the loop here. */
static void accept_waiting(server_t *server)
{
    int fd = 0;
    for (int accepted = 0; accepted <= SOMAXCONN && fd >= 0; accepted++) {
        fd = accept4(server->endpoint->listener, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);
        connection_t *connection =
            fd < 0 ? NULL : connection_new(server->loop, fd, server->users, on_change, server);
        if (connection) {
            admit(server, connection);
        }
    }
    server->out_of_descriptors =
        fd < 0 && (errno == EMFILE || errno == ENFILE || errno == ENOMEM || errno == ENOBUFS);
    if (server->out_of_descriptors) {
        log_sparingly(server, "cannot accept clients for now", strerror(errno));
        event_del(server->acceptable); /* until a client leaves, or the next tick */
    }
}

static void begin_commit(server_t *server)
{
    bool by_age = monotonic_ns() >= server->age_check_due_ns;
    if (by_age) {
        uint64_t tenth_s =
            server->settings->max_age_s ? server->settings->max_age_s / 10 : AGE_CHECK_PAUSE_S;
        server->age_check_due_ns =
            monotonic_ns() + (tenth_s < AGE_CHECK_PAUSE_S ? tenth_s : AGE_CHECK_PAUSE_S) * NS_PER_S;
    }
    event_del(server->commit_due);
    server->committing = true;
    server->commits_begun++;
    jobs_commit(&server->job_context, by_age);
}

static void commit_now(server_t *server)
{
    server->commit_wanted = server->committing;
    if (!server->committing && server->job_context.has_batches) {
        begin_commit(server);
    }
}

static void take_in_everything(server_t *server)
{
    accept_waiting(server);
    int most = (int)server->job_context.health.connections + 1;
    struct epoll_event *ready = malloc((size_t)most * sizeof *ready);
    require_memory(ready);
    int count = epoll_wait(server->unread, ready, most, 0);
    for (int i = 0; i < count; i++) {
        connection_t *connection = ready[i].data.ptr;
        connection_drain(connection);
        if (connection->hung_up) { /* it would be ready for ever */
            epoll_ctl(server->unread, EPOLL_CTL_DEL, connection->fd, NULL);
        }
        jobs_note_change(&server->job_context, connection);
    }
    free(ready);
}

static void begin_stopping(server_t *server)
{
    if (!server->stopping) {
        server->stopping = true;
        systemd_notify("STOPPING=1");
        metrics_stop(server->metrics);
        endpoint_withdraw(server->endpoint);
        event_del(server->acceptable);
        take_in_everything(server);
        connection_t *connection;
        DL_FOREACH(server->job_context.connections, connection) {
            connection_stop_reading(connection);
            jobs_note_change(&server->job_context, connection);
        }
    }
}

/* A request sees all that any process had sent when it came. */
static void take_request(server_t *server, connection_t *connection)
{
    connection->request_taken = true;
    if (strcmp(connection->request->request->command, "stop") == 0 &&
        connection->user->uid == geteuid()) {
        begin_stopping(server);
    } else if (!server->stopping) {
        take_in_everything(server);
    }
    requests_add(server->requests, connection,
                 server->commits_begun + server->job_context.has_batches);
    commit_now(server);
}

static void drop(server_t *server, connection_t *connection)
{
    health_t *health = &server->job_context.health;
    health->connections--;
    health->refused_connections += connection->refused;
    server->last_client_ns = monotonic_ns();
    DL_DELETE(server->job_context.connections, connection);
    connection_free(connection);
    if (server->out_of_descriptors && !server->stopping) {
        event_add(server->acceptable, NULL);
    }
}

static void schedule_commit(server_t *server, const connection_t *connection)
{
    if (connection->batches.length == 0) {
        return;
    }
    if (connection->ending || connection->hung_up ||
        connection->batches.length >= COMMIT_AT_ONCE_SIZE) {
        commit_now(server);
    } else if (!evtimer_pending(server->commit_due, NULL)) {
        evtimer_add(server->commit_due, &COMMIT_DELAY);
    }
}

/* Does whatever the state of the connections that have changed now calls for. */
static void review(server_t *server)
{
    job_context_t *job_context = &server->job_context;
    while (job_context->changed) {
        connection_t *connection = job_context->changed;
        if (connection->request && !connection->request_taken) {
            take_request(server, connection);
        }
        DL_DELETE2(job_context->changed, connection, prev_changed, next_changed);
        connection->is_changed = false;
        schedule_commit(server, connection);
        if (connection_is_finished(connection) && !server->stopping) {
            drop(server, connection);
        }
    }
    requests_dispatch(server->requests, server->commits_begun - server->committing);
    if (server->stopping && job_context->jobs_under_way == 0) {
        event_base_loopbreak(server->loop);
    }
}

static void on_change(connection_t *connection, void *context)
{
    server_t *server = context;
    jobs_note_change(&server->job_context, connection);
    review(server);
}

static void on_job_finished(void *context, bool was_commit)
{
    server_t *server = context;
    if (was_commit) {
        server->committing = false;
        if (server->commit_wanted) {
            commit_now(server);
        }
    }
    review(server);
}

static void on_acceptable(evutil_socket_t fd, short what, void *server)
{
    (void)fd;
    (void)what;
    accept_waiting(server);
}

static void on_commit_due(evutil_socket_t fd, short what, void *server)
{
    (void)fd;
    (void)what;
    commit_now(server);
}

static void on_stop_signal(evutil_socket_t signal_number, short what, void *server)
{
    (void)signal_number;
    (void)what;
    begin_stopping(server);
    review(server);
}

static void on_tick(evutil_socket_t fd, short what, void *context)
{
    (void)fd;
    (void)what;
    server_t *server = context;
    if (systemd_watchdog_us() > 0) {
        systemd_notify("WATCHDOG=1");
    }
    requests_drop_abandoned(server->requests);
    review(server);
    if (server->stopping) {
        return;
    }
    event_add(server->acceptable, NULL);
    if (!server->committing &&
        (server->job_context.health.degraded || monotonic_ns() >= server->age_check_due_ns)) {
        begin_commit(server);
    }
    uint64_t idle_exit_s = server->settings->idle_exit_s;
    if (idle_exit_s > 0 && !server->job_context.connections &&
        (monotonic_ns() - server->last_client_ns >= idle_exit_s * NS_PER_S ||
         !endpoint_is_reachable(server->endpoint))) {
        begin_stopping(server);
        review(server);
    }
}

static void serve(server_t *server)
{
    struct event_base *loop = server->loop;
    server->acceptable =
        event_new(loop, server->endpoint->listener, EV_READ | EV_PERSIST, on_acceptable, server);
    server->commit_due = evtimer_new(loop, on_commit_due, server);
    struct event *tick = event_new(loop, -1, EV_PERSIST, on_tick, server);
    struct event *terminate = evsignal_new(loop, SIGTERM, on_stop_signal, server);
    struct event *interrupt = evsignal_new(loop, SIGINT, on_stop_signal, server);
    require_memory(server->acceptable && server->commit_due && tick && terminate && interrupt);
    event_add(server->acceptable, NULL);
    uint64_t tick_us = systemd_watchdog_us() / 3;
    tick_us = tick_us > 0 && tick_us < TICK_US ? tick_us : TICK_US;
    event_add(tick,
              &(struct timeval){(time_t)(tick_us / TICK_US), (suseconds_t)(tick_us % TICK_US)});
    event_add(terminate, NULL);
    event_add(interrupt, NULL);
    log_line(LOG_INFO, "version " TRACKD_VERSION ", listening on %s",
             server->endpoint->socket_path);
    if (server->metrics) {
        log_line(LOG_INFO, "metrics are at %s", metrics_url(server->metrics));
    }
    systemd_notify("READY=1");
    event_base_dispatch(loop);
    struct event *events[] = {server->acceptable, server->commit_due, tick, terminate, interrupt};
    for (size_t i = 0; i < COUNT_OF(events); i++) {
        event_free(events[i]);
    }
}

bool server_run(endpoint_t *endpoint, store_t *store, users_t *users, const settings_t *settings,
                failure_t *failure)
{
    server_t server = {
        .job_context = {.store = store, .finished = on_job_finished, .context = &server},
        .endpoint = endpoint,
        .loop = event_base_new(),
        .unread = epoll_create1(EPOLL_CLOEXEC),
        .users = users,
        .settings = settings,
        .last_client_ns = monotonic_ns(),
    };
    require_memory(server.loop);
    job_context_t *job_context = &server.job_context;
    job_context->health = (health_t){.settings = settings,
                                     .directory = endpoint->directory,
                                     .socket_path = endpoint->socket_path,
                                     .started_unix_ns = unix_ns()};
    memory_prepare_for_threads();
    bool started = (server.unread >= 0 ||
                    FAIL(failure, "cannot watch connections: %s; raise the limits of ulimit",
                         strerror(errno))) &&
                   (!settings->metrics ||
                    (server.metrics = metrics_start(server.loop, job_context, failure))) &&
                   (job_context->writer = job_threads_start(server.loop, 1, 1, failure)) &&
                   (job_context->readers =
                        job_threads_start(server.loop, READERS_AT_START, READERS_MAX, failure)) &&
                   endpoint_listen(endpoint, settings, failure);
    if (started) {
        server.requests = requests_new(job_context);
        serve(&server);
        log_line(LOG_INFO, "stopped");
    }
    job_threads_stop(job_context->readers);
    job_threads_stop(job_context->writer);
    requests_free(server.requests);
    metrics_free(server.metrics);
    store_close(store);
    endpoint_release(endpoint);
    connection_t *connection;
    connection_t *next;
    DL_FOREACH_SAFE(job_context->connections, connection, next) {
        connection_free(connection);
    }
    buffer_free(&job_context->connected);
    if (server.unread >= 0) {
        close(server.unread);
    }
    event_base_free(server.loop);
    return started;
}
