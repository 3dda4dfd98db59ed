#include "shim/python/line_reader.h"

#include <pthread.h>
#include <sched.h>

#include "proto/base/system.h"
#include "shim/host/background.h"
#include "shim/host/fork_guard.h"
#include "shim/host/lock.h"
#include "shim/host/problems.h"
#include "shim/python/api.h"
#include "shim/python/places.h"
#include "shim/record/sampling/budget.h"

enum { PATIENCE_NS = 100 * NS_PER_MS, SPIN_NS = 50000 };

/* It lies on the stack of the thread that asks. It leaves the queue under shim_lock. */
typedef struct request {
    void *thread;
    _Atomic enum { QUEUED, BEING_READ, ANSWERED } state;
    source_line_t place;
    struct request *next;
} request_t;

static request_t *requests; /* those that are queued, under shim_lock */

/* For waits that end without the GIL. */
static budget_t waste = {.capacity_ns = PATIENCE_NS, .wall_ns_per_ns = 10};

static request_t *take_request(void)
{
    shim_lock();
    request_t *request = requests;
    if (request) {
        requests = request->next;
        request->state = BEING_READ;
    }
    shim_unlock();
    return request;
}

/* It is made once, since from Python 3.13 on that needs a lock which a fork holds. */
static void *own_thread_state(void)
{
    void *own = python_own_thread();
    return own || !python.Py_IsInitialized()
               ? own
               : python.PyThreadState_New(python.PyInterpreterState_Main());
}

static bool answer_requests(bool awaited)
{
    shim_lock();
    bool is_asked = awaited && requests;
    shim_unlock();
    void *own = is_asked ? own_thread_state() : NULL;
    if (!own) {
        return false;
    }
    /* Whoever forks holds the GIL. */
    bool was_inside = fork_guard_suspend();
    python.PyEval_RestoreThread(own);
    fork_guard_resume(was_inside);
    for (request_t *request; (request = take_request());) {
        request->place = python_place_of(request->thread);
        request->state = ANSWERED;
    }
    python.PyEval_SaveThread();
    return false;
}

static background_t reader = {
    .name = "track-lines", .period_ns = NS_PER_S, .round = answer_requests};

static void reset_in_child(void)
{
    requests = NULL;
    background_reset_in_child(&reader);
}

static void watch_forks(void)
{
    pthread_atfork(NULL, NULL, reset_in_child);
}

/* False if it is too late, and then it has its answer. */
static bool withdraw(request_t *request)
{
    shim_lock();
    bool is_queued = request->state == QUEUED;
    if (is_queued) {
        LL_DELETE(requests, request);
    }
    shim_unlock();
    /* Its frames must stand still while they are read, which waits for nothing. */
    while (request->state == BEING_READ) {
        background_await_round(&reader, monotonic_ns() + NS_PER_MS);
    }
    return is_queued;
}

static bool await_answer(request_t *request)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, watch_forks);
    uint64_t now = monotonic_ns();
    if (budget_balance_ns(&waste, now) < 0 || !background_start(&reader)) {
        return false;
    }
    shim_lock();
    LL_APPEND(requests, request);
    shim_unlock();
    /* Most answers come sooner than this thread could go to sleep and be woken. */
    background_await_round(&reader, now);
    while (request->state != ANSWERED && monotonic_ns() < now + SPIN_NS) {
        sched_yield();
    }
    if (request->state != ANSWERED) {
        background_await_round(&reader, now + PATIENCE_NS);
    }
    if (withdraw(request)) {
        /* Threads that wait side by side lose that time only once. */
        if (budget_balance_ns(&waste, monotonic_ns()) >= 0) {
            budget_spend(&waste, PATIENCE_NS, monotonic_ns());
        }
        return false;
    }
    return true;
}

source_line_t line_reader_ask(void)
{
    request_t request = {.thread = python_own_thread()};
    if (!request.thread || python.PyGILState_Check()) {
        return python_place();
    }
    /* A Python that has begun to shut down has no lines, and gives the GIL to nobody. */
    if (!await_answer(&request) && python.Py_IsInitialized()) {
        problem_count(PROBLEM_CAPTURE_SKIPPED, 1,
                      "callsites: a call's line, since another thread kept the GIL for 100 ms");
    }
    return request.place;
}
