#include "daemon/store/store.h"

#include <endian.h>
#include <errno.h>
#include <lmdb.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "proto/env/location.h"

enum {
    KIND_AT = 8,
    PROCESS_AT = 9,
    NUMBER_AT = 13,
    KEY_SIZE = 21,
};

static const fact_key_t TRIAL_KEY = {WHOLE_STORE, FACT_SETTING, 1, 0};

/* Address space only: the file grows as it is filled. */
static const size_t MAP_SIZE = (size_t)1 << 38;
static const size_t LEAST_MAP_SIZE = (size_t)1 << 26;

struct store {
    pthread_rwlock_t in_use; /* each transaction shares it */
    MDB_env *environment;    /* NULL if it could not be opened again */
    MDB_dbi facts;
    char path[PATH_MAX];
};

struct transaction {
    store_t *store;
    MDB_txn *lmdb;
    MDB_cursor *cursor;
    bool writing;
    int error;
};

typedef struct {
    uint8_t bytes[KEY_SIZE];
} packed_key_t;

uint64_t progress_batches(const Track__StoredProgress *progress)
{
    uint64_t batches = 0;
    for (size_t at = 0; at + 1 < progress->n_batch_ranges; at += 2) {
        batches += progress->batch_ranges[at + 1] - progress->batch_ranges[at] + 1;
    }
    return batches;
}

/* Big-endian, so that byte order is numeric order. */
static packed_key_t pack_key(fact_key_t key)
{
    packed_key_t packed;
    memcpy(packed.bytes, &(uint64_t){htobe64(key.session)}, sizeof key.session);
    packed.bytes[KIND_AT] = (uint8_t)key.kind;
    memcpy(packed.bytes + PROCESS_AT, &(uint32_t){htobe32(key.process)}, sizeof key.process);
    memcpy(packed.bytes + NUMBER_AT, &(uint64_t){htobe64(key.number)}, sizeof key.number);
    return packed;
}

static fact_key_t unpack_key(const uint8_t *bytes)
{
    fact_key_t key;
    memcpy(&key.session, bytes, sizeof key.session);
    memcpy(&key.process, bytes + PROCESS_AT, sizeof key.process);
    memcpy(&key.number, bytes + NUMBER_AT, sizeof key.number);
    return (fact_key_t){be64toh(key.session), bytes[KIND_AT], be32toh(key.process),
                        be64toh(key.number)};
}

/* Whether the call found or did its thing. A missing key is no error. */
static bool check(transaction_t *transaction, int result)
{
    if (result != MDB_NOTFOUND && !transaction->error) {
        transaction->error = result;
    }
    return result == MDB_SUCCESS;
}

static int open_with_map(store_t *store, size_t map_size)
{
    MDB_txn *lmdb = NULL;
    int error = mdb_env_create(&store->environment);
    if (!error && ((error = mdb_env_set_mapsize(store->environment, map_size)) ||
                   (error = mdb_env_open(store->environment, store->path, MDB_NOSUBDIR, 0600)) ||
                   (error = mdb_txn_begin(store->environment, NULL, MDB_RDONLY, &lmdb)))) {
        mdb_env_close(store->environment);
        store->environment = NULL;
    }
    if (lmdb) {
        error = mdb_dbi_open(lmdb, NULL, 0, &store->facts);
        mdb_txn_abort(lmdb);
    }
    return error;
}

/* A limit on address space, as batch systems set, refuses a large map. */
static int open_environment(store_t *store)
{
    int error = ENOMEM;
    for (size_t size = MAP_SIZE; error == ENOMEM && size >= LEAST_MAP_SIZE; size /= 4) {
        error = open_with_map(store, size);
    }
    return error;
}

/* LMDB refuses everything once it has failed to write a meta page, as a full disk can make it. */
static int open_again(store_t *store)
{
    pthread_rwlock_wrlock(&store->in_use);
    if (store->environment) {
        mdb_env_close(store->environment);
    }
    int error = open_environment(store);
    pthread_rwlock_unlock(&store->in_use);
    return error;
}

static int begin(store_t *store, bool writing, MDB_txn **lmdb)
{
    pthread_rwlock_rdlock(&store->in_use);
    return store->environment
               ? mdb_txn_begin(store->environment, NULL, writing ? 0 : MDB_RDONLY, lmdb)
               : MDB_PANIC;
}

transaction_t *store_begin(store_t *store, bool writing)
{
    transaction_t *transaction = malloc(sizeof *transaction);
    require_memory(transaction);
    *transaction = (transaction_t){.store = store, .writing = writing};
    int result = begin(store, writing, &transaction->lmdb);
    if (result == MDB_PANIC) {
        pthread_rwlock_unlock(&store->in_use);
        check(transaction, open_again(store));
        result = begin(store, writing, &transaction->lmdb);
    }
    if (check(transaction, result)) {
        check(transaction, mdb_cursor_open(transaction->lmdb, store->facts, &transaction->cursor));
    }
    return transaction;
}

