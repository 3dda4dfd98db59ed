#include "proto/env/spool.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

#include "proto/base/system.h"

/* A file is left for a new one when trackctl has it, or when it is this large. */
enum { FILE_FULL_SIZE = 16 << 20, FILES_TRIED_MAX = 8 };

static bool file_path(char path[PATH_MAX], const char *directory, const Track__Process *process,
                      unsigned serial, failure_t *failure)
{
    char id[2 * PROCESS_ID_SIZE + 1];
    hex_encode(id, process->id.data, PROCESS_ID_SIZE);
    char name[sizeof id + sizeof "-4294967295" SPOOL_SUFFIX];
    snprintf(name, sizeof name, "%s-%u" SPOOL_SUFFIX, id, serial);
    return path_join(path, directory, name, failure);
}

static bool write_frames(int fd, off_t size, const Track__Process *process, const buffer_t *frames)
{
    buffer_t head = {0};
    if (size == 0) {
        buffer_append_text(&head, SPOOL_MAGIC);
        frame_append_hello(&head, process, false);
    }
    bool written = !head.failed && write_all(fd, head.data, head.length) &&
                   write_all(fd, frames->data, frames->length);
    int cause = errno;
    if (!written && ftruncate(fd, size) != 0) {
        cause = errno;
    }
    buffer_free(&head);
    errno = cause;
    return written;
}

bool spool_append(const location_t *location, const Track__Process *process, unsigned *serial,
                  const buffer_t *frames, failure_t *failure)
{
    char directory[PATH_MAX];
    /* An output directory is read from outside a container too, so there the umask decides. */
    bool is_output = location->output[0];
    memcpy(directory, location->output, sizeof directory);
    if (!(is_output ||
          (location_prepare(location, failure) &&
           path_join(directory, location->directory, SPOOL_DIRECTORY_NAME, failure))) ||
        !make_directories(directory, is_output ? 0777 : 0700, failure)) {
        return false;
    }
    for (int tried = 0; tried < FILES_TRIED_MAX; tried++, ++*serial) {
        char path[PATH_MAX];
        if (!file_path(path, directory, process, *serial, failure)) {
            return false;
        }
        int fd = open(path, O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC | O_NOFOLLOW,
                      is_output ? 0666 : 0600);
        if (fd < 0) {
            return FAIL(failure, "cannot open %s: %s", path, strerror(errno));
        }
        struct stat status;
        bool usable = (flock(fd, LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK) &&
                      stat_fd(fd, &status) == 0 && status.st_nlink > 0 &&
                      status.st_size < FILE_FULL_SIZE;
        bool written = usable && (write_frames(fd, status.st_size, process, frames) ||
                                  FAIL(failure, "cannot write %s: %s", path, strerror(errno)));
        /* Closing is not enough: a fork meanwhile would keep the lock. */
        flock(fd, LOCK_UN);
        close(fd);
        if (usable) {
            return written;
        }
    }
    return FAIL(failure, "no file in %s can be written to", directory);
}
