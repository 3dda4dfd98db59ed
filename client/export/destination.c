#include "client/export/destination.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static bool fail_to_write(const char *path, int cause, failure_t *failure)
{
    return FAIL(failure, "cannot write %.800s: %s; choose another file with -o", path,
                strerror(cause));
}

static FILE *open_unfinished(destination_t *destination)
{
    snprintf(destination->unfinished, sizeof destination->unfinished, "%s.XXXXXX",
             destination->path);
    int fd = mkstemp(destination->unfinished);
    mode_t mask = umask(0);
    umask(mask);
    if (fd >= 0) {
        fchmod(fd, 0666 & ~mask);
    }
    return fd < 0 ? NULL : fdopen(fd, "w");
}

bool destination_open(destination_t *destination, const char *path, failure_t *failure)
{
    *destination = (destination_t){.out = stdout};
    if (!path || strcmp(path, "-") == 0) {
        return true;
    }
    if (!realpath(path, destination->path) &&
        snprintf(destination->path, PATH_MAX, "%s", path) >= PATH_MAX) {
        return fail_to_write(path, ENAMETOOLONG, failure);
    }
    struct stat status;
    bool is_special = stat(path, &status) == 0 && !S_ISREG(status.st_mode);
    destination->out = is_special ? fopen(path, "we") : open_unfinished(destination);
    return destination->out || fail_to_write(path, errno, failure);
}

bool destination_close(destination_t *destination, failure_t *failure)
{
    if (destination->out == stdout) {
        return true; /* main checks it */
    }
    const char *unfinished = destination->unfinished;
    bool written = !ferror(destination->out);
    written = fclose(destination->out) == 0 && written &&
              (!unfinished[0] || rename(unfinished, destination->path) == 0);
    int cause = errno;
    if (!written && unfinished[0]) {
        unlink(unfinished);
    }
    return written || fail_to_write(destination->path, cause, failure);
}
