/* Transactions. One that reads goes through the verified pages by itself, and has LMDB only keep
 * them from being used again. One that writes goes through writer.c. */
#include <endian.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "daemon/store/file/faults.h"
#include "daemon/store/writer.h"

static const fact_key_t TRIAL_KEY = {WHOLE_STORE, FACT_SETTING, 1, 0};

struct transaction {
    outcome_t outcome;
    bool is_unused; /* so an error of its beginning is of no matter */
    bool entered;
    writer_t *writer; /* NULL if it only reads */
    MDB_txn *pin;
    int pin_error;
    pages_t pages;
};

static void pin_version(void *argument)
{
    transaction_t *transaction = argument;
    MDB_env *environment = transaction->outcome.store->file.environment;
    transaction->pin_error = mdb_txn_begin(environment, NULL, MDB_RDONLY, &transaction->pin);
    if (transaction->pin_error == MDB_READERS_FULL) {
        mdb_reader_check(environment, NULL);
        transaction->pin_error = mdb_txn_begin(environment, NULL, MDB_RDONLY, &transaction->pin);
    }
}

static void begin_reading(transaction_t *transaction)
{
    outcome_t *outcome = &transaction->outcome;
    open_file_t *file = &outcome->store->file;
    /* Nothing is written to a damaged store, nor after MDB_PANIC, so neither needs a pin. */
    if (file->environment && store_condition(outcome->store, &outcome->failure) != STORE_DAMAGED) {
        if (!faults_guard(pin_version, transaction)) {
            outcome_damaged(outcome, "its meta pages cannot be read");
        } else if (transaction->pin_error && transaction->pin_error != MDB_PANIC) {
            outcome_lmdb_error(outcome, "read", transaction->pin_error);
        }
    }
    /* It may be one commit behind the pin, but LMDB keeps that version too. */
    seal_t seal = store_seal(outcome->store);
    pages_init(&transaction->pages, file->map,
               file->environment ? seal.file_size : file->image.size, &seal.version,
               file->sums.of_page);
}

transaction_t *store_begin(store_t *store, bool writing)
{
    transaction_t *transaction = calloc(1, sizeof *transaction);
    require_memory(transaction);
    outcome_t *outcome = &transaction->outcome;
    outcome->store = store;
    transaction->is_unused = !writing;
    transaction->entered = store_enter(store, writing, &outcome->failure);
    outcome->failed = !transaction->entered;
    if (transaction->entered && writing) {
        transaction->writer = writer_begin(outcome, &transaction->pages);
    } else if (transaction->entered) {
        begin_reading(transaction);
    }
    return transaction;
}

static bool end(transaction_t *transaction, bool commit, failure_t *failure)
{
    outcome_t *outcome = &transaction->outcome;
    /* A value may have turned into zeros after it was verified. */
    if (transaction->entered && faults_happened(transaction->pages.map)) {
        outcome_damaged(outcome, "a part of its file cannot be read");
    }
    if (transaction->writer) {
        writer_end(transaction->writer, commit);
    }
    mdb_txn_abort(transaction->pin);
    if (transaction->entered) {
        store_leave(outcome->store);
    }
    bool done = !outcome->failed || transaction->is_unused;
    if (!done) {
        *failure = outcome->failure;
    }
    free(transaction);
    return done;
}

bool store_finish(transaction_t *transaction, failure_t *failure)
{
    return end(transaction, true, failure);
}

void store_abort(transaction_t *transaction)
{
    end(transaction, false, &(failure_t){0});
}

static bool use(transaction_t *transaction)
{
    transaction->is_unused = false;
    return !transaction->outcome.failed;
}

bool store_excuse_failure(transaction_t *transaction, failure_t *failure)
{
    transaction->is_unused = !transaction->writer;
    if (transaction->outcome.failed) {
        *failure = transaction->outcome.failure;
    }
    return transaction->outcome.failed;
}

static bool whole(transaction_t *transaction, bool was_whole)
{
    return was_whole || outcome_bad_page(&transaction->outcome, &transaction->pages);
}

void store_scrub(transaction_t *transaction, size_t size)
{
    store_t *store = transaction->outcome.store;
    /* A damaged store needs no more proof, and its pages are not pinned. */
    if (!use(transaction) || !transaction->pin) {
        return;
    }
    if (pthread_mutex_trylock(&store->writer) == 0) {
        seal_t seal = store_seal(store);
        verify_heads(&transaction->outcome, &seal.version);
        pthread_mutex_unlock(&store->writer);
    }
    uint64_t next = store->next_to_scrub;
    whole(transaction, scrub_pages(&transaction->pages, &store->file.sums, &next, size));
    store->next_to_scrub = next;
}

bool store_get(transaction_t *transaction, fact_key_t key, ProtobufCBinaryData *value)
{
    packed_key_t packed = pack_key(key);
    record_t record;
    bool found =
        use(transaction) &&
        (transaction->writer
             ? writer_find(transaction->writer, packed.bytes, false, &record)
             : whole(transaction, record_find(&transaction->pages, key, STORE_FORMAT, &record)) &&
                   record.value.data);
    if (found) {
        *value = record.value;
    }
    return found;
}

static bool may_write(transaction_t *transaction)
{
    return use(transaction) &&
           (transaction->writer || outcome_lmdb_error(&transaction->outcome, "write to", EACCES));
}

static void fill_with_bytes(const void *bytes, uint8_t *room, size_t size)
{
    if (bytes) {
        memcpy(room, bytes, size);
    } else {
        memset(room, 0, size);
    }
}

