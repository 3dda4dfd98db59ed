#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "client/commands/listing.h"
#include "client/daemon/daemon.h"
#include "client/daemon/handover.h"
#include "client/daemon/upload.h"
#include "client/output/messages.h"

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

static void import_file(import_t *import, const char *path, bool may_be_empty)
{
    buffer_t contents = {0};
    failure_t failure;
    if (!(strcmp(path, "-") == 0 ? buffer_read_fd(&contents, STDIN_FILENO, SIZE_MAX)
                                 : buffer_read_file(&contents, path, SIZE_MAX))) {
        refuse(import, path, strerror(errno), "; check the path and its permissions");
    } else if ((contents.length > 0 || !may_be_empty) &&
               !upload_file(&import->upload, &contents, &failure)) {
        refuse(import, path, failure.text, "");
        import->given_up = !failure.wrong_usage;
    }
    buffer_free(&contents);
}

static void import_path(import_t *import, const char *path)
{
    struct dirent **entries = NULL;
    int count = scandir(path, &entries, is_spool_file, versionsort);
    if (count < 0) {
        import_file(import, path, false);
    } else if (count == 0) {
        refuse(import, path, "it holds no .spool file",
               "; name the directory of run --output, or each bundle");
    }
    for (int i = 0; i < count; i++) {
        char file[PATH_MAX];
        failure_t failure;
        if (!path_join(file, path, entries[i]->d_name, &failure)) {
            refuse(import, path, failure.text, "");
        } else if (!import->given_up) {
            import_file(import, file, true); /* its process may have only just made it */
        }
        free(entries[i]);
    }
    free(entries);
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
        "Reads bundles, spool files and directories of run --output; - is stdin. One job's\n"
        "files from several nodes merge into one session. Importing twice changes nothing,\n"
        "and a later export replaces an earlier. The files are left as they are.\n",
    .examples = "  trackctl import /shared/job-1234\n"
                "  trackctl import node1.bundle node2.bundle\n"
                "  ssh node1 trackctl export --format bundle | trackctl import -\n",
    .takes = TAKES_FORMAT,
    .operands = "PATH...",
    .run = run_import,
};
