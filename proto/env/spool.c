#include "proto/env/spool.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

#include "proto/base/system.h"
#include "proto/env/spool_frames.h"

/* A file is also left for a new one when trackctl has it. */
enum { FILES_TRIED_MAX = 8 };

static bool own_path(char path[PATH_MAX], const spool_t *spool, const Track__Process *process,
                     const char *before, unsigned number, const char *after)
{
    char id[2 * PROCESS_ID_SIZE + 1];
    hex_encode(id, process->id.data, PROCESS_ID_SIZE);
    if (snprintf(path, PATH_MAX, "%s/%s%s%u%s", spool->directory, id, before, number, after) >=
        PATH_MAX) {
        errno = ENAMETOOLONG;
        return false;
    }
    return true;
}

bool spool_file_path(char path[PATH_MAX], const spool_t *spool, const Track__Process *process,
                     unsigned serial)
{
    return own_path(path, spool, process, "-", serial, SPOOL_SUFFIX);
}

void spool_append_head(buffer_t *file, const Track__Process *process)
{
    buffer_t hello = {0};
    frame_append_hello(&hello, process, false);
    buffer_append_text(file, SPOOL_MAGIC);
    spool_frames_seal(file, &hello, 0);
    buffer_free(&hello);
}

static bool write_frames(spool_t *spool, int fd, const Track__Process *process,
                         const buffer_t *frames)
{
    buffer_t sealed = {0};
    if (spool->size == 0) {
        spool_append_head(&sealed, process);
    }
    spool_frames_seal(&sealed, frames, spool_key_of(process));
    errno = ENOMEM;
    bool written = !sealed.failed && write_all(fd, sealed.data, sealed.length);
    int cause = errno;
    if (written) {
        spool->size += sealed.length;
    } else if (ftruncate(fd, (off_t)spool->size) != 0) {
        spool->serial++;
        spool->size = 0;
    }
    buffer_free(&sealed);
    errno = cause;
    return written;
}

/* False with errno set. */
static bool append_to_a_file(spool_t *spool, bool is_output, const Track__Process *process,
                             const buffer_t *frames)
{
    size_t full_size = spool->full_size ? spool->full_size : SPOOL_FILE_SIZE;
    for (int tried = 0; tried < FILES_TRIED_MAX; tried++, spool->serial++, spool->size = 0) {
        char path[PATH_MAX];
        if (!spool_file_path(path, spool, process, spool->serial)) {
            return false;
        }
        int fd = open(path, O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC | O_NOFOLLOW,
                      is_output ? 0666 : 0600);
        if (fd < 0) {
            return false;
        }
        struct stat status;
        bool usable = (flock(fd, LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK) &&
                      stat_fd(fd, &status) == 0 && status.st_nlink > 0 &&
                      (size_t)status.st_size < full_size;
        if (usable) {
            spool->was_removed |= is_output && (size_t)status.st_size < spool->size;
            spool->size = (size_t)status.st_size;
        }
        bool written = usable && write_frames(spool, fd, process, frames);
        int cause = errno;
        /* Closing is not enough: a fork meanwhile would keep the lock. */
        flock(fd, LOCK_UN);
        /* A network file system reports a full disk only now. */
        if (close(fd) != 0 && written && errno != EBADF) {
            spool->serial++;
            spool->size = 0;
            return false;
        }
        if (usable) {
            errno = cause;
            return written;
        }
    }
    errno = EBUSY;
    return false;
}

static void update_mark(spool_t *spool, const Track__Process *process)
{
    char path[PATH_MAX];
    if (spool->error == spool->marked_error) {
        return;
    }
    if (spool->marked_error &&
        own_path(path, spool, process, SPOOL_FAILED_MARK, (unsigned)spool->marked_error, "")) {
        unlink(path);
    }
    int fd = -1;
    if (spool->error &&
        own_path(path, spool, process, SPOOL_FAILED_MARK, (unsigned)spool->error, "") &&
        (fd = open(path, O_WRONLY | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0666)) >= 0) {
        close(fd);
    }
    spool->marked_error = fd >= 0 ? spool->error : 0;
}

bool spool_append(spool_t *spool, const location_t *location, const Track__Process *process,
                  const buffer_t *frames, failure_t *failure)
{
    /* An output directory is read from outside a container too, so there the umask decides. */
    bool is_output = location->output[0];
    memcpy(spool->directory, location->output, sizeof spool->directory);
    spool->error = 0;
    if (!(is_output ||
          (location_prepare(location, failure) &&
           path_join(spool->directory, location->directory, SPOOL_DIRECTORY_NAME, failure))) ||
        !make_directories(spool->directory, is_output ? 0777 : 0700, failure)) {
        return false;
    }
    spool->error = append_to_a_file(spool, is_output, process, frames) ? 0 : errno;
    if (is_output) {
        update_mark(spool, process);
    }
    return spool->error == 0 ||
           FAIL(failure, "cannot write into %.800s: %s", spool->directory, strerror(spool->error));
}
