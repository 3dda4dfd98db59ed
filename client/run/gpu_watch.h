/* A thread that reads the GPUs' clocks, power and processes once a second while a command runs. */
#ifndef TRACK_CLIENT_RUN_GPU_WATCH_H
#define TRACK_CLIENT_RUN_GPU_WATCH_H

#include "proto/frame.h"

/* Takes a batch that has only the histories so far. It borrows them, and never overlaps a call of
 * gpu_watch_stop. */
typedef void gpu_report_t(Track__Batch *batch, void *context);

/* `report` is called after a minute, and then ever more seldom, down to once an hour. Without NVML
 * it never is. */
void gpu_watch_start(const char *session, gpu_report_t *report, void *context);

/* Puts the histories into `batch`, for good. It waits 2 s at most for an NVML that hangs. */
void gpu_watch_stop(Track__Batch *batch);

#endif
