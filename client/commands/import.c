#include <dirent.h>
#include <errno.h>
#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

#include "client/commands/listing.h"
#include "client/daemon/daemon.h"
#include "client/daemon/output_marks.h"
#include "client/daemon/upload.h"
#include "client/output/messages.h"
#include "proto/env/spool.h"

typedef struct {
    upload_t upload;
    bool failed;
    bool given_up; /* the daemon is in no state to take more */
} import_t;

static void refuse(import_t *import, const char *path, const char *reason, const char *remedy)
{
    report("cannot import %s: %s%s", path, reason, remedy);
    import->failed = true;
}

/* Appends up to `limit` bytes, unpacked if the file is gzipped. */
static bool read_more(gzFile file, buffer_t *contents, size_t limit, failure_t *failure)
{
    enum { STEP = 1 << 20 };
    for (size_t got = 1; got > 0 && contents->length < limit;) {
        size_t before = contents->length;
        size_t step = limit - before < STEP ? limit - before : STEP;
        void *room = buffer_extend(contents, step);
        require_memory(room);
        got = gzfread(room, 1, step, file);
        buffer_truncate(contents, before + got);
    }
    int cause = errno;
    int error;
    gzerror(file, &error);
    return error == Z_OK ||
           (error == Z_ERRNO ? FAIL_USAGE(failure, "%s", strerror(cause))
                             : FAIL_USAGE(failure, "its gzip data is damaged or cut short, so none "
                                                   "of it was stored; copy it again"));
}

/* In a folder, what is not trackd's is skipped. Returns whether the file was one to import. */
static bool import_file(import_t *import, const char *path, bool is_in_folder)
{
    bool is_spool = is_in_folder && fnmatch("*" SPOOL_SUFFIX, path, 0) == 0;
    gzFile file = strcmp(path, "-") == 0 ? gzdopen(dup(STDIN_FILENO), "rb") : gzopen(path, "rbe");
    if (!file) {
        /* Its process may have just merged it into another. */
        if (!is_spool || errno != ENOENT) {
            refuse(import, path, strerror(errno), "; check the path and its permissions");
        }
        return true;
    }
    buffer_t contents = {0};
    failure_t failure;
    bool is_read = read_more(file, &contents, FIRST_LINE_SIZE, &failure);
    bool is_skipped = is_read && is_in_folder && !is_spool && !file_may_be_of_trackd(&contents);
    bool is_just_made = is_read && is_spool && contents.length == 0;
    if (is_skipped) {
        report("skipped %s: it is neither a bundle nor a spool file", path);
    } else if (!is_just_made && !(is_read && file_check_first_line(&contents, &failure) &&
                                  read_more(file, &contents, SIZE_MAX, &failure) &&
                                  upload_file(&import->upload, &contents, &failure))) {
        refuse(import, path, failure.text, "");
        import->given_up = !failure.wrong_usage && !import->upload.is_too_new;
    }
    buffer_free(&contents);
    gzclose(file);
    return !is_skipped;
}

static int may_hold_records(const struct dirent *entry)
{
    return strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0 &&
           !output_mark_error(entry->d_name);
}

static bool import_entry(import_t *import, const char *folder, const char *name)
{
    char path[PATH_MAX];
    failure_t failure;
    struct stat status;
    if (!path_join(path, folder, name, &failure)) {
        refuse(import, folder, failure.text, "");
        return true;
    }
    if (stat(path, &status) == 0 && !S_ISREG(status.st_mode)) {
        report("skipped %s: it is %s", path,
               S_ISDIR(status.st_mode) ? "a folder; name it to import it" : "not a plain file");
        return false;
    }
    return import_file(import, path, true);
}

static void import_path(import_t *import, const char *path)
{
    struct dirent **entries = NULL;
    int count = scandir(path, &entries, may_hold_records, versionsort);
    if (count < 0) {
        import_file(import, path, false);
        return;
    }
    bool has_records = false;
    for (int i = 0; i < count; i++) {
        has_records |= import->given_up || import_entry(import, path, entries[i]->d_name);
        free(entries[i]);
    }
    free(entries);
    output_marks_report(path, 0);
    if (!has_records) {
        refuse(import, path, "it holds no bundle and no .spool file",
               "; name the directory of run --output, or one of bundles");
    }
}

static int run_import(arguments_t *arguments)
{
    location_t location;
    failure_t failure;
    if (!daemon_locate(&location, &failure)) {
        return report_failure(&failure);
    }
    import_t import = {
        .upload = {.location = &location, .patience_s = PATIENCE_S, .is_import = true}};
    for (char **path = arguments->operands; *path && !import.given_up; path++) {
        import_path(&import, *path);
    }
    pair_list_t *sessions = &import.upload.sessions;
    for (size_t i = 0; i < sessions->count; i++) {
        BUFFER_PUSH(&arguments->sessions, char *, sessions->items[i]->key);
    }
    static const listing_t LISTING = {.request = "sessions",
                                      .view = SESSIONS_VIEW,
                                      .title = "imported:\n",
                                      .when_empty = "nothing imported"};
    int status =
        sessions->count > 0 && !import.given_up ? run_listing(&LISTING, arguments) : STATUS_DONE;
    pair_list_free(sessions);
    return import.failed ? STATUS_FAILED : status;
}

const command_t IMPORT_COMMAND = {
    .name = "import",
    .summary = "take in bundles, and the files of run --output",
    .description =
        "Reads bundles, spool files and directories of them; - is stdin. Files may be gzipped,\n"
        "or joined with cat. One job's files from several nodes merge into one session.\n"
        "Importing twice changes nothing, and a later export replaces an earlier. The files\n"
        "are left as they are.\n",
    .examples = "  trackctl import /shared/job-1234\n"
                "  trackctl import node1.bundle node2.bundle\n"
                "  ssh node1 trackctl export --format bundle | trackctl import -\n",
    .takes = TAKES_FORMAT,
    .operands = "PATH...",
    .run = run_import,
};
