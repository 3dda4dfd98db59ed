#include "shim/send/spool_room.h"

#include <dirent.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "proto/base/system.h"
#include "proto/env/spool.h"

enum { ID_LENGTH = 2 * PROCESS_ID_SIZE };

typedef struct {
    char name[ID_LENGTH + sizeof "-4294967295" SPOOL_SUFFIX];
    size_t size;
    int64_t written_s; /* in the end, of its process's newest file */
} entry_t;

static int by_process(const void *left, const void *right)
{
    return memcmp(((const entry_t *)left)->name, ((const entry_t *)right)->name, ID_LENGTH);
}

static int by_age(const void *left, const void *right)
{
    const entry_t *a = left;
    const entry_t *b = right;
    return a->written_s != b->written_s ? (a->written_s > b->written_s ? 1 : -1) : by_process(a, b);
}

static size_t list_files(DIR *listing, buffer_t *entries)
{
    size_t total = 0;
    for (const struct dirent *found; (found = readdir(listing));) {
        entry_t entry = {0};
        struct stat status;
        size_t length = strlen(found->d_name);
        if (length > ID_LENGTH && length < sizeof entry.name &&
            fnmatch("*" SPOOL_SUFFIX, found->d_name, 0) == 0 &&
            stat_at(dirfd(listing), found->d_name, &status, AT_SYMLINK_NOFOLLOW) == 0) {
            memcpy(entry.name, found->d_name, length);
            entry.size = (size_t)status.st_size;
            entry.written_s = status.st_mtime;
            buffer_append(entries, &entry, sizeof entry);
            total += entry.size;
        }
    }
    return total;
}

static void sort_by_silence(entry_t *entries, size_t count)
{
    qsort(entries, count, sizeof *entries, by_process);
    for (size_t first = 0, end = 0; first < count; first = end) {
        int64_t newest = 0;
        for (; end < count && by_process(&entries[first], &entries[end]) == 0; end++) {
            newest = entries[end].written_s > newest ? entries[end].written_s : newest;
        }
        for (size_t i = first; i < end; i++) {
            entries[i].written_s = newest;
        }
    }
    qsort(entries, count, sizeof *entries, by_age);
}

/* A process that has written within this time may be running, and keeps to its own bound. */
enum { SILENT_S = 60 };

static void remove_oldest(int directory, const entry_t *entries, size_t count, size_t excess)
{
    int64_t now_s = (int64_t)(unix_ns() / NS_PER_S);
    int word = openat(directory, SPOOL_GIVEN_UP_NAME,
                      O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0600);
    if (word < 0) {
        return;
    }
    size_t freed = 0;
    for (size_t i = 0; i < count; i++) {
        bool is_first = i == 0 || by_process(&entries[i - 1], &entries[i]) != 0;
        if (is_first && ((freed >= excess && count - i <= SPOOL_FILES_MAX) ||
                         entries[i].written_s > now_s - SILENT_S)) {
            break;
        }
        /* Another process may be making room too. */
        if (unlinkat(directory, entries[i].name, 0) == 0 && is_first) {
            write_all(word, ".", 1);
        }
        freed += entries[i].size;
    }
    close(word);
}

void spool_make_room(const char *directory, size_t room)
{
    DIR *listing = opendir(directory);
    if (!listing) {
        return;
    }
    buffer_t entries = {0};
    size_t total = list_files(listing, &entries);
    size_t count = BUFFER_COUNT(&entries, entry_t);
    if (count > 0 && (total > room || count > SPOOL_FILES_MAX)) {
        sort_by_silence(BUFFER_ITEMS(&entries, entry_t), count);
        remove_oldest(dirfd(listing), BUFFER_ITEMS(&entries, entry_t), count,
                      total > room ? total - room : 0);
    }
    buffer_free(&entries);
    closedir(listing);
}
