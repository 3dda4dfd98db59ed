#include "daemon/server/job_thread.h"

#include <errno.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <unistd.h>
#include <utlist.h>

#include "proto/base/arena.h"

struct job_threads {
    pthread_mutex_t lock;
    pthread_cond_t changed;
    job_t *waiting;
    job_t *done;
    bool stopping;
    int bell;
    struct event *bell_rang;

    /* The loop's alone. */
    size_t unfinished; /* jobs */
    size_t count;
    size_t most;
    pthread_t ids[];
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
    job_threads_t *threads = argument;
    pthread_mutex_lock(&threads->lock);
    while (!threads->stopping) {
        job_t *job = take_first(&threads->waiting);
        if (!job) {
            pthread_cond_wait(&threads->changed, &threads->lock);
            continue;
        }
        pthread_mutex_unlock(&threads->lock);
        job->run(job);
        pthread_mutex_lock(&threads->lock);
        DL_APPEND(threads->done, job);
        eventfd_write(threads->bell, 1);
    }
    pthread_mutex_unlock(&threads->lock);
    return NULL;
}

static void finish_job(evutil_socket_t bell, short what, void *argument)
{
    (void)what;
    job_threads_t *threads = argument;
    eventfd_t rings;
    eventfd_read(bell, &rings);
    pthread_mutex_lock(&threads->lock);
    job_t *job = take_first(&threads->done);
    pthread_mutex_unlock(&threads->lock);
    if (job) {
        threads->unfinished--;
        job->finish(job);
    }
}

/* Returns 0, or why it could not. */
static int add_thread(job_threads_t *threads)
{
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, JOB_STACK_SIZE);
    int error = pthread_create(&threads->ids[threads->count], &attributes, run_jobs, threads);
    pthread_attr_destroy(&attributes);
    threads->count += error == 0;
    return error;
}

job_threads_t *job_threads_start(struct event_base *loop, size_t least, size_t most,
                                 failure_t *failure)
{
    job_threads_t *threads = malloc(sizeof *threads + most * sizeof(pthread_t));
    require_memory(threads);
    *threads = (job_threads_t){.lock = PTHREAD_MUTEX_INITIALIZER,
                               .changed = PTHREAD_COND_INITIALIZER,
                               .bell = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK | EFD_SEMAPHORE),
                               .most = most};
    int error = threads->bell < 0 ? errno : 0;
    while (!error && threads->count < least) {
        error = add_thread(threads);
    }
    if (error) {
        failure_set(failure, false, "cannot start a thread: %s; raise the limits of ulimit",
                    strerror(error));
        job_threads_stop(threads);
        return NULL;
    }
    threads->bell_rang = event_new(loop, threads->bell, EV_READ | EV_PERSIST, finish_job, threads);
    require_memory(threads->bell_rang && event_add(threads->bell_rang, NULL) == 0);
    return threads;
}

void job_threads_submit(job_threads_t *threads, job_t *job)
{
    if (++threads->unfinished > threads->count && threads->count < threads->most) {
        add_thread(threads); /* without one, the job waits for the others */
    }
    pthread_mutex_lock(&threads->lock);
    DL_APPEND(threads->waiting, job);
    pthread_cond_signal(&threads->changed);
    pthread_mutex_unlock(&threads->lock);
}

void job_threads_stop(job_threads_t *threads)
{
    if (!threads) {
        return;
    }
    pthread_mutex_lock(&threads->lock);
    threads->stopping = true;
    pthread_cond_broadcast(&threads->changed);
    pthread_mutex_unlock(&threads->lock);
    for (size_t i = 0; i < threads->count; i++) {
        pthread_join(threads->ids[i], NULL);
    }
    if (threads->bell_rang) {
        event_free(threads->bell_rang);
    }
    if (threads->bell >= 0) {
        close(threads->bell);
    }
    free(threads);
}
