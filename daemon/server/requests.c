#include "daemon/server/requests.h"

#include <malloc.h>
#include <pthread.h>
#include <stdlib.h>
#include <time.h>
#include <utlist.h>

#include "daemon/query/query.h"
#include "daemon/server/memory_room.h"
#include "proto/base/system.h"

enum {
    LARGE_MAX = 4,
    USER_LARGE_MAX = 2,
    USER_REQUESTS_MAX = 4,
    SMALL_MAX_SIZE = 64 << 20,
    LONG_REPLY_SIZE = 1 << 20,
    LEAST_BUDGET_SIZE = 1 << 20,
};
static const uint64_t SMALL_MAX_CPU_NS = 100 * NS_PER_MS;

typedef struct request {
    job_t job;
    requests_t *requests;
    connection_t *connection;
    uint64_t after_commit;
    bool writes;
    bool is_urgent;
    bool is_large;
    bool has_place; /* among the large ones */
    bool is_abandoned;
    uint64_t began_cpu_ns;
    request_context_t context;
    budget_outcome_t outcome;
    buffer_t reply;
    struct request *prev;
    struct request *next;
} request_t;

struct requests {
    job_context_t *job_context;
    request_t *waiting;
    unsigned reading;
    uint64_t planned_for; /* memory_ulimits() */
    _Atomic size_t budget_size;
    _Atomic size_t small_size;
    const char *tighter_limit; /* NULL if the budget is the setting's */
    _Atomic unsigned large_most;
    pthread_mutex_t lock; /* of `large`, here and in each user */
    unsigned large;
};

/* Half is for the large requests, a quarter for the small ones, and the rest for ingest. */
static void plan_memory(requests_t *requests)
{
    requests->planned_for = memory_ulimits();
    memory_room_t room = memory_room((uint64_t)(READERS_MAX - READERS_AT_START) * JOB_STACK_SIZE);
    uint64_t half = room.bytes / 2 > LEAST_BUDGET_SIZE ? room.bytes / 2 : LEAST_BUDGET_SIZE;
    uint64_t wanted = requests->job_context->health.settings->max_query_memory;
    uint64_t size = wanted < half ? wanted : half;
    uint64_t small_size = half / 2 / REQUESTS_MAX;
    requests->budget_size = size;
    requests->small_size = small_size < SMALL_MAX_SIZE ? small_size : SMALL_MAX_SIZE;
    requests->tighter_limit = size < wanted ? room.limit : NULL;
    requests->large_most = half / size < LARGE_MAX ? (unsigned)(half / size) : LARGE_MAX;
}

requests_t *requests_new(job_context_t *job_context)
{
    requests_t *requests = malloc(sizeof *requests);
    require_memory(requests);
    *requests = (requests_t){.job_context = job_context, .lock = PTHREAD_MUTEX_INITIALIZER};
    plan_memory(requests);
    return requests;
}

void requests_free(requests_t *requests)
{
    free(requests);
}

static bool take_place(request_t *request)
{
    requests_t *requests = request->requests;
    user_t *user = request->connection->user;
    pthread_mutex_lock(&requests->lock);
    request->has_place =
        requests->large < requests->large_most && user->large_requests < USER_LARGE_MAX;
    requests->large += request->has_place;
    user->large_requests += request->has_place;
    pthread_mutex_unlock(&requests->lock);
    return request->has_place;
}

static void leave_place(request_t *request)
{
    pthread_mutex_lock(&request->requests->lock);
    request->requests->large -= request->has_place;
    request->connection->user->large_requests -= request->has_place;
    pthread_mutex_unlock(&request->requests->lock);
    request->has_place = false;
}

static uint64_t thread_cpu_ns(void)
{
    struct timespec spent;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &spent);
    return (uint64_t)spent.tv_sec * NS_PER_S + (uint64_t)spent.tv_nsec;
}

static bool may_go_on(void *context, size_t bytes)
{
    request_t *request = context;
    request->is_abandoned = connection_peer_is_gone(request->connection);
    if (request->is_abandoned || request->has_place || request->is_urgent) {
        return !request->is_abandoned;
    }
    request->is_large = bytes > request->requests->small_size ||
                        thread_cpu_ns() - request->began_cpu_ns > SMALL_MAX_CPU_NS;
    return !request->is_large || take_place(request);
}

static void run_request(job_t *job)
{
    request_t *request = (request_t *)job;
    const requests_t *requests = request->requests;
    if (request->reply.length > 0) {
        return;
    }
    /* A change is made even if nobody waits to hear of it. */
    budget_t budget = {requests->budget_size, request->writes ? NULL : may_go_on,
                       requests->small_size, request};
    request->began_cpu_ns = thread_cpu_ns();
    request->outcome = query_answer_within(requests->job_context->store, &request->context, &budget,
                                           &request->reply);
    if (request->is_large || request->outcome != BUDGET_KEPT ||
        request->reply.length > LONG_REPLY_SIZE) {
        malloc_trim(0); /* or each thread's heap would keep its largest query's memory */
    }
}

