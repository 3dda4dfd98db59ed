#include "daemon/store/removal.h"

#include "daemon/store/keys.h"
#include "daemon/store/texts.h"
#include "daemon/store/trimming.h"
#include "proto/base/system.h"
#include "proto/frame.h"

enum { RECORDS_PER_STEP = 4096, STREAM_KEPT_SIZE = 64 << 10 };

void removal_begin(transaction_t *transaction, uint64_t number, const Track__StoredSession *session)
{
    texts_release(transaction, session->owner, number);
    store_delete(transaction, session_key(number));
    store_put_bytes(transaction, (fact_key_t){WHOLE_STORE, FACT_REMOVAL, 0, number},
                    (ProtobufCBinaryData){0});
    Track__StoredSessionName tombstone = TRACK__STORED_SESSION_NAME__INIT;
    SET_FIELD(&tombstone, deleted_unix_ns, unix_ns());
    store_put(transaction, session_name_key(session->owner, session->id), &tombstone.base);
}

/* Returns whether there may be more. */
static bool sweep_some(transaction_t *transaction)
{
    size_t removed = 0;
    for (scan_t begun = scan_kind(WHOLE_STORE, FACT_REMOVAL); store_next(transaction, &begun);) {
        for (scan_t scan = scan_session(begun.key.number); store_next(transaction, &scan);) {
            if (++removed > RECORDS_PER_STEP) {
                return true;
            }
            store_delete(transaction, scan.key);
        }
        store_delete(transaction, begun.key);
    }
    return false;
}

bool removal_sweep(store_t *store, failure_t *failure)
{
    for (bool more = true; more;) {
        transaction_t *transaction = store_begin(store, true);
        more = sweep_some(transaction);
        if (!store_finish(transaction, failure)) {
            return false;
        }
    }
    return true;
}

static void remove_timeline(transaction_t *transaction, uint64_t session, uint32_t process)
{
    for (fact_kind_t kind = 0; kind < FACT_KINDS; kind++) {
        scan_t scan = scan_process(session, kind, process);
        while (record_kind(kind)->is_timeline && store_next(transaction, &scan)) {
            store_delete(transaction, scan.key);
        }
    }
}

/* Of the next process that has one. Returns whether there was such a process. */
static bool remove_next_timeline(transaction_t *transaction, scan_t *processes, arena_t *arena)
{
    uint64_t number = processes->key.session;
    Track__StoredSession *session = store_read(transaction, session_key(number), arena);
    Track__StoredProgress *progress;
    do {
        progress = session ? store_read_next(transaction, processes, arena) : NULL;
    } while (progress && progress->timeline_launches == 0);
    uint64_t used_before = store_used_bytes(transaction);
    if (progress) {
        remove_timeline(transaction, number, progress->number);
        SET_FIELD(progress, timeline_missed,
                  progress->timeline_missed + progress->timeline_launches);
        progress->timeline_launches = progress->timeline_tail_bytes = 0;
        store_put(transaction, processes->key, &progress->base);
    } else if (session) {
        session->timeline_bytes = 0;
        stream_trim(transaction, number, session, STREAM_LABEL_CHANGES, STREAM_KEPT_SIZE);
        stream_trim(transaction, number, session, STREAM_LAUNCHER_CALLS, STREAM_KEPT_SIZE);
        store_count(transaction, COUNTER_EVICTED_TIMELINES);
    }
    if (session) {
        session->stored_bytes += (int64_t)(store_used_bytes(transaction) - used_before);
        store_put(transaction, session_key(number), &session->base);
    }
    return progress != NULL;
}

bool has_timeline(const Track__StoredSession *session)
{
    return session->timeline_bytes > 0 || session->label_change_bytes > STREAM_KEPT_SIZE ||
           session->launcher_call_bytes > STREAM_KEPT_SIZE;
}

bool removal_of_timeline(store_t *store, uint64_t number, failure_t *failure)
{
    scan_t processes = scan_kind(number, FACT_PROGRESS);
    bool done = true;
    for (bool more = true; more && done;) {
        arena_t arena;
        arena_init(&arena);
        transaction_t *transaction = store_begin(store, true);
        more = remove_next_timeline(transaction, &processes, &arena);
        done = store_finish(transaction, failure);
        arena_free(&arena);
    }
    return done;
}

void removal_forget_names(transaction_t *transaction, uint64_t before_unix_ns)
{
    arena_t arena;
    arena_init(&arena);
    scan_t scan = scan_kind(WHOLE_STORE, FACT_SESSION_NAME);
    for (const Track__StoredSessionName *name; (name = store_read_next(transaction, &scan, &arena));
         arena_clear(&arena)) {
        if (!name->has_session && name->deleted_unix_ns < before_unix_ns) {
            store_delete(transaction, scan.key);
        }
    }
    arena_free(&arena);
}
