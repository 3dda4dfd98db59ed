#include "daemon/store/opening.h"

#include <errno.h>
#include <sys/file.h>
#include <syslog.h>
#include <unistd.h>

#include "daemon/store/file/draft.h"
#include "daemon/store/file/faults.h"

enum { SCRUB_SIZE = 32 << 20, WORTH_A_LINE_SIZE = 256 << 20, LOCK_RETRY_US = 10000 };
enum { MAP_SPARE_SIZE = 64 << 20, MIB = 1 << 20 };

/* Address space only: the file grows as it is filled. */
static const size_t MAP_SIZE = (size_t)1 << 38;
static const size_t LEAST_MAP_SIZE = (size_t)1 << 24;

typedef struct {
    open_file_t *file;
    const store_paths_t *paths;
    const store_options_t *options;
    opening_t *opening;
    failure_t *trouble;
    size_t map_size;
    size_t format_at; /* the offset in the file of the format's value */
    int error;
} opener_t;

bool scrub_pages(pages_t *pages, const sums_t *sums, uint64_t *next, size_t size)
{
    uint64_t left = size / pages->page_size;
    for (uint64_t tried = 0; tried < pages->count && left > 0; tried++) {
        uint64_t page = *next % pages->count;
        *next = page + 1;
        if (sums_in_use(sums, page)) {
            left--;
            if (!page_verify(pages, page)) {
                return false;
            }
        }
    }
    return true;
}

static void announce(const opener_t *opener, const char *activity)
{
    opener->opening->progress.percent = 0;
    opener->opening->activity = activity;
    if (opener->options->log && opener->file->image.size >= WORTH_A_LINE_SIZE) {
        opener->options->log(LOG_NOTICE, "the store %s is being %s", opener->paths->file, activity);
    }
}

static bool create(const opener_t *opener)
{
    const store_paths_t *paths = opener->paths;
    draft_t draft;
    return draft_begin(&draft, paths->draft, 0, opener->trouble) &&
           draft_finish(&draft, paths->sums, NULL, opener->trouble) &&
           draft_install(paths, opener->trouble);
}

static store_condition_t migrate(const opener_t *opener)
{
    const store_paths_t *paths = opener->paths;
    image_t *image = &opener->file->image;
    const version_t *version = image->heads.versions;
    progress_t *progress = &opener->opening->progress;
    failure_t cause = {.text = "it was stopped"};
    draft_t draft;
    announce(opener, "upgraded to a new format");
    if (draft_begin(&draft, paths->draft, draft_size_for(image), &cause)) {
        audit_t audit = {.progress = progress, .take = draft_take, .context = &draft};
        sums_t sums;
        sums_init(&sums, version->last_page + 1);
        bool copied = audit_run(&audit, image, &sums);
        sums_free(&sums);
        image_unmap(image);
        if (!copied && !draft.error) {
            draft_discard(&draft);
        } else {
            opener->opening->activity = "checked after its upgrade";
            if (draft_finish(&draft, paths->sums, progress, &cause) &&
                draft_install(paths, &cause)) {
                return STORE_READY;
            }
        }
        if (audit.is_damaged) {
            *opener->trouble = audit.damage;
            return STORE_DAMAGED;
        }
    }
    failure_set(opener->trouble, false,
                "the store is unchanged, since its upgrade to format %d needs a copy of it: %s",
                STORE_FORMAT, cause.text);
    return STORE_UNAVAILABLE;
}

/* Makes the sums again, and the seal. */
static store_condition_t check_in_full(const opener_t *opener)
{
    open_file_t *file = opener->file;
    audit_t audit = {.progress = &opener->opening->progress};
    sums_t sums;
    sums_init(&sums, file->sums.capacity - 1);
    announce(opener, "checked");
    if (!audit_run(&audit, &file->image, &sums)) {
        sums_free(&sums);
        failure_set(opener->trouble, false, "%s",
                    audit.is_damaged ? audit.damage.text : "the store's check was stopped");
        return audit.is_damaged ? STORE_DAMAGED : STORE_UNAVAILABLE;
    }
    sums_free(&file->sums);
    file->sums = sums;
    file->seal = audit.seal;
    file->is_readable = true;
    unlink(opener->paths->sums);
    sums_save(&file->sums, opener->paths->sums, file->seal.version.last_page);
    if (!file->image.heads.is_sealed && fdatasync(file->image.fd) == 0) {
        heads_write_seal(file->image.fd, &file->seal);
    }
    unlink(opener->paths->damage);
    return STORE_READY;
}

static store_condition_t verify(opener_t *opener)
{
    open_file_t *file = opener->file;
    const image_t *image = &file->image;
    uint64_t mapped = opener->map_size / image->heads.page_size;
    uint64_t numbered = image->heads.versions[0].last_page + 1;
    sums_init(&file->sums, mapped > numbered ? mapped : numbered);
    file->seal = image->heads.seal;
    file->map = image->map;
    file->is_readable =
        image->heads.is_sealed && sums_load(&file->sums, opener->paths->sums, &file->seal);
    if (!audit_heads(image, opener->trouble)) {
        return STORE_DAMAGED;
    }
    if (!file->is_readable || access(opener->paths->damage, F_OK) == 0) {
        store_condition_t condition = check_in_full(opener);
        if (condition != STORE_READY) {
            return condition;
        }
    }
    pages_t pages;
    record_t format;
    pages_init(&pages, image->map, image->size, &file->seal.version, file->sums.of_page);
    if (!scrub_pages(&pages, &file->sums, &(uint64_t){0}, SCRUB_SIZE) ||
        !record_find(&pages, (fact_key_t){0}, STORE_FORMAT, &format) ||
        (!format.value.data &&
         !pages_fail(&pages, pages.version.records.root, "lacks the format"))) {
        describe_fault(&pages, opener->trouble);
        return STORE_DAMAGED;
    }
    opener->format_at = (size_t)(format.value.data - image->map);
    return STORE_READY;
}

