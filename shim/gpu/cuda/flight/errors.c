#include "shim/gpu/cuda/flight/errors.h"

#include "shim/gpu/cuda/graphs/twins.h"
#include "shim/record/flight/flight.h"
#include "shim/send/sender.h"

/* Arrays, not pointers, which every process would have to relocate as it starts. */
static const struct {
    CUresult code;
    char name[36];
    char meaning[56];
} FATAL[] = {
    {214, "CUDA_ERROR_ECC_UNCORRECTABLE", "the GPU's memory has an error that ECC cannot correct"},
    {220, "CUDA_ERROR_NVLINK_UNCORRECTABLE", "NVLink has an error that cannot be corrected"},
    {226, "CUDA_ERROR_CONTAINED", "the GPU contained a fault, as of a peer's memory"},
    {700, "CUDA_ERROR_ILLEGAL_ADDRESS", "an illegal memory access"},
    {702, "CUDA_ERROR_LAUNCH_TIMEOUT", "a kernel ran past the display's time limit"},
    {710, "CUDA_ERROR_ASSERT", "a device-side assert"},
    {714, "CUDA_ERROR_HARDWARE_STACK_ERROR", "a kernel's stack is corrupt or too small"},
    {715, "CUDA_ERROR_ILLEGAL_INSTRUCTION", "an illegal instruction"},
    {716, "CUDA_ERROR_MISALIGNED_ADDRESS", "a misaligned address"},
    {717, "CUDA_ERROR_INVALID_ADDRESS_SPACE", "an address in the wrong address space"},
    {718, "CUDA_ERROR_INVALID_PC", "an invalid program counter"},
    {719, "CUDA_ERROR_LAUNCH_FAILED", "a kernel failed, as by a trap"},
    {721, "CUDA_ERROR_TENSOR_MEMORY_LEAK", "a kernel ended with tensor memory still allocated"},
    {911, "CUDA_ERROR_EXTERNAL_DEVICE", "an external device failed"},
};

bool errors_note(CUresult result, const char *call)
{
    size_t index = 0;
    while (index < COUNT_OF(FATAL) && FATAL[index].code != result) {
        index++;
    }
    if (index == COUNT_OF(FATAL)) {
        return false;
    }
    twins_note_open_nodes(true);
    Track__DriverError error = TRACK__DRIVER_ERROR__INIT;
    error.code = result;
    error.name = (char *)FATAL[index].name;
    error.meaning = (char *)FATAL[index].meaning;
    error.call = (char *)call;
    CUcontext handle = NULL;
    DRIVER(cuCtxGetCurrent, &handle);
    context_t *context = contexts_find(handle);
    if (context) {
        context->pool.has_failed = true;
    }
    if (context && context->device->number) {
        SET_FIELD(&error, device, context->device->number);
    }
    if (flight_note_error(error) && call) {
        sender_flush();
    }
    return true;
}