static void fill_with_message(const void *message, uint8_t *room, size_t size)
{
    (void)size;
    protobuf_c_message_pack(message, room);
}

void store_put_bytes(transaction_t *transaction, fact_key_t key, ProtobufCBinaryData value)
{
    if (may_write(transaction)) {
        writer_put(transaction->writer, key, value.len, fill_with_bytes, value.data);
    }
}

void store_put(transaction_t *transaction, fact_key_t key, const ProtobufCMessage *message)
{
    if (may_write(transaction)) {
        writer_put(transaction->writer, key, protobuf_c_message_get_packed_size(message),
                   fill_with_message, message);
    }
}

void store_delete(transaction_t *transaction, fact_key_t key)
{
    if (may_write(transaction)) {
        writer_delete(transaction->writer, key);
    }
}

/* It has matched its checksum, so it is as it was written, and no repair would help. */
static void fail_to_understand(transaction_t *transaction, fact_kind_t kind)
{
    transaction->outcome.failed = true;
    failure_set(&transaction->outcome.failure, false,
                "the store %s has a record of kind %u that this trackd does not understand; "
                "upgrade trackd",
                transaction->outcome.store->paths.file, (unsigned)kind);
}

static void *unpack(transaction_t *transaction, fact_kind_t kind, ProtobufCBinaryData value,
                    arena_t *arena)
{
    void *message = protobuf_c_message_unpack(record_kind(kind)->message, &arena->allocator,
                                              value.len, value.data);
    if (!message) {
        fail_to_understand(transaction, kind);
    }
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

/* Where the scan's last step ended, if that still holds. */
static bool resume(pages_t *pages, const scan_t *scan, const uint8_t *last, place_t *place)
{
    node_t node;
    if (!scan->begun || scan->hint.commit != pages->version.commit ||
        !page_open(pages, scan->hint.page, &place->leaf) || !place->leaf.is_leaf ||
        scan->hint.index + 1 >= place->leaf.nodes ||
        !page_node(pages, &place->leaf, scan->hint.index, &node)) {
        return false;
    }
    place->index = scan->hint.index + 1;
    return node.key_size == KEY_SIZE && memcmp(node.key, last, KEY_SIZE) == 0;
}

static packed_key_t key_after(packed_key_t key)
{
    for (size_t at = KEY_SIZE; at-- > 0 && ++key.bytes[at] == 0;) {
    }
    return key;
}

/* It reads no page and no value beyond the scan, whose damage is not this reader's concern. */
static bool read_next(transaction_t *transaction, scan_t *scan, const uint8_t *last,
                      const uint8_t *from, record_t *record)
{
    pages_t *pages = &transaction->pages;
    place_t place;
    if (!resume(pages, scan, last, &place)) {
        if (!whole(transaction, pages_find(pages, from, false, &place))) {
            return false;
        }
        const uint8_t *next = place.range.high;
        if (place.index == place.leaf.nodes &&
            (!next || memcmp(next, last, scan->prefix_size) != 0 ||
             !whole(transaction, pages_find(pages, next, false, &place)))) {
            return false;
        }
    }
    node_t node = {0};
    if (!whole(transaction, (place.index < place.leaf.nodes ||
                             pages_fail(pages, place.leaf.number, "lacks records")) &&
                                page_node(pages, &place.leaf, place.index, &node)) ||
        (node.key_size == KEY_SIZE && memcmp(node.key, last, scan->prefix_size) != 0)) {
        return false;
    }
    scan->hint = (scan_hint_t){pages->version.commit, place.leaf.number, place.index};
    return whole(transaction, record_at(pages, &place.leaf, place.index, STORE_FORMAT, record));
}

bool store_next(transaction_t *transaction, scan_t *scan)
{
    record_t record = {.key = scan->key};
    bool begun = scan->begun;
    do {
        packed_key_t last = pack_key(record.key);
        packed_key_t from = begun ? key_after(last) : last;
        if (!use(transaction) ||
            !(transaction->writer
                  ? writer_find(transaction->writer, from.bytes, true, &record)
                  : read_next(transaction, scan, last.bytes, from.bytes, &record))) {
            return false;
        }
        packed_key_t found = pack_key(record.key);
        if (memcmp(found.bytes, last.bytes, scan->prefix_size) != 0) {
            return false;
        }
        begun = true;
    } while (is_ledger(record.key));
    scan->key = record.key;
    scan->value = record.value;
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
    const tree_t *tree = &transaction->pages.version.records;
    if (!use(transaction)) {
        return 0;
    }
    return transaction->pages.page_size *
           (transaction->writer ? writer_used_pages(transaction->writer) : tree_pages(tree));
}

uint64_t store_counter(transaction_t *transaction, counter_t counter)
{
    ProtobufCBinaryData value;
    uint64_t stored = 0;
    if (!store_get(transaction, (fact_key_t){WHOLE_STORE, FACT_SETTING, 0, counter}, &value)) {
        return 0;
    }
    if (value.len == sizeof stored) {
        memcpy(&stored, value.data, sizeof stored);
    } else {
        fail_to_understand(transaction, FACT_SETTING);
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
    store_put_bytes(transaction, TRIAL_KEY, (ProtobufCBinaryData){size, NULL});
    if (!store_finish(transaction, failure)) {
        return false;
    }
    transaction = store_begin(store, true);
    store_delete(transaction, TRIAL_KEY);
    return store_finish(transaction, failure);
}
