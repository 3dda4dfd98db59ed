#include "daemon/retention/retention.h"

#include <stdlib.h>

#include "daemon/config/log.h"
#include "daemon/model/session.h"
#include "daemon/retention/clock_jumps.h"
#include "daemon/store/removal.h"
#include "daemon/store/shares.h"
#include "proto/base/system.h"

/* Percent of the limit. The rest is for the pages that transactions have freed and cannot use yet.
 */
enum { EVICT_DOWN_TO = 65, EVICT_ABOVE = 70, REFUSE_HEAVY_ABOVE = 80, REFUSE_ALL_ABOVE = 90 };

static const uint64_t NAMES_KEPT_NS = UINT64_C(90) * 86400 * NS_PER_S;

typedef struct {
    uid_t uid;
    int64_t bytes;
} usage_t;

typedef struct {
    store_t *store;
    reader_t reader; /* has a transaction only while it reads */
    failure_t *failure;
    session_t *sessions; /* the oldest first; `stored` is NULL once one is gone */
    size_t count;
    buffer_t usages;
    uint64_t used;
    uint64_t share;  /* of one session */
    uint64_t excess; /* what sessions take beyond that */
    size_t sessions_evicted;
} sweep_t;

static bool finish(sweep_t *sweep)
{
    sweep->used = store_used_bytes(sweep->reader.transaction);
    return store_finish(sweep->reader.transaction, sweep->failure);
}

static bool measure(sweep_t *sweep)
{
    sweep->reader.transaction = store_begin(sweep->store, false);
    return finish(sweep);
}

static usage_t *usage_of(sweep_t *sweep, uid_t uid)
{
    FOR_EACH(usage_t, usage, &sweep->usages) {
        if (usage->uid == uid) {
            return usage;
        }
    }
    usage_t *usage = buffer_extend(&sweep->usages, sizeof *usage);
    require_memory(usage);
    *usage = (usage_t){.uid = uid};
    return usage;
}

/* Sessions are evicted only from users who store at least as much as the average user, so one
 * user's flood spares the others. */
static bool is_heavy(sweep_t *sweep, uid_t uid)
{
    int64_t own = usage_of(sweep, uid)->bytes;
    int64_t total = 0;
    int64_t users = 0;
    FOR_EACH(usage_t, usage, &sweep->usages) {
        total += usage->bytes > 0 ? usage->bytes : 0;
        users += usage->bytes > 0;
    }
    return own * users >= total;
}

static int oldest_first(const void *left, const void *right)
{
    int64_t a = (int64_t)((const session_t *)left)->stored->written_unix_ns;
    int64_t b = (int64_t)((const session_t *)right)->stored->written_unix_ns;
    return (a > b) - (a < b);
}

/* Whoever pins a session wants it, whatever that pushes out. */
static uint64_t excess_of(const sweep_t *sweep, const Track__StoredSession *session)
{
    return !session->pinned && session->stored_bytes > (int64_t)sweep->share
               ? (uint64_t)session->stored_bytes - sweep->share
               : 0;
}

static bool list_sessions(sweep_t *sweep)
{
    sweep->reader.transaction = store_begin(sweep->store, false);
    sweep->sessions = sessions_list(&sweep->reader, (number_t){0}, (number_t){0}, &sweep->count);
    qsort(sweep->sessions, sweep->count, sizeof(session_t), oldest_first);
    for (size_t i = 0; i < sweep->count; i++) {
        usage_of(sweep, sweep->sessions[i].stored->owner)->bytes +=
            sweep->sessions[i].stored->stored_bytes;
        sweep->excess += excess_of(sweep, sweep->sessions[i].stored);
    }
    return finish(sweep);
}

/* Leaves one that is running. */
static bool evict_session(sweep_t *sweep, session_t *session)
{
    reader_t *reader = &sweep->reader;
    reader->transaction = store_begin(sweep->store, true);
    session_load_processes(reader, session);
    const Track__StoredSession *now =
        store_read(reader->transaction, session_key(session->number), reader->arena);
    if (now && session->state != SESSION_RUNNING) {
        removal_begin(reader->transaction, session->number, now);
        store_count(reader->transaction, COUNTER_EVICTED_SESSIONS);
        usage_of(sweep, now->owner)->bytes -= now->stored_bytes;
        sweep->excess -= excess_of(sweep, session->stored);
        session->stored = NULL;
        sweep->sessions_evicted++;
    }
    return finish(sweep) && removal_sweep(sweep->store, sweep->failure) && measure(sweep);
}

static bool evict_timeline(sweep_t *sweep, session_t *session)
{
    if (!has_timeline(session->stored)) {
        return true;
    }
    uint64_t used_before = sweep->used;
    bool evicted =
        removal_of_timeline(sweep->store, session->number, sweep->failure) && measure(sweep);
    usage_of(sweep, session->stored->owner)->bytes += (int64_t)(sweep->used - used_before);
    Track__StoredSession *smaller =
        arena_copy(sweep->reader.arena, session->stored, sizeof *smaller);
    smaller->stored_bytes += (int64_t)(sweep->used - used_before);
    sweep->excess -= excess_of(sweep, session->stored) - excess_of(sweep, smaller);
    session->stored = smaller;
    return evicted;
}

