#include "client/daemon/output_marks.h"

#include <dirent.h>
#include <string.h>

#include "client/output/messages.h"
#include "proto/base/system.h"
#include "proto/env/spool.h"

int output_mark_error(const char *name)
{
    enum { ERROR_MAX = 4095 };
    const char *mark = strstr(name, SPOOL_FAILED_MARK);
    uint64_t error;
    return mark && mark - name == 2L * PROCESS_ID_SIZE &&
                   parse_unsigned(mark + strlen(SPOOL_FAILED_MARK), ERROR_MAX, &error)
               ? (int)error
               : 0;
}

bool output_marks_report(const char *directory, int64_t since_unix_s)
{
    DIR *listing = opendir(directory);
    size_t marks = 0;
    int cause = 0;
    for (const struct dirent *entry; listing && (entry = readdir(listing));) {
        int error = output_mark_error(entry->d_name);
        struct stat status;
        if (error && fstatat(dirfd(listing), entry->d_name, &status, 0) == 0 &&
            status.st_mtime >= since_unix_s) {
            marks++;
            cause = error;
        }
    }
    if (listing) {
        closedir(listing);
    }
    if (marks > 0) {
        report("%zu %s could not write into %s, so %s last records are missing: %s", marks,
               marks == 1 ? "process" : "processes", directory, marks == 1 ? "its" : "their",
               strerror(cause));
    }
    return marks > 0;
}
