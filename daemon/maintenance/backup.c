#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "daemon/maintenance/maintenance.h"
#include "daemon/store/file/draft.h"

static bool name_files(const char *target, char path[PATH_MAX], char partial[PATH_MAX],
                       failure_t *failure)
{
    struct stat status;
    bool is_directory = stat(target, &status) == 0 && S_ISDIR(status.st_mode);
    snprintf(path, PATH_MAX, "%s%s", target, is_directory ? "/" STORE_FILE_NAME : "");
    if (snprintf(partial, PATH_MAX, "%s.partial", path) >= PATH_MAX) {
        return FAIL(failure, "the path %.200s... is too long; choose a shorter one", target);
    }
    return lstat(path, &status) != 0 ||
           FAIL(failure,
                "%s exists, and a backup replaces nothing; remove it, or choose another name",
                path);
}

static bool copy(guest_t *guest, const char *path, const char *partial, failure_t *failure)
{
    draft_t draft;
    audit_t audit = {.take = draft_take, .context = &draft};
    if (!guest_act_as_owner(guest, false)) {
        return FAIL(failure, "cannot act as root again: %s", strerror(errno));
    }
    if (!draft_begin(&draft, partial, draft_size_for(&guest->image), failure)) {
        return false;
    }
    if (!check_guest(guest, &audit, failure) && !draft.error) {
        guest_act_as_owner(guest, false);
        draft_discard(&draft);
        return false;
    }
    guest_let_go(guest);
    if (!draft_finish(&draft, NULL, NULL, failure)) {
        return false;
    }
    struct stat status;
    if (rename(partial, path) != 0 || stat(path, &status) != 0) {
        failure_set(failure, false, "cannot write %s: %s; choose another name", path,
                    strerror(errno));
        unlink(partial);
        return false;
    }
    sync_directory_of(path);
    printf(
        "copied %s to %s (%.1f MiB)\nto restore them, stop the daemon and copy that file over %s\n",
        sessions_counted(draft.sessions), path, (double)status.st_size / (1 << 20),
        guest->paths.file);
    return true;
}

bool maintenance_back_up(const char *directory, const char *target, failure_t *failure)
{
    char path[PATH_MAX];
    char partial[PATH_MAX];
    guest_t guest;
    if (!name_files(target, path, partial, failure)) {
        return false;
    }
    bool done =
        guest_open(&guest, directory, false, failure) && copy(&guest, path, partial, failure);
    guest_close(&guest);
    return done;
}