static void refuse_for_memory(request_t *request)
{
    static const char REMEDY[] = "select less, as with --session, --label, --kernel or --rank";
    const requests_t *requests = request->requests;
    failure_t failure;
    if (request->outcome == BUDGET_NO_MEMORY) {
        failure_set(
            &failure, false,
            "the daemon ran out of memory for this request; %s, or raise its limits (ulimit)",
            REMEDY);
    } else if (requests->tighter_limit) {
        failure_set(&failure, false,
                    "this request needs over %zu MiB of memory, which is all that the daemon's %s "
                    "leaves for one; %s, or give the daemon more",
                    requests->budget_size >> 20, requests->tighter_limit, REMEDY);
    } else {
        failure_set(&failure, false,
                    "this request needs over %zu MiB of memory, the daemon's max-query-memory; %s, "
                    "or raise that setting",
                    requests->budget_size >> 20, REMEDY);
    }
    frame_append_refusal(&request->reply, &failure);
}

static void end_request(request_t *request)
{
    job_context_t *job_context = request->requests->job_context;
    connection_t *connection = request->connection;
    job_context->health.cancelled_requests += request->is_abandoned && !request->is_urgent;
    connection_reply(connection, &request->reply);
    connection->request_taken = false;
    jobs_note_change(job_context, connection);
    job_context->jobs_under_way--;
    free(request);
}

static void enqueue(request_t *request)
{
    DL_APPEND(request->requests->waiting, request);
    request->requests->job_context->health.waiting_requests++;
}

static void dequeue(request_t *request)
{
    DL_DELETE(request->requests->waiting, request);
    request->requests->job_context->health.waiting_requests--;
}

/* So that users take turns, however many requests each has made. */
static void send_to_the_back(requests_t *requests, const user_t *user)
{
    request_t *theirs = NULL;
    request_t *request;
    request_t *next;
    DL_FOREACH_SAFE(requests->waiting, request, next) {
        if (request->connection->user == user) {
            DL_DELETE(requests->waiting, request);
            DL_APPEND(theirs, request);
        }
    }
    DL_CONCAT(requests->waiting, theirs);
}

static void finish_request(job_t *job)
{
    request_t *request = (request_t *)job;
    requests_t *requests = request->requests;
    job_context_t *job_context = requests->job_context;
    user_t *user = request->connection->user;
    leave_place(request);
    job_context->health.running_requests--;
    requests->reading -= !request->writes;
    user->reading_requests -= !request->writes;
    user->is_writing &= !request->writes;
    buffer_free(&request->context.state.connected);
    if (request->outcome == BUDGET_EXCEEDED || request->outcome == BUDGET_NO_MEMORY) {
        refuse_for_memory(request);
    }
    if (request->outcome == BUDGET_INTERRUPTED && !request->is_abandoned) {
        enqueue(request);
    } else {
        end_request(request);
    }
    send_to_the_back(requests, user);
    job_context->finished(job_context->context, false);
}

void requests_add(requests_t *requests, connection_t *connection, uint64_t after_commit)
{
    const Track__Request *asked = connection->request->request;
    request_t *request = malloc(sizeof *request);
    require_memory(request);
    *request = (request_t){
        .job = {run_request, finish_request, NULL, NULL},
        .requests = requests,
        .connection = connection,
        .after_commit = after_commit,
        .writes = query_writes(asked),
        .is_urgent = query_is_urgent(asked),
        .context = {.request = asked,
                    .caller = connection->user->uid,
                    .may_read_all = connection->may_read_all},
    };
    requests->job_context->jobs_under_way++;
    enqueue(request);
}

static bool admit(request_t *request)
{
    const user_t *user = request->connection->user;
    if (request->writes) {
        return !user->is_writing; /* one at a time, so that commits get their turn */
    }
    return request->requests->reading < REQUESTS_MAX + (unsigned)request->is_urgent &&
           user->reading_requests < USER_REQUESTS_MAX + (unsigned)request->is_urgent &&
           (!request->is_large || take_place(request));
}

static void begin(request_t *request)
{
    job_context_t *job_context = request->requests->job_context;
    user_t *user = request->connection->user;
    /* Else a request could take what a lower limit leaves, and ingest would end the daemon. */
    if (request->requests->planned_for != memory_ulimits()) {
        plan_memory(request->requests);
    }
    dequeue(request);
    request->outcome = BUDGET_KEPT;
    request->context.state = job_context_state(job_context);
    job_context->health.running_requests++;
    request->requests->reading += !request->writes;
    user->reading_requests += !request->writes;
    user->is_writing |= request->writes;
    failure_t refusal;
    if (connection_user_is_over_budget(request->connection, &refusal)) {
        frame_append_refusal(&request->reply, &refusal);
    }
    job_threads_submit(request->writes ? job_context->writer : job_context->readers, &request->job);
}

void requests_dispatch(requests_t *requests, uint64_t commits_over)
{
    request_t *request;
    request_t *next;
    DL_FOREACH_SAFE(requests->waiting, request, next) {
        if (request->after_commit <= commits_over && admit(request)) {
            begin(request);
        }
    }
}

void requests_drop_abandoned(requests_t *requests)
{
    request_t *request;
    request_t *next;
    DL_FOREACH_SAFE(requests->waiting, request, next) {
        request->is_abandoned = !request->writes && request->connection->hung_up &&
                                connection_peer_is_gone(request->connection);
        if (request->is_abandoned) {
            dequeue(request);
            end_request(request);
        }
    }
}
