/* NVML for the stand-in's first GPU. The file $STANDIN_NVML has its SM clock, its reasons for
 * throttling and the ids of its processes. Each reading adds a byte to $STANDIN_NVML_READINGS. */
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>

enum { SUCCESS = 0, NOT_SUPPORTED = 3, CLOCK_SM = 1, NUMBERS_MAX = 8 };

typedef struct {
    unsigned pid;
    unsigned long long memory_bytes;
    unsigned instances[2];
} process_t;

static unsigned numbers[NUMBERS_MAX];

int nvmlInit_v2(void)
{
    return getenv("STANDIN_NVML") ? SUCCESS : NOT_SUPPORTED;
}

int nvmlDeviceGetCount_v2(unsigned *count)
{
    *count = 1;
    return SUCCESS;
}

int nvmlDeviceGetHandleByIndex_v2(unsigned index, void **device)
{
    *device = &numbers[index];
    return SUCCESS;
}

int nvmlDeviceGetUUID(void *device, char *uuid, unsigned size)
{
    (void)device;
    snprintf(uuid, size, "GPU-abababab-abab-abab-abab-ababababab00");
    return SUCCESS;
}

int nvmlDeviceGetComputeRunningProcesses_v3(void *device, unsigned *count, process_t *processes)
{
    (void)device;
    char line[256] = "";
    FILE *state = fopen(getenv("STANDIN_NVML"), "r");
    bool has_line = state && fgets(line, sizeof line, state);
    char *next = line;
    *count = 0;
    for (unsigned i = 0; i < NUMBERS_MAX; i++) {
        numbers[i] = (unsigned)strtoul(next, &next, 0);
        if (i >= 2 && numbers[i]) {
            processes[(*count)++] = (process_t){.pid = numbers[i]};
        }
    }
    FILE *readings = has_line ? fopen(getenv("STANDIN_NVML_READINGS"), "a") : NULL;
    if (readings) {
        fputc('.', readings);
        fclose(readings);
    }
    if (state) {
        fclose(state);
    }
    return SUCCESS;
}

int nvmlDeviceGetClockInfo(void *device, int clock, unsigned *mhz)
{
    (void)device;
    *mhz = clock == CLOCK_SM ? numbers[0] : 2619;
    return SUCCESS;
}

int nvmlDeviceGetMaxClockInfo(void *device, int clock, unsigned *mhz)
{
    (void)device;
    *mhz = clock == CLOCK_SM ? 1980 : 2619;
    return SUCCESS;
}

int nvmlDeviceGetCurrentClocksThrottleReasons(void *device, unsigned long long *reasons)
{
    (void)device;
    *reasons = numbers[1];
    return SUCCESS;
}
