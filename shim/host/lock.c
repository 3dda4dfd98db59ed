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

void keep_reachable(const void *pointers, size_t size)
{
    static buffer_t kept;
    buffer_append(&kept, pointers, size);
}
