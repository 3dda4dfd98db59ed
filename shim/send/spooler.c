#include "shim/send/spooler.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

#include "proto/base/system.h"
#include "proto/env/spool_frames.h"
#include "shim/host/lock.h"
#include "shim/host/problems.h"
#include "shim/host/settings.h"
#include "shim/send/spool_room.h"
#include "shim/send/thinning.h"

/* Each level halves the ratio of the windows. At the last, it is 0 already, and compiles go. */
enum { LAST_LEVEL = 6, REWRITTEN_MAX_SIZE = 12 << 20 };
static const uint64_t RETRY_NS = 5 * NS_PER_S;

typedef struct {
    unsigned serial;
    size_t size;
} file_t;

/* The oldest files are thinned. When those take half of the room, a sweep thins them again. */
static struct {
    const Track__Process *process;
    spool_t spool;
    Track__ClockAnchor written;
    buffer_t files; /* file_t, the oldest first; the last is in use */
    size_t thinned;
    unsigned level;
    bool is_sweeping;
    size_t swept;
    bool next_is_fresh; /* this sweep has rewritten the file after the swept ones */
    size_t least_size;  /* of the thinned ones, after a sweep at the last level */
    uint64_t retry_at_ns;
} own;

static file_t *file_at(size_t index)
{
    return &BUFFER_ITEMS(&own.files, file_t)[index];
}

static size_t file_count(void)
{
    return BUFFER_COUNT(&own.files, file_t);
}

static size_t size_of_first(size_t count)
{
    size_t size = 0;
    for (size_t i = 0; i < count; i++) {
        size += file_at(i)->size;
    }
    return size;
}

bool spooler_append(const location_t *location, const Track__Process *process,
                    const buffer_t *frames, failure_t *failure)
{
    size_t full_size = settings.spool_size / 16;
    own.spool.full_size = full_size < SPOOL_FILE_SIZE ? full_size : SPOOL_FILE_SIZE;
    own.process = process;
    if (!spool_append(&own.spool, location, process, frames, failure)) {
        return own.spool.error ? FAIL(failure, "%s", strerror(own.spool.error)) : false;
    }
    own.written = clock_anchor_now();
    file_t file = {own.spool.serial, own.spool.size};
    if (file_count() > 0 && file_at(file_count() - 1)->serial == file.serial) {
        *file_at(file_count() - 1) = file;
        return true;
    }
    buffer_append(&own.files, &file, sizeof file);
    own.files.failed = false;
    if (!location->output[0]) {
        spool_make_room(own.spool.directory, SPOOL_SIZES_IN_ALL * settings.spool_size);
    }
    return true;
}

bool spooler_take_removal(void)
{
    bool was_removed = own.spool.was_removed;
    own.spool.was_removed = false;
    return was_removed;
}

static void forget_file(size_t index)
{
    memmove(file_at(index), file_at(index + 1), (file_count() - index - 1) * sizeof(file_t));
    buffer_truncate(&own.files, own.files.length - sizeof(file_t));
    own.thinned -= index < own.thinned;
    own.swept -= index < own.swept;
}

