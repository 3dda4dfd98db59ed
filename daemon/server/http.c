#include "daemon/server/http.h"

#include <errno.h>
#include <event2/buffer.h>
#include <event2/http.h>
#include <event2/listener.h>
#include <netdb.h>

#include "daemon/config/address.h"
#include "daemon/metrics/exposition.h"

enum { PATIENCE_S = 20, HEADERS_MAX_SIZE = 8 << 10, WAITING_MAX = 64, BACKLOG = 64 };

typedef struct evhttp_request request_t;

/* One scrape runs at a time, and answers all who were waiting when it began. */
struct metrics {
    job_t job;
    job_context_t *job_context;
    struct evhttp *http;
    char url[NI_MAXHOST + NI_MAXSERV + sizeof "http://[]:/metrics"];
    bool stopping;
    buffer_t waiting; /* request_t * */
    buffer_t served;
    daemon_state_t state;
    tally_t tally;
    buffer_t text;
    bool was_read;
    failure_t failure;
};

static void reply(request_t *request, int code, const char *reason, const char *text)
{
    evhttp_add_header(evhttp_request_get_output_headers(request), "Content-Type",
                      "text/plain; version=0.0.4; charset=utf-8");
    evbuffer_add(evhttp_request_get_output_buffer(request), text, strlen(text));
    evhttp_send_reply(request, code, reason, NULL);
}

static void run_scrape(job_t *job)
{
    metrics_t *metrics = (metrics_t *)job;
    buffer_clear(&metrics->text);
    metrics->was_read = exposition_write(metrics->job_context->store, &metrics->state,
                                         &metrics->tally, &metrics->text, &metrics->failure);
}

static void begin_scrape(metrics_t *metrics)
{
    if (metrics->served.length == 0 && metrics->waiting.length > 0 && !metrics->stopping) {
        metrics->served = metrics->waiting;
        metrics->waiting = (buffer_t){0};
        metrics->state = job_context_state(metrics->job_context);
        metrics->job_context->jobs_under_way++;
        job_threads_submit(metrics->job_context->readers, &metrics->job);
    }
}

static void finish_scrape(job_t *job)
{
    metrics_t *metrics = (metrics_t *)job;
    FOR_EACH(request_t *, request, &metrics->served) {
        if (metrics->was_read) {
            reply(*request, HTTP_OK, "OK", buffer_text(&metrics->text));
        } else {
            reply(*request, HTTP_INTERNAL, "Internal Server Error", metrics->failure.text);
        }
    }
    buffer_free(&metrics->served);
    buffer_free(&metrics->state.connected);
    metrics->job_context->jobs_under_way--;
    begin_scrape(metrics);
    metrics->job_context->finished(metrics->job_context->context, false);
}

static void on_request(request_t *request, void *context)
{
    metrics_t *metrics = context;
    const char *path = evhttp_uri_get_path(evhttp_request_get_evhttp_uri(request));
    if (!path || strcmp(path, "/metrics") != 0) {
        reply(request, HTTP_NOTFOUND, "Not Found", "trackd's metrics are at /metrics\n");
    } else if (metrics->stopping || BUFFER_COUNT(&metrics->waiting, request_t *) >= WAITING_MAX) {
        reply(request, HTTP_SERVUNAVAIL, "Service Unavailable", "trackd is busy; try again\n");
    } else {
        BUFFER_PUSH(&metrics->waiting, request_t *, request);
        require_memory(!metrics->waiting.failed);
        begin_scrape(metrics);
    }
}

static void resume_accepting(evutil_socket_t fd, short what, void *listener)
{
    (void)fd;
    (void)what;
    evconnlistener_enable(listener);
}

/* Out of descriptors, it would otherwise spin. */
static void on_accept_error(struct evconnlistener *listener, void *unused)
{
    (void)unused;
    evconnlistener_disable(listener);
    event_base_once(evconnlistener_get_base(listener), -1, EV_TIMEOUT, resume_accepting, listener,
                    &(struct timeval){.tv_sec = 1});
}

static bool listen_at(metrics_t *metrics, struct event_base *loop, const char *text,
                      failure_t *failure)
{
    struct sockaddr_storage storage;
    struct sockaddr *address = (struct sockaddr *)&storage;
    socklen_t size = address_parse(text, &storage);
    struct evconnlistener *listener = evconnlistener_new_bind(
        loop, NULL, NULL, LEV_OPT_CLOSE_ON_FREE | LEV_OPT_CLOSE_ON_EXEC | LEV_OPT_REUSEABLE,
        BACKLOG, address, (int)size);
    if (!listener) {
        bool is_forbidden = errno == EAFNOSUPPORT || errno == EPERM;
        return FAIL(failure, "cannot serve metrics at %.100s: %s; %s", text, strerror(errno),
                    is_forbidden ? "under systemd it needs the drop-in of fleet.md"
                                 : "choose another address");
    }
    require_memory(evhttp_bind_listener(metrics->http, listener));
    evconnlistener_set_error_cb(listener, on_accept_error);
    char host[NI_MAXHOST] = "";
    char port[NI_MAXSERV] = "";
    getsockname(evconnlistener_get_fd(listener), address, &size);
    getnameinfo(address, size, host, sizeof host, port, sizeof port,
                NI_NUMERICHOST | NI_NUMERICSERV);
    snprintf(metrics->url, sizeof metrics->url,
             strchr(host, ':') ? "http://[%s]:%s/metrics" : "http://%s:%s/metrics", host, port);
    return true;
}

metrics_t *metrics_start(struct event_base *loop, job_context_t *job_context, failure_t *failure)
{
    metrics_t *metrics = malloc(sizeof *metrics);
    require_memory(metrics);
    *metrics = (metrics_t){.job = {run_scrape, finish_scrape, NULL, NULL},
                           .job_context = job_context,
                           .http = evhttp_new(loop),
                           .state.health = job_context->health};
    require_memory(metrics->http);
    evhttp_set_allowed_methods(metrics->http, EVHTTP_REQ_GET);
    evhttp_set_max_headers_size(metrics->http, HEADERS_MAX_SIZE);
    evhttp_set_max_body_size(metrics->http, 0);
    evhttp_set_timeout(metrics->http, PATIENCE_S);
    evhttp_set_gencb(metrics->http, on_request, metrics);
    /* The first reading is what the counters start from. */
    if (!listen_at(metrics, loop, job_context->health.settings->metrics, failure) ||
        !exposition_write(job_context->store, &metrics->state, &metrics->tally, &metrics->text,
                          failure)) {
        metrics_free(metrics);
        return NULL;
    }
    return metrics;
}

void metrics_stop(metrics_t *metrics)
{
    if (metrics) {
        metrics->stopping = true;
    }
}

void metrics_free(metrics_t *metrics)
{
    if (metrics) {
        evhttp_free(metrics->http);
        tally_free(&metrics->tally);
        buffer_free(&metrics->waiting);
        buffer_free(&metrics->text);
        free(metrics);
    }
}

const char *metrics_url(const metrics_t *metrics)
{
    return metrics ? metrics->url : NULL;
}
