#include "shim/process/backend.h"

enum { BACKENDS_MAX = 4 };

static const backend_t *_Atomic registered[BACKENDS_MAX];

void backends_register(const backend_t *backend)
{
    for (size_t i = 0; i < BACKENDS_MAX; i++) {
        const backend_t *found = NULL;
        if (atomic_compare_exchange_strong(&registered[i], &found, backend) || found == backend) {
            return;
        }
    }
}

const backend_t *backends_at(size_t index)
{
    return index < BACKENDS_MAX ? registered[index] : NULL;
}

const backend_t *backends_find(const char *name)
{
    size_t index = 0;
    while (backends_at(index) && strcmp(backends_at(index)->name, name) != 0) {
        index++;
    }
    return backends_at(index);
}
