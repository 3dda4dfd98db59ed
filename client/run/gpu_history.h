/* One GPU's readings over a run, in constant space. */
#ifndef TRACK_CLIENT_RUN_GPU_HISTORY_H
#define TRACK_CLIENT_RUN_GPU_HISTORY_H

#include "client/run/nvml.h"
#include "proto/frame.h"

enum { WINDOWS_MAX = 256 };

/* Whose a process on the GPU is. */
typedef enum { OWN, FOREIGN, UNIDENTIFIED, OWNERS } owner_t;

/* All zeros is empty. The message points into it, so it must not move. */
typedef struct {
    Track__GpuHistory message;
    char uuid[UUID_TEXT_SIZE];
    uint64_t seconds_by_unidentified[GPU_PROCESSES_MAX + 1];
    uint32_t windows[3][WINDOWS_MAX]; /* the two clocks, and the power */
} gpu_history_t;

/* `second` counts from the run's start, and `counts` are of the reading's processes. */
void gpu_history_add(gpu_history_t *history, unsigned index, uint64_t second,
                     const gpu_reading_t *reading, const unsigned counts[OWNERS]);

#endif
