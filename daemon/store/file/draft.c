#include "daemon/store/file/draft.h"

#include <endian.h>
#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "daemon/store/keys.h"

/* LMDB holds what is not committed in memory. */
enum { COMMIT_SIZE = 8 << 20, NODE_OVERHEAD = 48, MAP_SPARE_SIZE = 4 << 20, MIB = 1 << 20 };

uint64_t draft_size_for(const image_t *image)
{
    const tree_t *tree = &image->heads.versions[0].records;
    uint64_t size = tree_pages(tree) * image->heads.page_size +
                    (image->format == 1 ? tree->entries * TRAILER_SIZE : 0);
    /* A damaged meta page can claim any size. */
    return size < 2 * image->size ? size : image->size;
}

static bool check(draft_t *draft, int result)
{
    draft->error = draft->error ? draft->error : result;
    return !draft->error;
}

static bool has_room(const char *path, uint64_t size, failure_t *failure)
{
    char directory[PATH_MAX];
    snprintf(directory, sizeof directory, "%s", path);
    struct statvfs disk;
    if (statvfs(dirname(directory), &disk) != 0 || disk.f_blocks == 0) {
        return true;
    }
    uint64_t room = (uint64_t)(geteuid() == 0 ? disk.f_bfree : disk.f_bavail) * disk.f_frsize;
    return room >= size ||
           FAIL(failure, "%s needs %llu MiB, and its disk has %llu MiB free; free some space", path,
                (unsigned long long)(size + MIB - 1) / MIB, (unsigned long long)room / MIB);
}

static bool fail(draft_t *draft, failure_t *failure)
{
    bool is_full = draft->error == ENOSPC || draft->error == EDQUOT || draft->error == EFBIG ||
                   draft->error == EIO;
    draft_discard(draft);
    return FAIL(failure, "cannot write %s: %s; %s", draft->path, mdb_strerror(draft->error),
                is_full                  ? "free some space"
                : draft->error == ENOMEM ? "raise the limit of ulimit -v"
                                         : "its directory must exist, and be writable");
}

static uint8_t *reserve(draft_t *draft, fact_key_t key, size_t size)
{
    packed_key_t packed = pack_key(key);
    MDB_val name = {KEY_SIZE, packed.bytes};
    MDB_val room = {record_stored_size(key, size), NULL};
    if (draft->error) {
        return NULL;
    }
    /* Appending fills each page to the brim. */
    int result = mdb_put(draft->lmdb, draft->facts, &name, &room, MDB_RESERVE | MDB_APPEND);
    if (result == MDB_KEYEXIST) {
        result = mdb_put(draft->lmdb, draft->facts, &name, &room, MDB_RESERVE);
    }
    draft->uncommitted_size += size + NODE_OVERHEAD;
    return check(draft, result) ? room.mv_data : NULL;
}

static void put(draft_t *draft, fact_key_t key, ProtobufCBinaryData value)
{
    uint8_t *room = reserve(draft, key, value.len);
    if (room) {
        if (value.len > 0) {
            memcpy(room, value.data, value.len);
        }
        draft->digest += record_close(key, room, value.len, 0);
    }
}

static void end_session(draft_t *draft)
{
    if (draft->session != WHOLE_STORE && !draft->error) {
        packed_key_t packed = pack_key(session_key(draft->session));
        MDB_val listed = {TRAILER_SIZE, NULL};
        mdb_get(draft->lmdb, draft->facts, &(MDB_val){KEY_SIZE, packed.bytes}, &listed);
        ledger_t ledger = {draft->digest, {listed.mv_size - TRAILER_SIZE, listed.mv_data}};
        size_t size = LEDGER_DIGEST_SIZE + ledger.session.len;
        uint8_t *value = malloc(size);
        require_memory(value);
        ledger_write(&ledger, value);
        put(draft, ledger_key(draft->session), (ProtobufCBinaryData){size, value});
        free(value);
    }
    draft->digest = 0;
}

static bool commit(draft_t *draft)
{
    if (!draft->error) {
        check(draft, mdb_txn_commit(draft->lmdb));
        draft->lmdb = NULL;
    }
    return !draft->error;
}

