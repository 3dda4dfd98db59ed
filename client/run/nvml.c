#include "client/run/nvml.h"

#include <ctype.h>
#include <dlfcn.h>
#include <string.h>

enum { CLOCK_SM = 1, CLOCK_MEMORY = 2, UUID_BUFFER_SIZE = 96 };

typedef struct {
    unsigned pid;
    unsigned long long memory_bytes;
    unsigned gpu_instance;
    unsigned compute_instance;
} process_info_t;

#define FUNCTIONS(X)                                                                               \
    X(nvmlInit_v2, void)                                                                           \
    X(nvmlDeviceGetCount_v2, unsigned *)                                                           \
    X(nvmlDeviceGetHandleByIndex_v2, unsigned, void **)                                            \
    X(nvmlDeviceGetUUID, void *, char *, unsigned)                                                 \
    X(nvmlDeviceGetClockInfo, void *, int, unsigned *)                                             \
    X(nvmlDeviceGetMaxClockInfo, void *, int, unsigned *)                                          \
    X(nvmlDeviceGetPowerUsage, void *, unsigned *)                                                 \
    X(nvmlDeviceGetCurrentClocksThrottleReasons, void *, unsigned long long *)                     \
    X(nvmlDeviceGetComputeRunningProcesses_v3, void *, unsigned *, process_info_t *)

#define DECLARE(name, ...) int (*(name))(__VA_ARGS__);
static struct {
    FUNCTIONS(DECLARE)
} nvml;

#define ASK(name, ...) (nvml.name && nvml.name(__VA_ARGS__) == 0)

unsigned nvml_open(void)
{
    void *library = dlopen("libnvidia-ml.so.1", RTLD_NOW | RTLD_LOCAL);
    if (!library) {
        return 0;
    }
#define FIND(name, ...) nvml.name = (__typeof__(nvml.name))dlsym(library, #name);
    FUNCTIONS(FIND)
    unsigned count = 0;
    return nvml.nvmlInit_v2 && nvml.nvmlInit_v2() == 0 && ASK(nvmlDeviceGetCount_v2, &count) ? count
                                                                                             : 0;
}

bool nvml_read(unsigned index, gpu_reading_t *reading)
{
    void *device;
    char uuid[UUID_BUFFER_SIZE] = "";
    *reading = (gpu_reading_t){.process_count = GPU_PROCESSES_MAX};
    process_info_t processes[GPU_PROCESSES_MAX];
    if (!ASK(nvmlDeviceGetHandleByIndex_v2, index, &device) ||
        !ASK(nvmlDeviceGetUUID, device, uuid, sizeof uuid - 1) ||
        !ASK(nvmlDeviceGetComputeRunningProcesses_v3, device, &reading->process_count, processes)) {
        return false;
    }
    for (size_t from = strcspn(uuid, "-"), to = 0; uuid[from] && to + 1 < sizeof reading->uuid;
         from++) {
        if (isxdigit((unsigned char)uuid[from])) {
            reading->uuid[to++] = (char)tolower((unsigned char)uuid[from]);
        }
    }
    for (unsigned i = 0; i < reading->process_count; i++) {
        reading->pids[i] = processes[i].pid;
    }
    (void)ASK(nvmlDeviceGetClockInfo, device, CLOCK_SM, &reading->sm_mhz);
    (void)ASK(nvmlDeviceGetClockInfo, device, CLOCK_MEMORY, &reading->memory_mhz);
    (void)ASK(nvmlDeviceGetMaxClockInfo, device, CLOCK_SM, &reading->max_sm_mhz);
    (void)ASK(nvmlDeviceGetPowerUsage, device, &reading->milliwatts);
    (void)ASK(nvmlDeviceGetCurrentClocksThrottleReasons, device, &reading->throttle_reasons);
    return true;
}
