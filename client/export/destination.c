#include "client/export/destination.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "client/export/compression.h"
#include "client/export/progress.h"
#include "proto/base/buffer.h"

static const char *volatile file_under_way;

static void remove_and_die(int signal_number)
{
    if (file_under_way) {
        unlink(file_under_way);
    }
    signal(signal_number, SIG_DFL);
    raise(signal_number);
}

static void remove_on_signals(const char *path)
{
    static const int SIGNALS[] = {SIGHUP, SIGINT, SIGQUIT, SIGTERM};
    file_under_way = path;
    for (size_t i = 0; i < COUNT_OF(SIGNALS); i++) {
        if (signal(SIGNALS[i], remove_and_die) == SIG_IGN) {
            signal(SIGNALS[i], SIG_IGN);
        }
    }
    signal(SIGXFSZ, SIG_IGN); /* it comes back as an error from the write */
}

static bool fail_to_write(const char *path, int cause, failure_t *failure)
{
    return FAIL(failure, "cannot write %.800s: %s; choose another file with -o", path,
                strerror(cause));
}

static FILE *open_unfinished(destination_t *destination)
{
    snprintf(destination->unfinished, sizeof destination->unfinished, "%s.XXXXXX",
             destination->path);
    remove_on_signals(destination->unfinished);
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
        progress_allow(!isatty(STDOUT_FILENO));
        return true;
    }
    if (compression_of(path) == UNKNOWN_COMPRESSION) {
        return FAIL_USAGE(failure,
                          "cannot compress as %s; end the name with .gz or .zst, or use a pipe",
                          strrchr(path, '.'));
    }
    if (!realpath(path, destination->path) &&
        snprintf(destination->path, PATH_MAX, "%s", path) >= PATH_MAX) {
        return fail_to_write(path, ENAMETOOLONG, failure);
    }
    struct stat status;
    bool is_special = stat(path, &status) == 0 && !S_ISREG(status.st_mode);
    FILE *file = is_special ? fopen(path, "we") : open_unfinished(destination);
    if (!file) {
        file_under_way = NULL;
        return fail_to_write(path, errno, failure);
    }
    destination->out = compressing(file, compression_of(path));
    progress_allow(true);
    return true;
}

bool destination_close(destination_t *destination, bool is_whole, failure_t *failure)
{
    progress_erase();
    if (destination->out == stdout) {
        return is_whole; /* main checks the writes */
    }
    const char *unfinished = destination->unfinished;
    bool written = !ferror(destination->out);
    written = fclose(destination->out) == 0 && written && is_whole &&
              (!unfinished[0] || rename(unfinished, destination->path) == 0);
    int cause = errno;
    if (!written && unfinished[0]) {
        unlink(unfinished);
    }
    file_under_way = NULL;
    return written || (is_whole && fail_to_write(destination->path, cause, failure));
}
