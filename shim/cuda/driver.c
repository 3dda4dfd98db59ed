#include "shim/cuda/driver.h"

#include <dlfcn.h>
#include <stdio.h>

#include "shim/symbols.h"

driver_t driver;
static void *_Atomic library;

static void *symbol_in(void *handle, const char *name)
{
    void *address = handle ? symbols_find(handle, name) : NULL;
    dlerror();
    return address;
}

static void *newest_symbol(void *handle, const char *name, const char *suffix)
{
    char newer[64];
    snprintf(newer, sizeof newer, "%s%s", name, suffix);
    void *address = symbol_in(handle, newer);
    return address ? address : symbol_in(handle, name);
}

/* No lock, because the loader has one that a caller may hold. Racing threads store equal values. */
void driver_find(const void *function)
{
    if (library) {
        return;
    }
    void *handle = dlopen("libcuda.so.1", RTLD_LAZY | RTLD_NOLOAD);
    Dl_info holder;
    if (!handle && function && dladdr(function, &holder)) {
        handle = dlopen(holder.dli_fname, RTLD_LAZY | RTLD_NOLOAD);
    }
    dlerror();
    if (!handle) {
        return;
    }
#define FIND_MEMBER(name, suffix, ...)                                                             \
    driver.name = (__typeof__(driver.name))newest_symbol(handle, #name, suffix);
    DRIVER_FUNCTIONS(FIND_MEMBER)
    library = handle;
}

void *driver_symbol(const char *name)
{
    return symbol_in(library, name);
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
