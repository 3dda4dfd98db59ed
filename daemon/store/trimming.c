#include "daemon/store/trimming.h"

#include "daemon/store/compressed.h"
#include "daemon/store/counts/label_entries.h"
#include "proto/frame.h"

/* A small record's key and its part of a page take more room than its value. */
enum { RECORD_OVERHEAD = 64 };

/* A process's oldest record of the stream. */
typedef struct {
    fact_key_t progress_key;
    uint32_t process;
    uint64_t start_unix_less_monotonic_ns;
    fact_key_t key; /* its session is 0 once there is none */
    size_t size;
    uint64_t order;
    uint64_t items; /* launches or calls */
    uint64_t items_dropped;
    label_entries_t labels; /* read when the first change goes */
} head_t;

static uint64_t *size_of_stream(Track__StoredSession *session, stream_t stream)
{
    return stream == STREAM_LAUNCHES        ? &session->timeline_bytes
           : stream == STREAM_LABEL_CHANGES ? &session->label_change_bytes
                                            : &session->launcher_call_bytes;
}

uint64_t stream_bytes(const Track__StoredSession *session, stream_t stream)
{
    return *size_of_stream((Track__StoredSession *)session, stream);
}

/* What release 0.1 stored was not counted, so a size stops at 0. */
static uint64_t changed(uint64_t bytes, size_t size, int sign)
{
    return sign > 0 ? bytes + size : bytes - (size < bytes ? size : bytes);
}

void session_count_record(Track__StoredSession *session, fact_kind_t kind, size_t size, int sign)
{
    size_t whole = size + RECORD_OVERHEAD;
    if (kind == FACT_TIMELINE_CHUNK || kind == FACT_TIMELINE_PIECE) {
        SET_FIELD(session, timeline_bytes, changed(session->timeline_bytes, whole, sign));
    } else if (kind == FACT_LABEL_CHANGES) {
        SET_FIELD(session, label_change_bytes, changed(session->label_change_bytes, whole, sign));
    } else if (kind == FACT_LAUNCHER_CALLS) {
        SET_FIELD(session, launcher_call_bytes, changed(session->launcher_call_bytes, whole, sign));
    } else if (kind == FACT_WINDOW) {
        SET_FIELD(session, window_bytes, changed(session->window_bytes, size, sign));
    }
}

static bool find_oldest(transaction_t *transaction, uint64_t session, uint32_t process,
                        stream_t stream, scan_t *scan)
{
    fact_kind_t kind = stream == STREAM_LAUNCHES        ? FACT_TIMELINE_CHUNK
                       : stream == STREAM_LABEL_CHANGES ? FACT_LABEL_CHANGES
                                                        : FACT_LAUNCHER_CALLS;
    *scan = scan_process(session, kind, process);
    if (store_next(transaction, scan)) {
        return true;
    }
    *scan = scan_process(session, FACT_TIMELINE_PIECE, process);
    return stream == STREAM_LAUNCHES && store_next(transaction, scan);
}

/* Launcher calls have no time, so they go by their batch's number. */
static void read_head(head_t *head, transaction_t *transaction, uint64_t session, stream_t stream,
                      arena_t *scratch)
{
    scan_t scan;
    head->key = (fact_key_t){0};
    if (!find_oldest(transaction, session, head->process, stream, &scan)) {
        return;
    }
    head->key = scan.key;
    head->size = scan.value.len;
    head->order = head->items = 0;
    const void *message = record_unpack(scan.key.kind, scan.value, scratch);
    if (message && stream == STREAM_LAUNCHES) {
        const Track__StoredTimeline *timeline = message;
        for (size_t i = 0; i < timeline->n_runs; i++) {
            head->order = timeline->runs[i]->start_ns + head->start_unix_less_monotonic_ns;
            head->items += timeline->runs[i]->n_rows;
        }
    } else if (message && stream == STREAM_LABEL_CHANGES) {
        const Track__LabelChanges *changes = message;
        head->order = changes->n_at_ns ? changes->at_ns[0] + head->start_unix_less_monotonic_ns : 0;
    } else if (message) {
        head->order = scan.key.number;
        head->items = ((const Track__StoredLauncherCalls *)message)->n_calls;
    }
    arena_clear(scratch);
}

