#include "daemon/retention/clock_jumps.h"

#include "daemon/store/keys.h"
#include "proto/base/system.h"
#include "proto/frame.h"

static const fact_key_t LAST_SEEN_KEY = {WHOLE_STORE, FACT_LAST_SEEN, 0, 0};

/* Longer than between two calls of a running daemon. */
static const int64_t HOUR_NS = 3600 * (int64_t)NS_PER_S;

static uint64_t read_last_seen(transaction_t *transaction, uint64_t now_unix_ns, arena_t *arena)
{
    const Track__StoredClock *stored = store_read(transaction, LAST_SEEN_KEY, arena);
    uint64_t latest = stored ? stored->unix_ns : 0;
    scan_t scan = scan_kind(WHOLE_STORE, FACT_SESSION);
    for (const Track__StoredSession *session;
         !stored && (session = store_read_next(transaction, &scan, arena));) {
        latest = session->written_unix_ns > latest ? session->written_unix_ns : latest;
    }
    return latest ? latest : now_unix_ns;
}

/* A long gap is a wrong clock or a long pause, and nothing here tells which. It counts as a tenth
 * of max-age, so the worst that either does is to shift an expiry. */
static int64_t jump_in(int64_t gap_ns, uint64_t max_age_s)
{
    int64_t max_age_ns = (int64_t)(max_age_s * NS_PER_S);
    if (gap_ns > 24 * HOUR_NS && gap_ns > max_age_ns / 4) {
        return gap_ns - max_age_ns / 10;
    }
    return gap_ns < -HOUR_NS ? gap_ns : 0;
}

static void move_sessions(transaction_t *transaction, int64_t last_seen, int64_t now,
                          int64_t jump_ns, arena_t *arena)
{
    scan_t scan = scan_kind(WHOLE_STORE, FACT_SESSION);
    for (Track__StoredSession *session; (session = store_read_next(transaction, &scan, arena));
         arena_clear(arena)) {
        int64_t written = (int64_t)session->written_unix_ns;
        bool is_by_new_clock = written > now - HOUR_NS && written <= now;
        if (!is_by_new_clock) {
            written = (written < last_seen ? written : last_seen) + jump_ns;
            /* It wraps if the clock is near 1970, and comes back when the clock does. */
            session->written_unix_ns = (uint64_t)written;
            store_put(transaction, scan.key, &session->base);
        }
    }
}

int64_t clock_jumps_absorb(transaction_t *transaction, uint64_t now_unix_ns, uint64_t max_age_s)
{
    arena_t arena;
    arena_init(&arena);
    uint64_t last_seen = read_last_seen(transaction, now_unix_ns, &arena);
    int64_t jump_ns = jump_in((int64_t)(now_unix_ns - last_seen), max_age_s);
    if (jump_ns != 0) {
        move_sessions(transaction, (int64_t)last_seen, (int64_t)now_unix_ns, jump_ns, &arena);
    }
    Track__StoredClock seen = TRACK__STORED_CLOCK__INIT;
    seen.unix_ns = now_unix_ns;
    store_put(transaction, LAST_SEEN_KEY, &seen.base);
    arena_free(&arena);
    return jump_ns;
}
