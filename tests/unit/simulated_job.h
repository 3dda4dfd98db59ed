/* A random job, run through the shim's sampler on a clock that moves with its kernels. */
#ifndef TRACK_TESTS_UNIT_SIMULATED_JOB_H
#define TRACK_TESTS_UNIT_SIMULATED_JOB_H

#include "proto/base/arena.h"
#include "proto/frame.h"

enum { FUNCTIONS_MAX = 40 };

typedef struct {
    Track__Batch batch;
    double true_ns[FUNCTIONS_MAX + 1]; /* by function's number; the first is the sum */
} job_t;

/* Each call gives the next job of one fixed sequence. It is in `arena`. */
job_t *simulate_job(arena_t *arena);

#endif
