/* The little of NVIDIA's management library that trackctl asks. It is never loaded in the workload.
 */
#ifndef TRACK_CLIENT_RUN_NVML_H
#define TRACK_CLIENT_RUN_NVML_H

#include <stdbool.h>
#include <stdint.h>

enum { GPU_PROCESSES_MAX = 64, UUID_TEXT_SIZE = 33 };

/* What NVML will not say is 0. */
typedef struct {
    char uuid[UUID_TEXT_SIZE]; /* hexadecimal digits alone */
    unsigned sm_mhz;
    unsigned max_sm_mhz;
    unsigned memory_mhz;
    unsigned milliwatts;
    unsigned long long throttle_reasons;
    unsigned process_count;
    unsigned pids[GPU_PROCESSES_MAX]; /* in the host's namespace */
} gpu_reading_t;

/* How many GPUs there are: 0 without NVML. It can take seconds. */
unsigned nvml_open(void);
bool nvml_read(unsigned index, gpu_reading_t *reading);

#endif
