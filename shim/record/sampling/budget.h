/* An allowance of time that grows with the wall time, up to its capacity. Any thread may use it. */
#ifndef TRACK_SHIM_RECORD_SAMPLING_BUDGET_H
#define TRACK_SHIM_RECORD_SAMPLING_BUDGET_H

#include "shim/host/compiler.h"

typedef struct {
    int64_t capacity_ns;
    uint64_t wall_ns_per_ns;
    _Atomic uint64_t full_at_ns; /* when it will be full again: all of its state */
} budget_t;

/* Negative when it is overdrawn. */
static inline int64_t budget_balance_ns(const budget_t *budget, uint64_t now)
{
    uint64_t full_at = LOAD_RELAXED(&budget->full_at_ns);
    uint64_t spent = full_at > now ? (full_at - now) / budget->wall_ns_per_ns : 0;
    return budget->capacity_ns - (int64_t)spent;
}

static inline void budget_spend(budget_t *budget, uint64_t cost_ns, uint64_t now)
{
    uint64_t full_at = LOAD_RELAXED(&budget->full_at_ns);
    while (!atomic_compare_exchange_weak(&budget->full_at_ns, &full_at,
                                         (full_at > now ? full_at : now) +
                                             cost_ns * budget->wall_ns_per_ns)) {
    }
}

#endif
