/* A thread that runs jobs in order, so that the event loop never waits for the disk. */
#ifndef TRACK_DAEMON_SERVER_JOB_THREAD_H
#define TRACK_DAEMON_SERVER_JOB_THREAD_H

#include <event2/event.h>

#include "proto/base/failure.h"

/* The first member of a job's own struct. The submitter owns it. */
typedef struct job {
    void (*run)(struct job *job);    /* on the worker's thread */
    void (*finish)(struct job *job); /* on the loop, afterwards */
    struct job *prev;
    struct job *next;
} job_t;

typedef struct job_thread job_thread_t;

job_thread_t *job_thread_start(struct event_base *loop, failure_t *failure);
void job_thread_submit(job_thread_t *worker, job_t *job);

/* Every job must have finished. Frees the worker, which may be NULL. */
void job_thread_stop(job_thread_t *worker);

#endif
