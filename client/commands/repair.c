#include "client/cli/command.h"
#include "client/daemon/maintenance.h"
#include "client/output/messages.h"

static int run_repair(arguments_t *arguments)
{
    (void)arguments;
    failure_t failure;
    become_maintenance("--repair", NULL, &failure);
    return report_failure(&failure);
}

const command_t REPAIR_COMMAND = {
    .name = "repair",
    .summary = "keep what is whole of a damaged store",
    .description =
        "Replaces a damaged store with one that has every session that is whole, and names\n"
        "the others. The damaged file is kept beside it, and a running daemon takes up the\n"
        "new one by itself. A store that is whole is left alone. The system's needs sudo.\n",
    .examples = "  trackctl repair\n"
                "  sudo trackctl repair\n",
    .run = run_repair,
};
