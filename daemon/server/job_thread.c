#include "daemon/server/job_thread.h"

#include <errno.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <unistd.h>
#include <utlist.h>

#include "proto/base/arena.h"

/* The demangler takes stack in proportion to the name. */
enum { STACK_SIZE = 64 << 20 };

struct job_thread {
    pthread_t thread;
    pthread_mutex_t lock;
    pthread_cond_t changed;
    job_t *waiting;
    job_t *done;
    bool stopping;
    int bell;
    struct event *bell_rang;
};

static job_t *take_first(job_t **queue)
{
    job_t *job = *queue;
    if (job) {
        DL_DELETE(*queue, job);
    }
    return job;
}

static void *run_jobs(void *argument)
{
    job_thread_t *worker = argument;
    pthread_mutex_lock(&worker->lock);
    while (!worker->stopping) {
        job_t *job = take_first(&worker->waiting);
        if (!job) {
            pthread_cond_wait(&worker->changed, &worker->lock);
            continue;
        }
        pthread_mutex_unlock(&worker->lock);
        job->run(job);
        pthread_mutex_lock(&worker->lock);
        DL_APPEND(worker->done, job);
        eventfd_write(worker->bell, 1);
    }
    pthread_mutex_unlock(&worker->lock);
    return NULL;
}

static void finish_job(evutil_socket_t bell, short what, void *argument)
{
    (void)what;
    job_thread_t *worker = argument;
    eventfd_t rings;
    eventfd_read(bell, &rings);
    pthread_mutex_lock(&worker->lock);
    job_t *job = take_first(&worker->done);
    pthread_mutex_unlock(&worker->lock);
    if (job) {
        job->finish(job);
    }
}

job_thread_t *job_thread_start(struct event_base *loop, failure_t *failure)
{
    job_thread_t *worker = malloc(sizeof *worker);
    require_memory(worker);
    *worker = (job_thread_t){.lock = PTHREAD_MUTEX_INITIALIZER,
                             .changed = PTHREAD_COND_INITIALIZER,
                             .bell = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK | EFD_SEMAPHORE)};
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, STACK_SIZE);
    int error =
        worker->bell < 0 ? errno : pthread_create(&worker->thread, &attributes, run_jobs, worker);
    pthread_attr_destroy(&attributes);
    if (error) {
        failure_set(failure, false, "cannot start a thread: %s; raise the limits of ulimit",
                    strerror(error));
        free(worker);
        return NULL;
    }
    worker->bell_rang = event_new(loop, worker->bell, EV_READ | EV_PERSIST, finish_job, worker);
    require_memory(worker->bell_rang && event_add(worker->bell_rang, NULL) == 0);
    return worker;
}

void job_thread_submit(job_thread_t *worker, job_t *job)
{
    pthread_mutex_lock(&worker->lock);
    DL_APPEND(worker->waiting, job);
    pthread_cond_signal(&worker->changed);
    pthread_mutex_unlock(&worker->lock);
}

void job_thread_stop(job_thread_t *worker)
{
    if (!worker) {
        return;
    }
    pthread_mutex_lock(&worker->lock);
    worker->stopping = true;
    pthread_cond_signal(&worker->changed);
    pthread_mutex_unlock(&worker->lock);
    pthread_join(worker->thread, NULL);
    event_free(worker->bell_rang);
    close(worker->bell);
    free(worker);
}
