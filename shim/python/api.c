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
        python_api_t found;
        bool complete = true;
#define FIND_MEMBER(result, name, ...)                                                             \
    found.name = (__typeof__(found.name))real_dlsym(RTLD_DEFAULT, #name);                          \
    complete &= found.name != NULL;
        PYTHON_FUNCTIONS(FIND_MEMBER)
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
