/* A library that calls the driver with its own lock held, as allocators and communicators do. */
#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <unistd.h>

typedef int driver_call_t(size_t, size_t, size_t, size_t, size_t, size_t, size_t, size_t, size_t,
                          size_t, size_t);

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static _Atomic bool is_held, is_wanted;

bool lock_is_held(void)
{
    return is_held;
}

/* With `awaits_rival`, the call is made only once another thread has come for the lock. */
int call_with_lock(driver_call_t *call, const size_t *with, bool awaits_rival)
{
    pthread_mutex_lock(&lock);
    is_wanted = false;
    is_held = true;
    while (awaits_rival && !is_wanted) {
        usleep(100);
    }
    int result = call(with[0], with[1], with[2], with[3], with[4], with[5], with[6], with[7],
                      with[8], with[9], with[10]);
    is_held = false;
    pthread_mutex_unlock(&lock);
    return result;
}

void pass_through_lock(void)
{
    is_wanted = true;
    pthread_mutex_lock(&lock);
    pthread_mutex_unlock(&lock);
}