/* The map grows as it is needed, since address space may be scarce. */
static void make_room(draft_t *draft, size_t size)
{
    MDB_envinfo info;
    MDB_stat pages;
    if ((!draft->lmdb || commit(draft)) && check(draft, mdb_env_info(draft->environment, &info)) &&
        check(draft, mdb_env_stat(draft->environment, &pages))) {
        size_t used = (info.me_last_pgno + 1) * pages.ms_psize;
        size_t needed = (used + 3 * (COMMIT_SIZE + size) + MAP_SPARE_SIZE) / MIB * MIB;
        if (check(draft, mdb_env_set_mapsize(draft->environment, needed))) {
            check(draft, mdb_txn_begin(draft->environment, NULL, 0, &draft->lmdb));
        }
    }
    draft->uncommitted_size = 0;
}

bool draft_begin(draft_t *draft, const char *path, uint64_t size, failure_t *failure)
{
    *draft = (draft_t){.path = path};
    unlink(path);
    if (!has_room(path, size, failure)) {
        return false;
    }
    if (check(draft, environment_open(&draft->environment, path, MAP_SPARE_SIZE,
                                      MDB_NOLOCK | MDB_NOSYNC))) {
        make_room(draft, 0);
    }
    if (!draft->error && check(draft, mdb_dbi_open(draft->lmdb, NULL, 0, &draft->facts))) {
        uint64_t format = htobe64(STORE_FORMAT);
        put(draft, (fact_key_t){0}, (ProtobufCBinaryData){sizeof format, (uint8_t *)&format});
    }
    return !draft->error || fail(draft, failure);
}

bool draft_put(draft_t *draft, fact_key_t key, ProtobufCBinaryData value)
{
    if (key.session != draft->session) {
        end_session(draft);
        draft->session = key.session;
    }
    if (draft->uncommitted_size + value.len > COMMIT_SIZE) {
        make_room(draft, value.len);
    }
    if (!is_format_key(key)) {
        put(draft, key, value);
    }
    return !draft->error;
}

bool draft_take(void *draft, const record_t *record)
{
    return draft_put(draft, record->key, record->value);
}

static void close_environment(draft_t *draft)
{
    if (draft->lmdb) {
        mdb_txn_abort(draft->lmdb);
    }
    if (draft->environment) {
        mdb_env_close(draft->environment);
    }
    draft->lmdb = NULL;
    draft->environment = NULL;
}

void draft_discard(draft_t *draft)
{
    close_environment(draft);
    unlink(draft->path);
}

static bool seal(draft_t *draft, const char *sums_path, progress_t *progress, failure_t *failure)
{
    image_t image;
    if (!image_open(&image, draft->path, true, failure)) {
        return false;
    }
    image.format = STORE_FORMAT;
    audit_t audit = {.progress = progress};
    sums_t sums;
    sums_init(&sums, image.heads.versions[0].last_page + 1);
    bool done = audit_run(&audit, &image, &sums) ||
                FAIL(failure, "the new file %s is of no use: %s", draft->path,
                     audit.is_damaged ? audit.damage.text : "its check was stopped");
    if (done && (!heads_write_seal(image.fd, &audit.seal) || fsync(image.fd) != 0)) {
        draft->error = errno;
        done = fail(draft, failure);
    }
    if (done && sums_path) {
        unlink(sums_path);
        sums_save(&sums, sums_path, audit.seal.version.last_page);
    }
    draft->sessions = audit.sessions;
    sums_free(&sums);
    image_close(&image);
    return done;
}

bool draft_finish(draft_t *draft, const char *sums_path, progress_t *progress, failure_t *failure)
{
    end_session(draft);
    if (!commit(draft)) {
        return fail(draft, failure);
    }
    close_environment(draft);
    if (!seal(draft, sums_path, progress, failure)) {
        draft_discard(draft);
        return false;
    }
    return true;
}

void sync_directory_of(const char *path)
{
    char directory[PATH_MAX];
    snprintf(directory, sizeof directory, "%s", path);
    int fd = open(dirname(directory), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (fd >= 0) {
        fsync(fd);
        close(fd);
    }
}

bool draft_install(const store_paths_t *paths, failure_t *failure)
{
    /* It holds the number of the old file's last commit, for as long as anyone has it open. */
    unlink(paths->lock);
    if (rename(paths->draft, paths->file) != 0) {
        fail_with_error(failure, "replace", paths->file, errno);
        unlink(paths->draft);
        return false;
    }
    unlink(paths->damage);
    sync_directory_of(paths->file);
    return true;
}
