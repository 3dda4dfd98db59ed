#include "daemon/store/file/faults.h"

#include <setjmp.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdint.h>
#include <sys/mman.h>
#include <unistd.h>

enum { MAPS_MAX = 8 };

typedef struct {
    atomic_uintptr_t start; /* 0 if the slot is free */
    atomic_size_t size;
    atomic_bool faulted;
} watched_t;

static watched_t maps[MAPS_MAX];
static _Thread_local sigjmp_buf *volatile way_out;
static struct sigaction before_bus;
static struct sigaction before_segv;
static atomic_size_t page_size;

void faults_escape(void)
{
    if (way_out) {
        siglongjmp(*way_out, 1);
    }
}

static bool cover_with_zeros(char *address)
{
    for (watched_t *map = maps; map < maps + MAPS_MAX; map++) {
        if (map->start && (uintptr_t)address - map->start < map->size) {
            map->faulted = true;
            return mmap(address - (uintptr_t)address % page_size, page_size, PROT_READ,
                        MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0) != MAP_FAILED;
        }
    }
    return false;
}

static void on_fault(int number, siginfo_t *info, void *context)
{
    (void)context;
    bool was_sent = info->si_code <= 0;
    if (!was_sent) {
        faults_escape();
    }
    if (was_sent || number != SIGBUS || !cover_with_zeros(info->si_addr)) {
        /* It is not the store's doing. A real fault comes again by itself. */
        sigaction(number, number == SIGBUS ? &before_bus : &before_segv, NULL);
        if (was_sent) {
            raise(number);
        }
    }
}

/* Unless it is there already: a test runner may have put its own in between. */
static void install(int number, struct sigaction *before)
{
    /* Not blocked in the handler, so that a guard need not save the mask with a system call. */
    struct sigaction action = {.sa_sigaction = on_fault,
                               .sa_flags = SA_SIGINFO | SA_NODEFER | SA_ONSTACK};
    struct sigaction replaced;
    if (sigaction(number, &action, &replaced) == 0 && replaced.sa_sigaction != on_fault) {
        *before = replaced;
    }
}

static watched_t *find(const void *start)
{
    for (watched_t *map = maps; start && map < maps + MAPS_MAX; map++) {
        if (map->start == (uintptr_t)start) {
            return map;
        }
    }
    return NULL;
}

void faults_watch(const void *map, size_t size)
{
    page_size = (size_t)sysconf(_SC_PAGESIZE);
    install(SIGBUS, &before_bus);
    install(SIGSEGV, &before_segv);
    for (watched_t *slot = maps; slot < maps + MAPS_MAX; slot++) {
        if (atomic_compare_exchange_strong(&slot->start, &(uintptr_t){0}, (uintptr_t)map)) {
            slot->size = size;
            return;
        }
    }
}

void faults_forget(const void *map)
{
    watched_t *slot = find(map);
    if (slot) {
        slot->size = 0;
        slot->faulted = false;
        slot->start = 0;
    }
}

bool faults_happened(const void *map)
{
    const watched_t *slot = find(map);
    return slot && slot->faulted;
}

bool faults_guard(void (*step)(void *argument), void *argument)
{
    sigjmp_buf here;
    if (sigsetjmp(here, 0) != 0) {
        way_out = NULL;
        return false;
    }
    way_out = &here;
    step(argument);
    way_out = NULL;
    return true;
}
