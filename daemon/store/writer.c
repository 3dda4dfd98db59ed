#include "daemon/store/writer.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

#include "daemon/store/file/faults.h"
#include "daemon/store/file/walk.h"
#include "daemon/store/keys.h"

enum { LOCK_TRIES = 5000, LOCK_RETRY_US = 1000 };

typedef struct {
    uint64_t session;
    uint64_t digest; /* what its ledger must gain */
} change_t;

struct writer {
    outcome_t *outcome;
    pages_t *pages;
    open_file_t *file;
    seal_t seal;
    MDB_txn *lmdb;
    MDB_cursor *cursor;
    bool has_written;
    bool crashed;
    place_t verified;   /* the leaf of the latest key */
    bool with_siblings; /* its siblings are verified too */
    change_t *changes;
    size_t change_count;
};

typedef enum { BEGIN, FIND, FIND_LATER, PUT, DELETE, COMMIT } operation_t;

typedef struct {
    writer_t *writer;
    operation_t operation;
    MDB_val key;
    MDB_val value;
    record_t record; /* what was found */
    int result;
} call_t;

bool outcome_damaged(outcome_t *outcome, const char *what)
{
    if (!outcome->failed) {
        store_report_damage(outcome->store, what, &outcome->failure);
    }
    outcome->failed = true;
    return false;
}

bool outcome_bad_page(outcome_t *outcome, const pages_t *pages)
{
    failure_t what;
    describe_fault(pages, &what);
    return outcome_damaged(outcome, what.text);
}

bool outcome_lmdb_error(outcome_t *outcome, const char *action, int error)
{
    if (error == MDB_CORRUPTED || error == MDB_PAGE_NOTFOUND || error == MDB_MAP_RESIZED ||
        error == MDB_CURSOR_FULL || error == MDB_INCOMPATIBLE) {
        return outcome_damaged(outcome, mdb_strerror(error));
    }
    if (!outcome->failed) {
        fail_with_error(&outcome->failure, action, outcome->store->paths.file, error);
    }
    outcome->failed = true;
    return false;
}

bool verify_heads(outcome_t *outcome, const version_t *version)
{
    heads_t heads = heads_read(outcome->store->file.image.fd);
    if (heads.fault || memcmp(heads.versions, version, sizeof *version) != 0) {
        return outcome_damaged(outcome, heads.fault ? heads.fault : "a meta page has changed");
    }
    return true;
}

static void call_lmdb(void *argument)
{
    call_t *call = argument;
    writer_t *writer = call->writer;
    switch (call->operation) {
    case BEGIN:
        /* A check or a backup that was killed would keep freed pages from being used again. */
        mdb_reader_check(writer->file->environment, NULL);
        call->result = mdb_txn_begin(writer->file->environment, NULL, 0, &writer->lmdb);
        if (call->result == MDB_SUCCESS) {
            call->result = mdb_cursor_open(writer->lmdb, writer->file->facts, &writer->cursor);
        }
        break;
    case FIND:
    case FIND_LATER:
        call->result = mdb_cursor_get(writer->cursor, &call->key, &call->value,
                                      call->operation == FIND ? MDB_SET : MDB_SET_RANGE);
        if (call->result == MDB_SUCCESS &&
            (call->key.mv_size != KEY_SIZE ||
             !record_open(call->key.mv_data,
                          (ProtobufCBinaryData){call->value.mv_size, call->value.mv_data},
                          STORE_FORMAT, &call->record))) {
            call->result = MDB_CORRUPTED;
        }
        break;
    case PUT:
        call->result = mdb_cursor_put(writer->cursor, &call->key, &call->value, MDB_RESERVE);
        break;
    case DELETE:
        call->result = mdb_cursor_del(writer->cursor, 0);
        break;
    case COMMIT:
        call->result = mdb_txn_commit(writer->lmdb);
        writer->lmdb = NULL;
        break;
    }
}

/* Whether it found or did its thing. The guard is for damage that comes between the verifying of a
 * page and its use. */
static bool perform(call_t *call)
{
    writer_t *writer = call->writer;
    if (!faults_guard(call_lmdb, call)) {
        writer->crashed = true;
        return outcome_damaged(writer->outcome, "a page changed while it was in use");
    }
    /* The next map reaches further beyond the file. */
    if (call->result == MDB_MAP_FULL && writer->seal.file_size > writer->file->image.size) {
        store_reopen_soon(writer->outcome->store);
    }
    return call->result == MDB_SUCCESS ||
           (call->result != MDB_NOTFOUND &&
            outcome_lmdb_error(writer->outcome, "write to", call->result));
}