static const char *remedy_for(int error)
{
    switch (error) {
    case ENOSPC:
    case EDQUOT:
    case EFBIG:
    case EIO: /* what LMDB makes of a short write */
    case MDB_MAP_FULL:
        return "free some space, or remove sessions with trackctl delete";
    case MDB_CORRUPTED:
    case MDB_INVALID:
    case MDB_PAGE_NOTFOUND:
    case MDB_VERSION_MISMATCH:
        return "it is damaged or is not a trackd store: move it away to start a new one";
    default:
        return "it needs a writable local file system with working locks: choose such a directory "
               "(TRACK_DIR, or trackd --dir)";
    }
}

static bool fail_with(const store_t *store, const char *action, int error, failure_t *failure)
{
    return FAIL(failure, "cannot %s the store %s: %s; %s", action, store->path, mdb_strerror(error),
                remedy_for(error));
}

bool store_finish(transaction_t *transaction, failure_t *failure)
{
    if (transaction->cursor) {
        mdb_cursor_close(transaction->cursor);
    }
    if (transaction->writing && !transaction->error) {
        check(transaction, mdb_txn_commit(transaction->lmdb));
    } else if (transaction->lmdb) {
        mdb_txn_abort(transaction->lmdb);
    }
    pthread_rwlock_unlock(&transaction->store->in_use);
    bool done = !transaction->error ||
                fail_with(transaction->store, transaction->writing ? "write to" : "read",
                          transaction->error, failure);
    free(transaction);
    return done;
}

void store_abort(transaction_t *transaction)
{
    transaction->writing = false;
    store_finish(transaction, &(failure_t){0});
}

bool store_get(transaction_t *transaction, fact_key_t key, ProtobufCBinaryData *value)
{
    packed_key_t packed = pack_key(key);
    MDB_val found;
    if (transaction->error ||
        !check(transaction, mdb_get(transaction->lmdb, transaction->store->facts,
                                    &(MDB_val){KEY_SIZE, packed.bytes}, &found))) {
        return false;
    }
    *value = (ProtobufCBinaryData){found.mv_size, found.mv_data};
    return true;
}

/* Room for a value, for the caller to fill at once. NULL on an error. */
static uint8_t *reserve(transaction_t *transaction, fact_key_t key, size_t size)
{
    packed_key_t packed = pack_key(key);
    MDB_val room = {size, NULL};
    bool done = !transaction->error &&
                check(transaction, mdb_put(transaction->lmdb, transaction->store->facts,
                                           &(MDB_val){KEY_SIZE, packed.bytes}, &room, MDB_RESERVE));
    return done ? room.mv_data : NULL;
}

void store_put_bytes(transaction_t *transaction, fact_key_t key, ProtobufCBinaryData value)
{
    uint8_t *room = reserve(transaction, key, value.len);
    if (room && value.len > 0) {
        memcpy(room, value.data, value.len);
    }
}

void store_put(transaction_t *transaction, fact_key_t key, const ProtobufCMessage *message)
{
    uint8_t *room = reserve(transaction, key, protobuf_c_message_get_packed_size(message));
    if (room) {
        protobuf_c_message_pack(message, room);
    }
}

void store_delete(transaction_t *transaction, fact_key_t key)
{
    packed_key_t packed = pack_key(key);
    if (!transaction->error) {
        check(transaction, mdb_del(transaction->lmdb, transaction->store->facts,
                                   &(MDB_val){KEY_SIZE, packed.bytes}, NULL));
    }
}

static void *unpack(transaction_t *transaction, fact_kind_t kind, ProtobufCBinaryData value,
                    arena_t *arena)
{
    void *message = protobuf_c_message_unpack(record_kind(kind)->message, &arena->allocator,
                                              value.len, value.data);
    check(transaction, message ? MDB_SUCCESS : MDB_CORRUPTED);
    return message;
}

void *store_read(transaction_t *transaction, fact_key_t key, arena_t *arena)
{
    ProtobufCBinaryData value;
    return store_get(transaction, key, &value) ? unpack(transaction, key.kind, value, arena) : NULL;
}

scan_t scan_session(uint64_t session)
{
    return (scan_t){.key = {.session = session}, .prefix_size = KIND_AT};
}

scan_t scan_kind(uint64_t session, fact_kind_t kind)
{
    return (scan_t){.key = {.session = session, .kind = kind}, .prefix_size = PROCESS_AT};
}