static bool note_time(sweep_t *sweep, uint64_t now, uint64_t max_age_s)
{
    sweep->reader.transaction = store_begin(sweep->store, true);
    int64_t jump_ns = clock_jumps_absorb(sweep->reader.transaction, now, max_age_s);
    if (jump_ns != 0 && max_age_s > 0) {
        log_line(LOG_NOTICE,
                 "the clock has jumped, or the daemon was away for long: %+.1f days do not count "
                 "towards max-age",
                 (double)jump_ns / 86400e9);
    }
    return finish(sweep);
}

static bool evict_by_age(sweep_t *sweep, uint64_t now, uint64_t max_age_s)
{
    bool going = true;
    for (session_t *session = sweep->sessions;
         going && max_age_s > 0 && session < sweep->sessions + sweep->count; session++) {
        if (!session->stored->pinned &&
            (int64_t)(now - session->stored->written_unix_ns) > (int64_t)(max_age_s * NS_PER_S)) {
            going = evict_session(sweep, session);
        }
    }
    sweep->reader.transaction = store_begin(sweep->store, true);
    removal_forget_names(sweep->reader.transaction, now > NAMES_KEPT_NS ? now - NAMES_KEPT_NS : 0);
    return finish(sweep) && going;
}

/* What a session takes beyond its share pushes nothing out. */
static bool evict_by_size(sweep_t *sweep, uint64_t target, bool (*evict)(sweep_t *, session_t *))
{
    bool going = true;
    for (session_t *session = sweep->sessions;
         going && sweep->used - (sweep->excess < sweep->used ? sweep->excess : 0) > target &&
         session < sweep->sessions + sweep->count;
         session++) {
        if (session->stored && !session->stored->pinned &&
            is_heavy(sweep, session->stored->owner)) {
            going = evict(sweep, session);
        }
    }
    return going;
}

/* Rather than refuse new records. */
static bool evict_oversized(sweep_t *sweep, uint64_t target)
{
    bool going = true;
    for (session_t *session = sweep->sessions;
         going && sweep->used > target && session < sweep->sessions + sweep->count; session++) {
        if (session->stored && excess_of(sweep, session->stored) > 0) {
            going = evict_session(sweep, session);
        }
    }
    return going;
}

static void decide_admission(sweep_t *sweep, uint64_t percent, admission_t *admission)
{
    const health_t *health = &sweep->reader.state->health;
    admission->is_full = sweep->used > REFUSE_ALL_ABOVE * percent;
    for (size_t i = 0;
         sweep->used > REFUSE_HEAVY_ABOVE * percent && i < BUFFER_COUNT(&sweep->usages, usage_t);
         i++) {
        uid_t uid = BUFFER_ITEMS(&sweep->usages, usage_t)[i].uid;
        if (is_heavy(sweep, uid)) {
            buffer_append(&admission->heavy_users, &uid, sizeof uid);
        }
    }
    failure_set(&admission->reason, false,
                "the store %s is at its limit of %llu MiB, with sessions that are pinned or "
                "running; unpin some, or raise max-size",
                health->directory, (unsigned long long)(health->settings->max_size >> 20));
}

bool retention_apply(store_t *store, const daemon_state_t *state, uint64_t incoming, bool by_age,
                     admission_t *admission, failure_t *failure)
{
    const settings_t *settings = state->health.settings;
    uint64_t percent = settings->max_size / 100;
    uint64_t room = incoming < 20 * percent ? incoming : 20 * percent;
    arena_t arena;
    arena_init(&arena);
    sweep_t sweep = {.store = store,
                     .reader = {.arena = &arena, .state = state},
                     .failure = failure,
                     .share = session_share(settings->max_size)};
    uint64_t now = unix_ns();
    bool done = removal_sweep(store, failure) && measure(&sweep);
    bool is_tight = sweep.used + room > EVICT_ABOVE * percent;
    uint64_t target = is_tight ? EVICT_DOWN_TO * percent - room : UINT64_MAX;
    if (done && (is_tight || by_age)) {
        done = (!by_age || note_time(&sweep, now, settings->max_age_s)) && list_sessions(&sweep) &&
               (!by_age || evict_by_age(&sweep, now, settings->max_age_s)) &&
               evict_by_size(&sweep, target, evict_timeline) &&
               evict_by_size(&sweep, target, evict_session) &&
               evict_oversized(&sweep, REFUSE_HEAVY_ABOVE * percent);
        decide_admission(&sweep, percent, admission);
    }
    if (sweep.sessions_evicted > 0) {
        log_line(LOG_INFO, "sessions evicted to stay within max-size and max-age: %zu",
                 sweep.sessions_evicted);
    }
    buffer_free(&sweep.usages);
    arena_free(&arena);
    return done;
}

bool admission_allows(const admission_t *admission, uid_t user)
{
    FOR_EACH(uid_t, heavy, &admission->heavy_users) {
        if (*heavy == user) {
            return false;
        }
    }
    return !admission->is_full;
}
