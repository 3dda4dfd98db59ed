#include "shim/host/lock.h"

#include <pthread.h>

#include "proto/base/buffer.h"

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

void shim_lock(void)
{
    pthread_mutex_lock(&lock);
}

void shim_unlock(void)
{
    pthread_mutex_unlock(&lock);
}

bool shim_lock_inherit(void)
{
    bool was_free = pthread_mutex_trylock(&lock) == 0;
    if (!was_free) {
        pthread_mutex_init(&lock, NULL);
        shim_lock();
    }
    return was_free;
}

void keep_reachable(const void *pointers, size_t size)
{
    static buffer_t kept;
    buffer_append(&kept, pointers, size);
}
