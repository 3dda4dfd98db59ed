#include "shim/python/api.h"

#include <dlfcn.h>

#include "shim/host/loader.h"
#include "shim/host/lock.h"

python_api_t python;

/* Not under the lock, because the loader has one that a caller may hold. */
bool python_find(void)
{
    static _Atomic enum { UNKNOWN, PRESENT, ABSENT } state;
    if (state == UNKNOWN) {
        python_api_t found = {0};
        bool complete = true;
#define FIND_MEMBER(result, name, ...)                                                             \
    found.name = (__typeof__(found.name))real_dlsym(RTLD_DEFAULT, #name);                          \
    complete &= found.name != NULL;
        PYTHON_FUNCTIONS(FIND_MEMBER)
        const unsigned long *version = real_dlsym(RTLD_DEFAULT, "Py_Version");
        if (version && *version >> 16 == 0x030b) {
            FIND_MEMBER(int, PyGC_Disable, void)
            FIND_MEMBER(int, PyGC_Enable, void)
        }
        dlerror();
        shim_lock();
        if (state == UNKNOWN) {
            python = found;
            state = complete ? PRESENT : ABSENT;
        }
        shim_unlock();
    }
    return state == PRESENT;
}