/* Opens and locks it. -1 if it is busy, or if it is gone, and then it is forgotten. */
static int claim_file(size_t index, char path[PATH_MAX])
{
    int fd = spool_file_path(path, &own.spool, own.process, file_at(index)->serial)
                 ? open(path, O_RDWR | O_CLOEXEC | O_NOFOLLOW)
                 : -1;
    struct stat status;
    if (fd < 0 && errno == ENOENT) {
        forget_file(index);
        own.retry_at_ns = 0;
        own.level = own.thinned > 0 ? own.level : 0;
    } else if (fd >= 0 && ((flock(fd, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) ||
                           stat_fd(fd, &status) != 0 || status.st_nlink == 0)) {
        close(fd);
        fd = -1;
    }
    return fd;
}

/* A damaged frame is left out, and the daemon notes that its batch has not arrived. */
static bool read_batches(int fd, thinning_t *thinning)
{
    buffer_t file = {0};
    uint64_t key = spool_key_of(own.process);
    bool is_read = buffer_read_fd(&file, fd, SIZE_MAX);
    for (size_t at = 0; is_read && at < file.length;) {
        size_t size = spool_frame_verify(file.data + at, file.length - at, key);
        Track__Frame *frame = size ? frame_unpack(file.data + at, size) : NULL;
        is_read = frame || size == 0;
        if (frame && frame->body_case == TRACK__FRAME__BODY_BATCH && frame->batch->clock) {
            thinning_add(thinning, frame->batch);
        }
        frame_free(frame);
        at += size ? size : 1;
    }
    buffer_free(&file);
    return is_read;
}

static bool replace_file(const char *path, int old_fd, const buffer_t *contents)
{
    char draft[PATH_MAX + sizeof ".new"];
    snprintf(draft, sizeof draft, "%s.new", path);
    struct stat old;
    int fd =
        stat_fd(old_fd, &old) == 0
            ? open(draft, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC | O_NOFOLLOW, old.st_mode & 0777)
            : -1;
    if (fd < 0) {
        return false;
    }
    bool written = write_all(fd, contents->data, contents->length);
    if (close(fd) != 0 || !written || rename(draft, path) != 0) {
        unlink(draft);
        return false;
    }
    return true;
}

static bool thin_contents(const int *fds, size_t count, buffer_t *contents, losses_t *losses)
{
    axis_t axis = {slot_of_clock(own.process, &own.written), WINDOW_RATIO >> own.level};
    buffer_t frames = {0};
    thinning_t *thinning =
        thinning_begin(own.process, axis, own.level < LAST_LEVEL, &frames, losses);
    if (!thinning) {
        return false;
    }
    bool is_read = read_batches(fds[0], thinning) && (count == 1 || read_batches(fds[1], thinning));
    thinning_end(thinning);
    spool_append_head(contents, own.process);
    spool_frames_seal(contents, &frames, spool_key_of(own.process));
    buffer_free(&frames);
    return is_read && !contents->failed;
}

/* Puts one file in place of one or two. A kill between the two steps leaves batches that are there
 * twice, which is harmless. */
static bool rewrite(size_t index, size_t count)
{
    own.retry_at_ns = monotonic_ns() + RETRY_NS;
    char paths[2][PATH_MAX];
    int fds[2];
    size_t claimed = 0;
    while (claimed < count && (fds[claimed] = claim_file(index + claimed, paths[claimed])) >= 0) {
        claimed++;
    }
    buffer_t contents = {0};
    losses_t losses = {0};
    bool is_done = claimed == count && thin_contents(fds, count, &contents, &losses) &&
                   replace_file(paths[0], fds[0], &contents);
    if (is_done) {
        own.retry_at_ns = 0;
        file_at(index)->size = contents.length;
        if (count == 2) {
            unlink(paths[1]);
            forget_file(index + 1);
        }
        problem_count(PROBLEM_SPOOL_THINNED, losses.batches, NULL);
        problem_count(PROBLEM_LABEL_SPANS_DROPPED, losses.label_changes, NULL);
        problem_count(PROBLEM_EVENTS_DROPPED, losses.events, NULL);
    }
    buffer_free(&contents);
    for (size_t i = 0; i < claimed; i++) {
        flock(fds[i], LOCK_UN);
        close(fds[i]);
    }
    return is_done;
}

static bool fits_with_next(size_t index)
{
    return file_at(index)->size + file_at(index + 1)->size <= REWRITTEN_MAX_SIZE;
}

static void sweep(void)
{
    if (own.swept >= own.thinned) {
        own.is_sweeping = false;
        size_t size = size_of_first(own.thinned);
        own.least_size = own.level == LAST_LEVEL ? size : 0;
        /* Compiles go only if nothing else makes room. */
        size_t enough = settings.spool_size / (own.level + 1 < LAST_LEVEL ? 4 : 2);
        own.level += size > enough && own.level < LAST_LEVEL;
    } else if (own.swept + 1 < own.thinned && fits_with_next(own.swept)) {
        own.next_is_fresh = rewrite(own.swept, 2);
    } else if (!own.next_is_fresh) {
        own.next_is_fresh = rewrite(own.swept, 1);
    } else {
        own.swept++;
        own.next_is_fresh = false;
    }
}

void spooler_thin(void)
{
    size_t room = settings.spool_size;
    if (!own.is_sweeping && size_of_first(file_count()) <= room - room / 8) {
        return;
    }
    if (monotonic_ns() < own.retry_at_ns) {
        return;
    }
    size_t size = size_of_first(own.thinned);
    if (own.is_sweeping) {
        sweep();
    } else if (size > room / 2 && size > own.least_size + own.least_size / 4) {
        own.is_sweeping = true;
        own.swept = 0;
        own.next_is_fresh = false;
    } else if (own.thinned + 1 < file_count()) {
        if (own.thinned > 0 && fits_with_next(own.thinned - 1)) {
            rewrite(own.thinned - 1, 2);
        } else {
            own.thinned += rewrite(own.thinned, 1);
        }
    }
}

void spooler_reset_in_child(void)
{
    ABANDON(own.files);
    memset(&own, 0, sizeof own);
}