/* LMDB does not tell where its map is, and a second one would halve what fits under ulimit -v.
 * But the address of a value whose offset is known gives it away. */
static void find_map(void *argument)
{
    opener_t *opener = argument;
    open_file_t *file = opener->file;
    packed_key_t key = pack_key((fact_key_t){0});
    MDB_txn *lmdb;
    MDB_val format;
    MDB_envinfo info;
    mdb_reader_check(file->environment, NULL);
    if ((opener->error = mdb_txn_begin(file->environment, NULL, MDB_RDONLY, &lmdb))) {
        return;
    }
    if (mdb_txn_id(lmdb) != file->seal.version.commit) {
        opener->error = EBUSY; /* someone has a file open that this one has replaced */
    } else if (!(opener->error = mdb_dbi_open(lmdb, NULL, 0, &file->facts)) &&
               !(opener->error =
                     mdb_get(lmdb, file->facts, &(MDB_val){KEY_SIZE, key.bytes}, &format)) &&
               !(opener->error = mdb_env_info(file->environment, &info))) {
        file->map = (const uint8_t *)format.mv_data - opener->format_at;
        faults_watch(file->map, info.me_mapsize);
    }
    mdb_txn_abort(lmdb);
}

static store_condition_t start_lmdb(opener_t *opener)
{
    open_file_t *file = opener->file;
    image_unmap(&file->image);
    file->map = NULL;
    opener->error = ENOMEM;
    for (size_t size = opener->map_size; opener->error == ENOMEM; size /= 2) {
        opener->error = environment_open(&file->environment, opener->paths->file, size, 0);
        if (size <= LEAST_MAP_SIZE) {
            break;
        }
    }
    if (!opener->error && !faults_guard(find_map, opener)) {
        file->is_readable = false;
        failure_set(opener->trouble, false, "its file changed while it was opened");
        return STORE_DAMAGED;
    }
    if (opener->error) {
        fail_with_error(opener->trouble, "open", opener->paths->file, opener->error);
    }
    return opener->error ? STORE_UNAVAILABLE : STORE_READY;
}

static bool open_image(const opener_t *opener)
{
    const char *path = opener->paths->file;
    image_close(&opener->file->image);
    return image_open(&opener->file->image, path, true, opener->trouble) &&
           image_is_of_known_format(&opener->file->image, path, opener->trouble);
}

static store_condition_t open_locked(opener_t *opener)
{
    const image_t *image = &opener->file->image;
    unlink(opener->paths->draft);
    if ((access(opener->paths->file, F_OK) != 0 && errno == ENOENT && !create(opener)) ||
        !open_image(opener)) {
        return STORE_UNAVAILABLE;
    }
    if (image->format < STORE_FORMAT) {
        store_condition_t condition =
            audit_heads(image, opener->trouble) ? migrate(opener) : STORE_DAMAGED;
        if (condition != STORE_READY || !open_image(opener)) {
            return condition == STORE_READY ? STORE_UNAVAILABLE : condition;
        }
    }
    /* Even a removal needs new pages, so the map must reach beyond the file. */
    size_t spare = opener->map_size / 2 < MAP_SPARE_SIZE ? opener->map_size / 2 : MAP_SPARE_SIZE;
    if (opener->map_size < image->size + spare) {
        opener->map_size = (image->size + spare) / MIB * MIB + MIB;
    }
    store_condition_t condition = verify(opener);
    return condition == STORE_READY ? start_lmdb(opener) : condition;
}

store_condition_t open_file(open_file_t *file, const store_paths_t *paths, int directory,
                            const store_options_t *options, opening_t *opening, failure_t *trouble)
{
    opener_t opener = {.file = file,
                       .paths = paths,
                       .options = options,
                       .opening = opening,
                       .trouble = trouble,
                       .map_size = options->map_size ? options->map_size : MAP_SIZE};
    *file = (open_file_t){.image.fd = -1};
    while (flock(directory, LOCK_SH | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
        opening->activity = "repaired";
        if (opening->progress.cancelled) {
            failure_set(trouble, false, "the store is being repaired");
            return STORE_UNAVAILABLE;
        }
        usleep(LOCK_RETRY_US);
    }
    store_condition_t condition = open_locked(&opener);
    flock(directory, LOCK_UN);
    if (condition == STORE_UNAVAILABLE) {
        close_file(file);
    }
    return condition;
}

void close_file(open_file_t *file)
{
    faults_forget(file->map);
    if (file->environment && !file->is_abandoned) {
        mdb_env_close(file->environment);
    }
    image_close(&file->image);
    sums_free(&file->sums);
    *file = (open_file_t){.image.fd = -1};
}