/* A repair may have begun, or even ended, since the store was entered. */
static bool lock_directory(outcome_t *outcome)
{
    store_t *store = outcome->store;
    int tries = 0;
    while (flock(store->directory, LOCK_SH | LOCK_NB) != 0 && errno == EWOULDBLOCK &&
           ++tries < LOCK_TRIES) {
        usleep(LOCK_RETRY_US);
    }
    struct stat named;
    struct stat held;
    if (tries == LOCK_TRIES || stat(store->paths.file, &named) != 0 ||
        fstat(store->file.image.fd, &held) != 0 || named.st_ino != held.st_ino) {
        failure_set(&outcome->failure, false, "the store %s is being repaired; try again later",
                    store->paths.file);
        outcome->failed = true;
    }
    return !outcome->failed;
}

writer_t *writer_begin(outcome_t *outcome, pages_t *pages)
{
    store_t *store = outcome->store;
    writer_t *writer = malloc(sizeof *writer);
    require_memory(writer);
    pthread_mutex_lock(&store->writer);
    *writer = (writer_t){
        .outcome = outcome, .pages = pages, .file = &store->file, .seal = store_seal(store)};
    pages_init(pages, store->file.map, writer->seal.file_size, &writer->seal.version,
               store->file.sums.of_page);
    outcome->failed = store_condition(store, &outcome->failure) != STORE_READY;
    if (!outcome->failed && lock_directory(outcome) && verify_heads(outcome, &pages->version)) {
        perform(&(call_t){.writer = writer, .operation = BEGIN});
    }
    return writer;
}

static bool verify_path(writer_t *writer, const uint8_t *key, bool with_siblings)
{
    if (writer->verified.leaf.bytes && writer->with_siblings >= with_siblings &&
        range_holds(writer->verified.range, key)) {
        return true;
    }
    writer->with_siblings = with_siblings;
    return pages_find(writer->pages, key, with_siblings, &writer->verified) ||
           outcome_bad_page(writer->outcome, writer->pages);
}

/* The overflow pages that the key had when the transaction began. */
static bool verify_value(writer_t *writer, fact_key_t key, size_t size)
{
    record_t unused;
    return size < writer->pages->page_size / 4 ||
           record_find(writer->pages, key, STORE_FORMAT, &unused) ||
           outcome_bad_page(writer->outcome, writer->pages);
}

bool writer_find(writer_t *writer, const uint8_t *key, bool or_later, record_t *record)
{
    call_t call = {.writer = writer,
                   .operation = or_later ? FIND_LATER : FIND,
                   .key = {KEY_SIZE, (void *)key}};
    if (!verify_path(writer, key, or_later) || !perform(&call) ||
        !verify_path(writer, call.key.mv_data, false) ||
        !verify_value(writer, call.record.key, call.value.mv_size)) {
        return false;
    }
    *record = call.record;
    return true;
}

/* LMDB takes the pages for a change from the lists of free ones. */
static bool prepare_to_write(writer_t *writer)
{
    bool whole = writer->has_written || walk_free_lists(&(tree_walk_t){.pages = writer->pages}) ||
                 outcome_bad_page(writer->outcome, writer->pages);
    writer->has_written = true;
    return whole && !writer->outcome->failed;
}

static void note_change(writer_t *writer, fact_key_t key, uint64_t digest)
{
    bool is_listing = key.session == WHOLE_STORE && key.kind == FACT_SESSION;
    uint64_t session = is_listing ? key.number : key.session;
    if (session == WHOLE_STORE || is_ledger(key)) {
        return;
    }
    size_t at = writer->change_count;
    while (at > 0 && writer->changes[at - 1].session != session) {
        at--;
    }
    if (at == 0) {
        change_t *changes = realloc(writer->changes, (writer->change_count + 1) * sizeof *changes);
        require_memory(changes);
        changes[writer->change_count] = (change_t){session, 0};
        writer->changes = changes;
        at = ++writer->change_count;
    }
    writer->changes[at - 1].digest += is_listing ? 0 : digest;
}

void writer_put(writer_t *writer, fact_key_t key, size_t size, fill_t *fill, const void *source)
{
    packed_key_t packed = pack_key(key);
    record_t old = {0};
    writer_find(writer, packed.bytes, false, &old);
    call_t call = {.writer = writer,
                   .operation = PUT,
                   .key = {KEY_SIZE, packed.bytes},
                   .value = {record_stored_size(key, size), NULL}};
    if (prepare_to_write(writer) && perform(&call)) {
        fill(source, call.value.mv_data, size);
        uint64_t commit = writer->seal.version.commit + 1;
        note_change(writer, key, record_close(key, call.value.mv_data, size, commit) - old.digest);
    }
}

