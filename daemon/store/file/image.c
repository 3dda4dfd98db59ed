#include "daemon/store/file/image.h"

#include <endian.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "daemon/store/file/faults.h"
#include "daemon/store/file/records.h"
#include "proto/base/system.h"
#include "proto/env/location.h"

enum { NOTE_SIZE = 256, LEAVES_SAMPLED = 1024 };

bool store_paths_init(store_paths_t *paths, const char *directory, failure_t *failure)
{
    snprintf(paths->directory, sizeof paths->directory, "%s", directory);
    return path_join(paths->file, directory, STORE_FILE_NAME, failure) &&
           path_join(paths->lock, directory, STORE_FILE_NAME "-lock", failure) &&
           path_join(paths->sums, directory, STORE_FILE_NAME "-sums", failure) &&
           path_join(paths->damage, directory, STORE_FILE_NAME "-damage", failure) &&
           path_join(paths->draft, directory, STORE_FILE_NAME "-draft", failure);
}

void damage_note_write(const store_paths_t *paths, const char *what)
{
    int fd = open(paths->damage, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (fd >= 0) {
        dprintf(fd, "%s\n", what);
        close(fd);
    }
}

bool damage_note_read(const store_paths_t *paths, failure_t *what)
{
    int fd = open(paths->damage, O_RDONLY | O_CLOEXEC | O_NOFOLLOW);
    if (fd < 0) {
        return false;
    }
    char note[NOTE_SIZE] = "";
    bool has_text = read(fd, note, sizeof note - 1) > 0;
    close(fd);
    note[strcspn(note, "\n")] = 0;
    failure_set(what, false, "%s", has_text ? note : "a check has found so");
    return true;
}

bool fail_as_damaged(failure_t *failure, const char *path, const char *what)
{
    return FAIL(failure,
                "the store %.600s is damaged: %.200s; run trackctl repair, which keeps the file "
                "and every session that is whole",
                path, what);
}

static const char *remedy_for(int error)
{
    switch (error) {
    case ENOSPC:
    case EDQUOT:
    case EFBIG:
    case EIO: /* what LMDB makes of a short write */
        return "free some space, or remove sessions with trackctl delete";
    case MDB_MAP_FULL:
    case ENOMEM:
        return "raise the limit of ulimit -v, or remove sessions with trackctl delete";
    default:
        return "it needs a writable local file system with working locks: choose such a directory "
               "(TRACK_DIR, or trackd --dir)";
    }
}

bool fail_with_error(failure_t *failure, const char *action, const char *path, int error)
{
    return FAIL(failure, "cannot %s the store %s: %s; %s", action, path, mdb_strerror(error),
                remedy_for(error));
}

/* 0 if it cannot be read. */
static uint64_t stated_format(const image_t *image)
{
    const version_t *version = &image->heads.versions[0];
    pages_t pages;
    record_t record;
    uint64_t format = 0;
    if (image->heads.count > 0) {
        pages_init(&pages, image->map, image->size, version, NULL);
        if (record_find(&pages, (fact_key_t){0}, 1, &record) && record.value.data) {
            memcpy(&format, record.value.data, sizeof format);
        }
    }
    return be64toh(format);
}

static bool has_checksums(const image_t *image)
{
    pages_t pages;
    version_t all = {.free.page_size = (uint32_t)image->heads.page_size, .last_page = UINT32_MAX};
    pages_init(&pages, image->map, image->size, &all, NULL);
    for (uint64_t number = META_PAGES, leaves = 0; number < pages.count && leaves < LEAVES_SAMPLED;
         number++) {
        page_t page;
        record_t record;
        if (page_open(&pages, number, &page) && page.is_leaf) {
            leaves++;
            if (record_at(&pages, &page, page.nodes - 1, 2, &record) && record.digest != 0) {
                return true;
            }
        }
    }
    return false;
}

/* The record that states it may be the damaged one. */
static uint64_t find_format(const image_t *image)
{
    uint64_t stated = stated_format(image);
    if (stated > STORE_FORMAT) {
        return stated;
    }
    if (image->heads.seal.format != 0) {
        return image->heads.seal.format;
    }
    return stated != 1 && has_checksums(image) ? 2 : 1;
}

bool image_open(image_t *image, const char *path, bool for_sealing, failure_t *failure)
{
    *image = (image_t){.fd = open(path, (for_sealing ? O_RDWR : O_RDONLY) | O_CLOEXEC)};
    struct stat status;
    if (image->fd < 0) {
        return fail_with_error(failure, "open", path, errno);
    }
    /* Before the size, which a commit raises first. */
    image->heads = heads_read(image->fd);
    void *map = NULL;
    if (fstat(image->fd, &status) != 0 ||
        (status.st_size > 0 && (map = mmap(NULL, (size_t)status.st_size, PROT_READ, MAP_SHARED,
                                           image->fd, 0)) == MAP_FAILED)) {
        fail_with_error(failure, "map", path, errno);
        image_close(image);
        return false;
    }
    image->map = map;
    image->map_size = image->size = (uint64_t)status.st_size;
    if (map) {
        faults_watch(map, image->map_size);
    }
    image->format = find_format(image);
    return true;
}

void image_unmap(image_t *image)
{
    if (image->map) {
        faults_forget(image->map);
        munmap((void *)image->map, image->map_size);
    }
    image->map = NULL;
}

void image_close(image_t *image)
{
    image_unmap(image);
    if (image->fd >= 0) {
        close(image->fd);
    }
    image->fd = -1;
}

bool image_format_may_be_damaged(const image_t *image)
{
    return image->heads.is_sealed && image->heads.seal.format <= STORE_FORMAT;
}

bool image_is_of_known_format(const image_t *image, const char *path, failure_t *failure)
{
    return image->format <= STORE_FORMAT ||
           FAIL(failure,
                "the store %s has format %llu, and this trackd reads up to %d; upgrade trackd%s",
                path, (unsigned long long)image->format, STORE_FORMAT,
                image_format_may_be_damaged(image)
                    ? ", or if no later one has used the store, run trackctl repair"
                    : "");
}

static void on_assertion(MDB_env *environment, const char *message)
{
    (void)environment;
    (void)message;
    faults_escape();
}

int environment_open(MDB_env **environment, const char *path, size_t map_size, unsigned flags)
{
    *environment = NULL;
    int error = mdb_env_create(environment);
    if (!error &&
        ((error = mdb_env_set_assert(*environment, on_assertion)) ||
         (error = mdb_env_set_mapsize(*environment, map_size)) ||
         (error = mdb_env_open(*environment, path, MDB_NOSUBDIR | MDB_NOTLS | flags, 0600)))) {
        mdb_env_close(*environment);
        *environment = NULL;
    }
    return error;
}