static buffer_t read_heads(transaction_t *transaction, uint64_t session, stream_t stream,
                           arena_t *scratch)
{
    buffer_t heads = {0};
    scan_t scan = scan_kind(session, FACT_PROGRESS);
    for (const Track__StoredProgress *progress;
         (progress = store_read_next(transaction, &scan, scratch));) {
        head_t head = {.progress_key = scan.key, .process = progress->number};
        const Track__Process *process =
            store_read(transaction, (fact_key_t){session, FACT_PROCESS, head.process, 0}, scratch);
        head.start_unix_less_monotonic_ns =
            process ? process->clock->unix_ns - process->clock->monotonic_ns : 0;
        arena_clear(scratch);
        read_head(&head, transaction, session, stream, scratch);
        if (head.key.session) {
            buffer_append(&heads, &head, sizeof head);
        }
    }
    require_memory(!heads.failed);
    return heads;
}

static head_t *oldest_of(const buffer_t *heads)
{
    head_t *oldest = NULL;
    FOR_EACH(head_t, head, heads) {
        oldest = head->key.session && (!oldest || head->order < oldest->order) ? head : oldest;
    }
    return oldest;
}

/* How often a label was entered is a count, and outlives the changes. */
static void keep_entries(head_t *head, transaction_t *transaction, arena_t *arena, arena_t *scratch)
{
    if (head->labels.count == 0) {
        head->labels = label_entries_of_past(transaction, head->key.session, head->process, arena);
    }
    const Track__LabelChanges *changes = store_read(transaction, head->key, scratch);
    if (changes) {
        label_entries_add(&head->labels, changes);
    }
}

static void record_loss(const head_t *head, transaction_t *transaction, stream_t stream,
                        arena_t *arena)
{
    if (head->labels.count > 0) {
        label_entries_put_as_past(transaction, head->progress_key.session, head->process,
                                  &head->labels);
    }
    Track__StoredProgress *progress =
        head->items_dropped ? store_read(transaction, head->progress_key, arena) : NULL;
    if (!progress) {
        return;
    }
    if (stream == STREAM_LAUNCHES) {
        SET_FIELD(progress, timeline_launches,
                  changed(progress->timeline_launches, head->items_dropped, -1));
        SET_FIELD(progress, timeline_missed, progress->timeline_missed + head->items_dropped);
    } else {
        SET_FIELD(progress, launcher_calls_dropped,
                  progress->launcher_calls_dropped + head->items_dropped);
    }
    store_put(transaction, head->progress_key, &progress->base);
}

void stream_trim(transaction_t *transaction, uint64_t number, Track__StoredSession *session,
                 stream_t stream, uint64_t target)
{
    arena_t arena;
    arena_t scratch;
    arena_init(&arena);
    arena_init(&scratch);
    buffer_t heads = read_heads(transaction, number, stream, &scratch);
    for (head_t *head; stream_bytes(session, stream) > target && (head = oldest_of(&heads));) {
        if (stream == STREAM_LABEL_CHANGES) {
            keep_entries(head, transaction, &arena, &scratch);
        }
        head->items_dropped += head->items;
        session_count_record(session, head->key.kind, head->size, -1);
        store_delete(transaction, head->key);
        read_head(head, transaction, number, stream, &scratch);
    }
    FOR_EACH(head_t, head, &heads) {
        record_loss(head, transaction, stream, &arena);
    }
    if (!oldest_of(&heads)) {
        *size_of_stream(session, stream) = 0;
    }
    buffer_free(&heads);
    arena_free(&scratch);
    arena_free(&arena);
}
