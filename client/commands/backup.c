#include "client/cli/command.h"
#include "client/daemon/maintenance.h"
#include "client/output/messages.h"

static int run_backup(arguments_t *arguments)
{
    failure_t failure;
    become_maintenance("--backup", arguments->operands[0], &failure);
    return report_failure(&failure);
}

const command_t BACKUP_COMMAND = {
    .name = "backup",
    .summary = "copy the store, while it is in use",
    .description =
        "Writes a verified, compacted copy of the store to PATH: a new file, or a directory\n"
        "to put store.mdb in. To restore it, stop the daemon and copy it over store.mdb.\n"
        "The system's store needs sudo.\n",
    .examples = "  trackctl backup monday.mdb\n"
                "  trackctl stop && cp monday.mdb ~/.local/state/trackd/store.mdb\n",
    .operands = "PATH",
    .run = run_backup,
};
