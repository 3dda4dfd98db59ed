#include "shim/python/api.h"

#include <dlfcn.h>

#include "shim/guest.h"
#include "shim/symbols.h"

python_api_t python;

/* No lock, because the loader has one that a caller may hold. Racing threads store equal values. */
bool python_find(void)
{
    static _Atomic enum { UNKNOWN, PRESENT, ABSENT } state;
    if (state == UNKNOWN) {
        bool complete = true;
#define FIND_MEMBER(result, name, ...)                                                             \
    python.name = (__typeof__(python.name))symbols_find(RTLD_DEFAULT, #name);                      \
    complete &= python.name != NULL;
        PYTHON_FUNCTIONS(FIND_MEMBER)
        dlerror();
        state = complete ? PRESENT : ABSENT;
    }
    return state == PRESENT;
}