void writer_delete(writer_t *writer, fact_key_t key)
{
    packed_key_t packed = pack_key(key);
    record_t old;
    if (verify_path(writer, packed.bytes, true) && writer_find(writer, packed.bytes, false, &old) &&
        prepare_to_write(writer) && perform(&(call_t){.writer = writer, .operation = DELETE})) {
        note_change(writer, key, -old.digest);
    }
}

uint64_t writer_used_pages(writer_t *writer)
{
    MDB_stat pages;
    int error = mdb_stat(writer->lmdb, writer->file->facts, &pages);
    return error ? outcome_lmdb_error(writer->outcome, "read", error)
                 : pages.ms_branch_pages + pages.ms_leaf_pages + pages.ms_overflow_pages;
}

static void fill_ledger(const void *ledger, uint8_t *room, size_t size)
{
    (void)size;
    ledger_write(ledger, room);
}

static void update_ledger(writer_t *writer, change_t change)
{
    packed_key_t own = pack_key(ledger_key(change.session));
    packed_key_t listed = pack_key(session_key(change.session));
    ledger_t ledger = {.digest = change.digest};
    record_t record;
    if (writer_find(writer, own.bytes, false, &record)) {
        ledger.digest += ledger_read(record.value).digest;
    }
    if (!writer->outcome->failed && writer_find(writer, listed.bytes, false, &record)) {
        /* A copy, since the write may move the original. */
        ledger.session = (ProtobufCBinaryData){record.value.len, malloc(record.value.len + 1)};
        require_memory(ledger.session.data);
        memcpy(ledger.session.data, record.value.data, record.value.len);
    }
    if (!writer->outcome->failed && (ledger.digest != 0 || ledger.session.len > 0)) {
        writer_put(writer, ledger_key(change.session), LEDGER_DIGEST_SIZE + ledger.session.len,
                   fill_ledger, &ledger);
    } else if (!writer->outcome->failed) {
        writer_delete(writer, ledger_key(change.session));
    }
    free(ledger.session.data);
    writer->seal.sessions_digest += change.digest;
}

/* Readers see the commit only when its pages have their sums. */
static void seal_commit(writer_t *writer)
{
    store_t *store = writer->outcome->store;
    open_file_t *file = writer->file;
    seal_t *seal = &writer->seal;
    heads_t heads = heads_read(file->image.fd);
    struct stat status;
    if (heads.fault || heads.versions[0].commit != seal->version.commit + 1 ||
        fstat(file->image.fd, &status) != 0 || heads.versions[0].last_page >= file->sums.capacity) {
        outcome_damaged(writer->outcome, "a meta page changed during a commit");
        return;
    }
    seal->version = heads.versions[0];
    seal->file_size = (uint64_t)status.st_size;
    pages_init(writer->pages, file->map, seal->file_size, &seal->version, file->sums.of_page);
    if (!sums_follow_commit(&file->sums, writer->pages)) {
        outcome_bad_page(writer->outcome, writer->pages);
        return;
    }
    seal->pages_digest = file->sums.digest;
    sums_save(&file->sums, store->paths.sums, seal->version.last_page);
    heads_write_seal(file->image.fd, seal);
    store_publish(store, seal);
}

static void commit_changes(writer_t *writer)
{
    outcome_t *outcome = writer->outcome;
    for (size_t i = 0; i < writer->change_count && !outcome->failed; i++) {
        update_ledger(writer, writer->changes[i]);
    }
    /* A reader may have met damage meanwhile. */
    if (outcome->failed || store_condition(outcome->store, &outcome->failure) == STORE_DAMAGED) {
        outcome->failed = true;
        return;
    }
    call_t call = {.writer = writer, .operation = COMMIT};
    if (perform(&call)) {
        seal_commit(writer);
        return;
    }
    outcome_lmdb_error(outcome, "write to", call.result);
    MDB_txn *trial = NULL;
    if (!writer->crashed &&
        mdb_txn_begin(writer->file->environment, NULL, 0, &trial) == MDB_PANIC) {
        store_reopen_soon(outcome->store);
    }
    mdb_txn_abort(trial);
}

void writer_end(writer_t *writer, bool commit)
{
    store_t *store = writer->outcome->store;
    if (commit && writer->has_written) {
        commit_changes(writer);
    }
    if (writer->crashed) {
        /* LMDB's state is unknown, so its environment is never used or closed. */
        store_abandon_lmdb(store);
    } else if (writer->lmdb) {
        mdb_txn_abort(writer->lmdb);
    }
    flock(store->directory, LOCK_UN);
    pthread_mutex_unlock(&store->writer);
    free(writer->changes);
    free(writer);
}
