/* Preloaded, it makes a fork happen while another thread is inside a large realloc, and fails the
 * child if that uses the block which was being given up. It waits for a file named "armed". */
#include <malloc.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { LARGE = 16 << 10, POISON = 0xdb, POLLS = 5000 };

static unsigned char *_Atomic given_up;
static _Atomic int has_forked;

static void fail(const char *why)
{
    fprintf(stderr, "slow_realloc: %s\n", why);
    _exit(97);
}

void *realloc(void *old, size_t size)
{
    if (old && old == given_up) {
        fail("a block that was given up is used again");
    }
    size_t old_size = malloc_usable_size(old);
    void *moved = malloc(size);
    if (!moved || !old) {
        return moved;
    }
    memcpy(moved, old, old_size < size ? old_size : size);
    if (size < LARGE || given_up || gettid() == getpid() || access("armed", F_OK) != 0) {
        free(old);
        return moved;
    }
    given_up = memset(old, POISON, old_size);
    for (int i = 0; i < POLLS && !has_forked; i++) {
        usleep(1000);
    }
    return moved;
}

static void wait_for_realloc(void)
{
    for (int i = 0; !given_up; i++) {
        if (i == POLLS) {
            fail("no thread came to a large realloc");
        }
        usleep(1000);
    }
}

static void note_fork(void)
{
    has_forked = 1;
}

__attribute__((constructor)) static void start(void)
{
    pthread_atfork(wait_for_realloc, note_fork, note_fork);
}
