/* Preloaded, it is an allocator that is not safe across fork, as ASan's is not: it has a lock, and
 * no fork handlers. Other threads than the first linger inside it, and a fork waits a moment for
 * one to be there. A child that would hang on the lock exits with 97. */
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum { LINGER_US = 300, POLL_US = 20, POLLS = 1000 };

void *__libc_malloc(size_t size);
void *__libc_calloc(size_t count, size_t size);
void *__libc_realloc(void *old, size_t size);
void __libc_free(void *block);

static _Atomic pid_t holder; /* the process whose thread has the lock */

static void lock(void)
{
    for (pid_t found = 0; !atomic_compare_exchange_strong(&holder, &found, getpid()); found = 0) {
        if (found != getpid()) {
            fputs("unsafe_malloc: the parent forked while a thread was in the allocator\n", stderr);
            _exit(97);
        }
        usleep(POLL_US);
    }
    if (gettid() != getpid()) {
        usleep(LINGER_US);
    }
}

static void *unlock(void *result)
{
    holder = 0;
    return result;
}

void *malloc(size_t size)
{
    lock();
    return unlock(__libc_malloc(size));
}

void *calloc(size_t count, size_t size)
{
    lock();
    return unlock(__libc_calloc(count, size));
}

void *realloc(void *old, size_t size)
{
    lock();
    return unlock(__libc_realloc(old, size));
}

void free(void *block)
{
    lock();
    __libc_free(block);
    unlock(NULL);
}

static void wait_for_a_thread_inside(void)
{
    for (int i = 0; i < POLLS && !holder; i++) {
        usleep(POLL_US);
    }
}

static void allocate_in_child(void)
{
    lock();
    unlock(NULL);
}

/* Preloaded last, it starts first, so its handler is the last to run before the fork. */
__attribute__((constructor)) static void start(void)
{
    pthread_atfork(wait_for_a_thread_inside, NULL, allocate_in_child);
}
