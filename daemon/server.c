#include "daemon/server.h"

#include <errno.h>
#include <signal.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>
#include <utlist.h>

#include "daemon/jobs.h"
#include "daemon/log.h"
#include "proto/system.h"

enum { COMMIT_AT_ONCE_SIZE = 512 << 10 };

/* Well within the time for which the shim holds a batch before it spools it. */
static const struct timeval COMMIT_DELAY = {.tv_usec = 250000};
static const struct timeval TICK = {.tv_sec = 1};

typedef struct {
    workshop_t workshop;
    endpoint_t *endpoint;
    struct event_base *loop;
    struct event *acceptable;
    struct event *commit_due;
    uint64_t commits_begun;
    bool committing;
    bool commit_wanted; /* as soon as the one under way is over */
    bool stopping;
    bool out_of_descriptors;
    unsigned idle_exit_s;
    uint64_t last_client_ns;
} server_t;

static void on_change(connection_t *connection, void *context);

static void accept_waiting(server_t *server)
{
    int fd;
    while ((fd = accept4(server->endpoint->listener, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC)) >=
           0) {
        connection_t *connection = connection_new(server->loop, fd, on_change, server);
        if (connection) {
            DL_APPEND(server->workshop.connections, connection);
            server->workshop.health.connections++;
        }
    }
    bool exhausted = errno == EMFILE || errno == ENFILE || errno == ENOMEM || errno == ENOBUFS;
    if (exhausted) {
        if (!server->out_of_descriptors) {
            log_line("cannot accept clients for now: %s", strerror(errno));
        }
        event_del(server->acceptable); /* until a client leaves, or the next tick */
    }
    server->out_of_descriptors = exhausted;
}

static bool has_batches(const server_t *server)
{
    const connection_t *connection;
    DL_FOREACH(server->workshop.connections, connection) {
        if (connection->batches.length > 0) {
            return true;
        }
    }
    return false;
}

static void commit_now(server_t *server)
{
    server->commit_wanted = server->committing;
    if (!server->committing && has_batches(server)) {
        event_del(server->commit_due);
        server->committing = true;
        server->commits_begun++;
        jobs_commit(&server->workshop);
    }
}

static void take_in_everything(server_t *server)
{
    accept_waiting(server);
    connection_t *connection;
    DL_FOREACH(server->workshop.connections, connection) {
        connection_drain(connection);
    }
}

static void begin_stopping(server_t *server)
{
    if (!server->stopping) {
        server->stopping = true;
        endpoint_withdraw(server->endpoint);
        event_del(server->acceptable);
        take_in_everything(server);
        connection_t *connection;
        DL_FOREACH(server->workshop.connections, connection) {
            connection_stop_reading(connection);
        }
    }
}

/* A request sees all that any process had sent when it came. */
static void take_request(server_t *server, connection_t *connection)
{
    connection->request_taken = true;
    if (strcmp(connection->request->request->command, "stop") == 0 &&
        connection->uid == geteuid()) {
        begin_stopping(server);
    } else if (!server->stopping) {
        take_in_everything(server);
    }
    connection->answer_after_commit = server->commits_begun + has_batches(server);
    connection->request_waits = true;
    commit_now(server);
}

static void drop(server_t *server, connection_t *connection)
{
    health_t *health = &server->workshop.health;
    health->connections--;
    health->refused_connections += connection->refused;
    server->last_client_ns = monotonic_ns();
    DL_DELETE(server->workshop.connections, connection);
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

static connection_t *with_new_request(const server_t *server)
{
    connection_t *connection;
    DL_FOREACH(server->workshop.connections, connection) {
        if (connection->request && !connection->request_taken) {
            break;
        }
    }
    return connection;
}

/* Does whatever the state of the connections now calls for. */
static void review(server_t *server)
{
    connection_t *connection;
    while ((connection = with_new_request(server))) {
        take_request(server, connection);
    }
    connection_t *next;
    DL_FOREACH_SAFE(server->workshop.connections, connection, next) {
        schedule_commit(server, connection);
        if (connection->request_waits &&
            connection->answer_after_commit <= server->commits_begun - server->committing) {
            connection->request_waits = false;
            jobs_answer(&server->workshop, connection);
        }
        if (connection_is_finished(connection) && !server->stopping) {
            drop(server, connection);
        }
    }
    if (server->stopping && server->workshop.jobs_under_way == 0) {
        event_base_loopbreak(server->loop);
    }
}

static void on_change(connection_t *connection, void *context)
{
    if (connection->request || connection->hung_up) {
        review(context);
    } else {
        schedule_commit(context, connection);
    }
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
    if (server->stopping) {
        return;
    }
    event_add(server->acceptable, NULL);
    if (server->idle_exit_s > 0 && !server->workshop.connections &&
        (monotonic_ns() - server->last_client_ns >= server->idle_exit_s * NS_PER_S ||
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
    event_add(tick, &TICK);
    event_add(terminate, NULL);
    event_add(interrupt, NULL);
    event_base_dispatch(loop);
    struct event *events[] = {server->acceptable, server->commit_due, tick, terminate, interrupt};
    for (size_t i = 0; i < COUNT_OF(events); i++) {
        event_free(events[i]);
    }
}

bool server_run(endpoint_t *endpoint, store_t *store, unsigned idle_exit_s, failure_t *failure)
{
    server_t server = {
        .workshop = {.store = store, .finished = on_job_finished, .context = &server},
        .endpoint = endpoint,
        .loop = event_base_new(),
        .idle_exit_s = idle_exit_s,
        .last_client_ns = monotonic_ns(),
    };
    require_memory(server.loop);
    workshop_t *workshop = &server.workshop;
    workshop->health = (health_t){.directory = endpoint->directory,
                                  .socket_path = endpoint->socket_path,
                                  .started_unix_ns = unix_ns()};
    bool started = (workshop->writer = worker_start(server.loop, failure)) &&
                   (workshop->reader = worker_start(server.loop, failure)) &&
                   endpoint_listen(endpoint, failure);
    if (started) {
        log_line("version " TRACKD_VERSION ", listening on %s", endpoint->socket_path);
        serve(&server);
        log_line("stopped");
    }
    worker_stop(workshop->reader);
    worker_stop(workshop->writer);
    store_close(store);
    endpoint_release(endpoint);
    connection_t *connection;
    connection_t *next;
    DL_FOREACH_SAFE(workshop->connections, connection, next) {
        connection_free(connection);
    }
    event_base_free(server.loop);
    return started;
}
