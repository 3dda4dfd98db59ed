#include "shim/gpu/cuda/driver.h"

#include <stdio.h>

#include "shim/host/loader.h"
#include "shim/host/lock.h"

HOT_DATA driver_t driver;
static void *_Atomic library;

static void *newest_symbol(void *handle, const char *name, const char *suffix)
{
    char newer[64];
    snprintf(newer, sizeof newer, "%s%s", name, suffix);
    void *address = library_symbol(handle, newer);
    return address ? address : library_symbol(handle, name);
}

/* Not under the lock, because the loader has one that a caller may hold. */
void driver_find(const void *function)
{
    if (library) {
        return;
    }
    void *handle = loaded_library("libcuda.so.1", function);
    if (!handle) {
        return;
    }
    driver_t found;
#define FIND_MEMBER(name, suffix, ...)                                                             \
    found.name = (__typeof__(found.name))newest_symbol(handle, #name, suffix);
    DRIVER_FUNCTIONS(FIND_MEMBER)
    shim_lock();
    if (!library) {
        driver = found;
        library = handle;
    }
    shim_unlock();
}

void *driver_symbol(const char *name)
{
    return library_symbol(library, name);
}

driver_visit_t driver_visit(CUcontext context)
{
    driver_visit_t visit = {.capture_mode = CU_STREAM_CAPTURE_MODE_RELAXED};
    visit.relaxed = DRIVER(cuThreadExchangeStreamCaptureMode, &visit.capture_mode) == CUDA_SUCCESS;
    CUcontext current = NULL;
    DRIVER(cuCtxGetCurrent, &current);
    visit.entered = current != context && DRIVER(cuCtxPushCurrent, context) == CUDA_SUCCESS;
    return visit;
}

void driver_leave(driver_visit_t visit)
{
    if (visit.entered) {
        CUcontext left;
        DRIVER(cuCtxPopCurrent, &left);
    }
    if (visit.relaxed) {
        DRIVER(cuThreadExchangeStreamCaptureMode, &visit.capture_mode);
    }
}
