/* The store: protobuf messages under fixed-size keys, in LMDB. docs/formats.md has the layout. */
#ifndef TRACK_DAEMON_STORE_STORE_H
#define TRACK_DAEMON_STORE_STORE_H

#include "daemon/store/record_kinds.h"
#include "proto/base/arena.h"
#include "proto/base/failure.h"
#include "stored.pb-c.h"

enum { STORE_FORMAT = 2 };

/* The session number under which the store keeps its own records. Real ones start at 1. */
enum { WHOLE_STORE = 0 };

/* How many batches of a process the store has taken. */
uint64_t progress_batches(const Track__StoredProgress *progress);

typedef struct {
    uint64_t session;
    fact_kind_t kind;
    uint32_t process;
    uint64_t number;
} fact_key_t;

typedef struct store store_t;

/* It remembers its first error. Later calls then do nothing and find nothing, so the caller checks
 * once, at store_finish. It belongs to the thread that began it. */
typedef struct transaction transaction_t;

typedef struct {
    size_t map_size; /* the address space that it may take; 0 for plenty */
    void (*log)(int priority, const char *format, ...); /* may be NULL */
} store_options_t;

/* Opens, creates or migrates the store in `directory`. One of a newer format is refused untouched.
 * A damaged one opens, as STORE_DAMAGED. Work that takes over 2 s goes on in the background. */
store_t *store_open(const char *directory, failure_t *failure);
store_t *store_open_with(const char *directory, const store_options_t *options, failure_t *failure);
void store_close(store_t *store);

/* A store whose file has been replaced or mended is opened again at the next store_begin. */
typedef enum {
    STORE_READY,
    STORE_OPENING,     /* transactions wait for a minute, and then fail */
    STORE_DAMAGED,     /* writes fail; a read fails unless it can be shown to be right */
    STORE_UNAVAILABLE, /* it could not be opened again, or in the background */
} store_condition_t;

/* Sets `why` unless it is ready. It never waits, and any thread may call it. */
store_condition_t store_condition(store_t *store, failure_t *why);

/* Whether a transaction failed so because the store was damaged, or being opened or repaired. */
bool store_was_not_ready(const store_t *store, const failure_t *failure);

/* Of the file, which never shrinks. */
uint64_t store_size_bytes(store_t *store);

transaction_t *store_begin(store_t *store, bool writing);

/* Commits to disk, or aborts if there was an error. Frees the transaction. */
bool store_finish(transaction_t *transaction, failure_t *failure);

/* Drops what it has written. Frees the transaction. */
void store_abort(transaction_t *transaction);

/* For an answer that is of use without the store: if the reading has failed so far, gives the
 * reason and lets store_finish succeed. */
bool store_excuse_failure(transaction_t *transaction, failure_t *failure);

/* Looks for damage in `size` more bytes of the store, going on where the last call ended. */
void store_scrub(transaction_t *transaction, size_t size);

/* Values are borrowed until the next write or the end of the transaction. */
bool store_get(transaction_t *transaction, fact_key_t key, ProtobufCBinaryData *value);
void store_put_bytes(transaction_t *transaction, fact_key_t key, ProtobufCBinaryData value);
void store_delete(transaction_t *transaction, fact_key_t key);

/* The message of the type that `key.kind` holds, in `arena`. NULL if there is none. */
void *store_read(transaction_t *transaction, fact_key_t key, arena_t *arena);
void store_put(transaction_t *transaction, fact_key_t key, const ProtobufCMessage *message);

typedef struct {
    uint64_t commit;
    uint64_t page;
    size_t index;
} scan_hint_t;

/* Walks keys in order. It holds nothing, so it may be abandoned, and writes may come in between. */
typedef struct {
    fact_key_t key;
    ProtobufCBinaryData value;
    size_t prefix_size;
    bool begun;
    scan_hint_t hint; /* spares the next step a search; it is checked before use */
} scan_t;

scan_t scan_session(uint64_t session);
scan_t scan_kind(uint64_t session, fact_kind_t kind);
scan_t scan_process(uint64_t session, fact_kind_t kind, uint32_t process);
bool store_next(transaction_t *transaction, scan_t *scan);

/* The next message of the scan, in `arena`. NULL at the end. */
void *store_read_next(transaction_t *transaction, scan_t *scan, arena_t *arena);

/* What the records take, without the free pages that later records will use again. */
uint64_t store_used_bytes(transaction_t *transaction);

/* The same of a store that is not open yet. 0 if there is none, or it cannot be told. */
uint64_t store_peek_used_bytes(const char *directory);

/* The values are stored, and never change. */
typedef enum {
    COUNTER_FORMAT = 0,
    COUNTER_SESSIONS = 1, /* the number of the latest, so none is used twice */
    COUNTER_EVICTED_SESSIONS = 2,
    COUNTER_EVICTED_TIMELINES = 3,
} counter_t;

/* Each starts at 0. store_count adds one, and returns the result. */
uint64_t store_counter(transaction_t *transaction, counter_t counter);
uint64_t store_count(transaction_t *transaction, counter_t counter);

/* Whether the disk takes `size` more bytes. It writes them, and removes them again. */
bool store_try_room(store_t *store, size_t size, failure_t *failure);

#endif
