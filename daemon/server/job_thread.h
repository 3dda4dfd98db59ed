/* Threads that run jobs, so that the event loop never waits for the disk. */
#ifndef TRACK_DAEMON_SERVER_JOB_THREAD_H
#define TRACK_DAEMON_SERVER_JOB_THREAD_H

#include <event2/event.h>

#include "proto/base/failure.h"

/* The first member of a job's own struct. The submitter owns it. */
typedef struct job {
    void (*run)(struct job *job);    /* on one of the threads */
    void (*finish)(struct job *job); /* on the loop, afterwards */
    struct job *prev;
    struct job *next;
} job_t;

/* The demangler takes stack in proportion to the name: up to 7 MiB for the longest that it is
 * given. */
enum { JOB_STACK_SIZE = 8 << 20 };

typedef struct job_threads job_threads_t;

/* Starts `least` threads, and later one more whenever all are busy, up to `most`. Jobs begin in
 * the order of their submission. NULL on a failure. */
job_threads_t *job_threads_start(struct event_base *loop, size_t least, size_t most,
                                 failure_t *failure);
void job_threads_submit(job_threads_t *threads, job_t *job);

/* Every job must have finished. Frees `threads`, which may be NULL. */
void job_threads_stop(job_threads_t *threads);

#endif
