/* Why the daemon takes no batches, if it takes none. */
#ifndef TRACK_DAEMON_MODEL_TROUBLE_H
#define TRACK_DAEMON_MODEL_TROUBLE_H

#include "daemon/config/health.h"
#include "daemon/store/store.h"

/* The health says how the latest commit went. The store may have been found damaged since, or have
 * been repaired. Call it after store_begin, which notices a repair. */
static inline bool daemon_has_trouble(store_t *store, const health_t *health, failure_t *why)
{
    *why = health->last_failure;
    return store_condition(store, why) != STORE_READY ||
           (health->degraded && !store_was_not_ready(store, why));
}

#endif
