#include "client/daemon/handover.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

#include "client/daemon/upload.h"
#include "client/output/messages.h"
#include "proto/base/system.h"
#include "proto/env/spool.h"

enum { LOCK_POLL_US = 2000 };

/* Another trackctl may be handing it over; our query should see the result. */
static bool lock_file(int fd, int patience_s)
{
    uint64_t deadline = monotonic_ns() + (uint64_t)patience_s * NS_PER_S;
    while (flock(fd, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
        if (monotonic_ns() > deadline) {
            return false;
        }
        usleep(LOCK_POLL_US);
    }
    return true;
}

static void set_aside(const char *path, const failure_t *reason)
{
    char aside[PATH_MAX + sizeof ".rejected"];
    snprintf(aside, sizeof aside, "%s.rejected", path);
    report("a spool file is kept as %s: %s", rename(path, aside) == 0 ? aside : path, reason->text);
}

/* False if the daemon is in no state to take more. */
static bool hand_over_file(upload_t *to, const char *path)
{
    int fd = open(path, O_RDWR | O_CLOEXEC | O_NOFOLLOW);
    if (fd < 0 && errno == ENOENT) {
        return true;
    }
    buffer_t contents = {0};
    struct stat status;
    failure_t failure;
    bool going = true;
    if (fd < 0 || !lock_file(fd, to->patience_s) || fstat(fd, &status) != 0 ||
        !buffer_read_fd(&contents, fd, status.st_nlink > 0 ? SIZE_MAX : 0)) {
        report("the spool file %s is left for later, so results may be incomplete: %s", path,
               strerror(errno));
    } else if (contents.length == 0 || upload_file(to, &contents, &failure)) {
        if (status.st_nlink > 0) {
            unlink(path);
        }
    } else if (to->is_too_new) {
        if (to->files_waiting++ == 0) {
            report("the spool file %s waits, so results may be incomplete: %s", path, failure.text);
        }
    } else if (failure.wrong_usage) {
        set_aside(path, &failure);
    } else {
        report("the spool is left for later, so results may be incomplete: %s", failure.text);
        going = false;
    }
    buffer_free(&contents);
    if (fd >= 0) {
        close(fd);
    }
    return going;
}

static int is_spool_file(const struct dirent *entry)
{
    return fnmatch("*" SPOOL_SUFFIX, entry->d_name, 0) == 0;
}

static void report_given_up(const char *directory)
{
    char path[PATH_MAX];
    struct stat status;
    if (path_join(path, directory, SPOOL_GIVEN_UP_NAME, &(failure_t){0}) &&
        lstat(path, &status) == 0 && unlink(path) == 0 && status.st_size > 0) {
        report("the spool was full, so the records of its oldest processes were given up: %jd; "
               "keep a daemon running, or raise TRACK_SPOOL_SIZE",
               (intmax_t)status.st_size);
    }
}

void hand_over_spool(const location_t *location, int patience_s)
{
    upload_t to = {.location = location, .patience_s = patience_s};
    char directory[PATH_MAX];
    failure_t failure;
    if (!path_join(directory, location->directory, SPOOL_DIRECTORY_NAME, &failure) ||
        access(directory, F_OK) != 0) {
        return;
    }
    struct dirent **entries = NULL;
    int count = 0;
    if (!location_prepare(location, &failure)) {
        report("%s", failure.text);
    } else if ((count = scandir(directory, &entries, is_spool_file, versionsort)) < 0) {
        report("cannot read %s, so results may be incomplete: %s", directory, strerror(errno));
    }
    report_given_up(directory);
    bool going = true;
    for (int i = 0; i < count; i++) {
        char path[PATH_MAX];
        going = going && path_join(path, directory, entries[i]->d_name, &failure) &&
                hand_over_file(&to, path);
        free(entries[i]);
    }
    free(entries);
}