scan_t scan_process(uint64_t session, fact_kind_t kind, uint32_t process)
{
    return (scan_t){.key = {session, kind, process, 0}, .prefix_size = NUMBER_AT};
}

bool store_next(transaction_t *transaction, scan_t *scan)
{
    /* A key with a byte added sorts right after the key itself. */
    uint8_t from[KEY_SIZE + 1] = {0};
    packed_key_t last = pack_key(scan->key);
    memcpy(from, last.bytes, KEY_SIZE);
    MDB_val key = {KEY_SIZE + scan->begun, from};
    MDB_val value;
    if (transaction->error ||
        !check(transaction, mdb_cursor_get(transaction->cursor, &key, &value, MDB_SET_RANGE)) ||
        !check(transaction, key.mv_size == KEY_SIZE ? MDB_SUCCESS : MDB_CORRUPTED) ||
        memcmp(key.mv_data, from, scan->prefix_size) != 0) {
        return false;
    }
    scan->key = unpack_key(key.mv_data);
    scan->value = (ProtobufCBinaryData){value.mv_size, value.mv_data};
    scan->begun = true;
    return true;
}

void *store_read_next(transaction_t *transaction, scan_t *scan, arena_t *arena)
{
    return store_next(transaction, scan) ? unpack(transaction, scan->key.kind, scan->value, arena)
                                         : NULL;
}

uint64_t store_used_bytes(transaction_t *transaction)
{
    MDB_stat pages;
    if (transaction->error ||
        !check(transaction, mdb_stat(transaction->lmdb, transaction->store->facts, &pages))) {
        return 0;
    }
    return (uint64_t)pages.ms_psize *
           (pages.ms_branch_pages + pages.ms_leaf_pages + pages.ms_overflow_pages);
}

uint64_t store_counter(transaction_t *transaction, counter_t counter)
{
    ProtobufCBinaryData value;
    uint64_t stored = 0;
    if (store_get(transaction, (fact_key_t){WHOLE_STORE, FACT_SETTING, 0, counter}, &value) &&
        check(transaction, value.len == sizeof stored ? MDB_SUCCESS : MDB_CORRUPTED)) {
        memcpy(&stored, value.data, sizeof stored);
    }
    return be64toh(stored);
}

static uint64_t set_counter(transaction_t *transaction, counter_t counter, uint64_t value)
{
    uint64_t stored = htobe64(value);
    store_put_bytes(transaction, (fact_key_t){WHOLE_STORE, FACT_SETTING, 0, counter},
                    (ProtobufCBinaryData){sizeof stored, (uint8_t *)&stored});
    return value;
}

uint64_t store_count(transaction_t *transaction, counter_t counter)
{
    return set_counter(transaction, counter, store_counter(transaction, counter) + 1);
}

bool store_try_room(store_t *store, size_t size, failure_t *failure)
{
    transaction_t *transaction = store_begin(store, true);
    uint8_t *room = reserve(transaction, TRIAL_KEY, size);
    if (room) {
        memset(room, 0, size);
    }
    if (!store_finish(transaction, failure)) {
        return false;
    }
    transaction = store_begin(store, true);
    store_delete(transaction, TRIAL_KEY);
    return store_finish(transaction, failure);
}

static bool check_format(store_t *store, failure_t *failure)
{
    transaction_t *transaction = store_begin(store, true);
    uint64_t format = store_counter(transaction, COUNTER_FORMAT);
    if (format == 0) {
        scan_t anything = {0};
        check(transaction, store_next(transaction, &anything) ? MDB_INVALID : MDB_SUCCESS);
        set_counter(transaction, COUNTER_FORMAT, STORE_FORMAT);
    }
    return store_finish(transaction, failure) &&
           (format <= STORE_FORMAT ||
            FAIL(failure,
                 "the store %s has format %llu, and this trackd reads up to %d; upgrade trackd",
                 store->path, (unsigned long long)format, STORE_FORMAT));
}

store_t *store_open(const char *directory, failure_t *failure)
{
    store_t *store = calloc(1, sizeof *store);
    require_memory(store && pthread_rwlock_init(&store->in_use, NULL) == 0);
    bool opened = path_join(store->path, directory, "store.mdb", failure);
    if (opened) {
        int error = open_environment(store);
        opened = error ? fail_with(store, "open", error, failure) : check_format(store, failure);
    }
    if (!opened) {
        store_close(store);
        return NULL;
    }
    return store;
}

void store_close(store_t *store)
{
    if (store && store->environment) {
        mdb_env_close(store->environment);
    }
    free(store);
}

uint64_t store_size_bytes(store_t *store)
{
    struct stat status;
    return stat(store->path, &status) == 0 ? (uint64_t)status.st_size : 0;
}
