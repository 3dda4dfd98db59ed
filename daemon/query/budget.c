#include "daemon/query/budget.h"

#include <setjmp.h>
#include <stdint.h>
#include <stdlib.h>

#include "proto/base/memory.h"
#include "proto/base/system.h"

enum { FIRST_CAPACITY = 256, ALLOCATIONS_PER_LOOK = 64 };
static const uint64_t ASK_PAUSE_NS = 5 * NS_PER_MS;

typedef struct {
    void *address; /* NULL in a free slot */
    size_t size;
} block_t;

typedef struct {
    const budget_t *budget;
    block_t *blocks; /* by linear probing: uthash would allocate for each */
    size_t capacity; /* a power of two */
    size_t count;
    size_t bytes;
    bool is_notable;
    bool is_stopped;
    unsigned allocations;
    uint64_t ask_at_ns;
    budget_outcome_t outcome;
    jmp_buf way_out;
} account_t;

static _Thread_local account_t *current;

static _Noreturn void stop(account_t *account, budget_outcome_t outcome)
{
    account->is_stopped = true;
    account->outcome = outcome;
    longjmp(account->way_out, 1);
}

static size_t home_of(const account_t *account, const void *address)
{
    return (size_t)((uintptr_t)address * UINT64_C(0x9e3779b97f4a7c15) >> 32) &
           (account->capacity - 1);
}

/* Its slot, or the free one where it would go. */
static block_t *find(const account_t *account, const void *address)
{
    size_t at = home_of(account, address);
    while (account->blocks[at].address && account->blocks[at].address != address) {
        at = (at + 1) & (account->capacity - 1);
    }
    return &account->blocks[at];
}

static void make_room(account_t *account)
{
    block_t *old = account->blocks;
    size_t old_capacity = account->capacity;
    size_t capacity = old ? 2 * old_capacity : FIRST_CAPACITY;
    block_t *blocks = calloc(capacity, sizeof *blocks);
    if (!blocks) {
        stop(account, BUDGET_NO_MEMORY);
    }
    account->blocks = blocks;
    account->capacity = capacity;
    account->bytes += (capacity - old_capacity) * sizeof *blocks;
    for (size_t i = 0; old && i < old_capacity; i++) {
        if (old[i].address) {
            *find(account, old[i].address) = old[i];
        }
    }
    free(old);
}

/* Later blocks move up, so that no search ends early at the hole. */
static void forget(account_t *account, block_t *block)
{
    size_t mask = account->capacity - 1;
    size_t hole = (size_t)(block - account->blocks);
    account->bytes -= block->size;
    account->count--;
    for (size_t at = (hole + 1) & mask; account->blocks[at].address; at = (at + 1) & mask) {
        if (((at - home_of(account, account->blocks[at].address)) & mask) >= ((at - hole) & mask)) {
            account->blocks[hole] = account->blocks[at];
            hole = at;
        }
    }
    account->blocks[hole] = (block_t){0};
}

static void check(account_t *account, size_t bytes)
{
    const budget_t *budget = account->budget;
    if (bytes > budget->most_bytes) {
        stop(account, BUDGET_EXCEEDED);
    }
    bool is_news = !account->is_notable && bytes > budget->notable_bytes;
    account->is_notable |= is_news;
    if (budget->may_go_on && (is_news || (account->allocations++ % ALLOCATIONS_PER_LOOK == 0 &&
                                          monotonic_ns() >= account->ask_at_ns))) {
        account->ask_at_ns = monotonic_ns() + ASK_PAUSE_NS;
        if (!budget->may_go_on(budget->context, bytes)) {
            stop(account, BUDGET_INTERRUPTED);
        }
    }
}

static void *resize(void *address, size_t size)
{
    account_t *account = current;
    if (!account || account->is_stopped) {
        return realloc(address, size);
    }
    if (2 * account->count >= account->capacity) {
        make_room(account);
    }
    block_t *old = address ? find(account, address) : NULL;
    if (old && !old->address) {
        return realloc(address, size); /* it is older than the work, and stays its owner's */
    }
    check(account, account->bytes - (old ? old->size : 0) + size);
    void *moved = realloc(address, size);
    if (!moved) {
        stop(account, BUDGET_NO_MEMORY);
    }
    if (old) {
        forget(account, old);
    }
    *find(account, moved) = (block_t){moved, size};
    account->count++;
    account->bytes += size;
    return moved;
}

static void release(void *address)
{
    block_t *block = address && current && current->blocks ? find(current, address) : NULL;
    if (block && block->address) {
        forget(current, block);
    }
    free(address);
}

static void exhausted(void)
{
    if (current && !current->is_stopped) {
        stop(current, BUDGET_NO_MEMORY);
    }
}

__attribute__((constructor)) static void keep_account(void)
{
    memory_source = (memory_source_t){resize, release, exhausted};
}

/* The account is the caller's, because a longjmp leaves this function's own variables undefined. */
static __attribute__((noinline)) void attempt(account_t *account, void (*work)(void *),
                                              void *argument)
{
    if (setjmp(account->way_out) == 0) {
        work(argument);
    }
}

budget_outcome_t budget_run(const budget_t *budget, void (*work)(void *argument),
                            void (*clean_up)(void *argument), void *argument)
{
    account_t account = {.budget = budget, .outcome = BUDGET_KEPT};
    current = &account;
    attempt(&account, work, argument);
    if (account.is_stopped) {
        clean_up(argument);
        for (size_t i = 0; i < account.capacity; i++) {
            free(account.blocks[i].address);
        }
    }
    current = NULL;
    free(account.blocks);
    return account.outcome;
}
