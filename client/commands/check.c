#include "client/cli/command.h"
#include "client/daemon/maintenance.h"
#include "client/output/messages.h"

static int run_check(arguments_t *arguments)
{
    (void)arguments;
    failure_t failure;
    become_maintenance("--verify", NULL, &failure);
    return report_failure(&failure);
}

const command_t CHECK_COMMAND = {
    .name = "check",
    .summary = "verify the store",
    .description =
        "Verifies every page and record of the store, while the daemon runs or without one.\n"
        "It exits with 1 if the store is damaged. The system's store needs sudo.\n",
    .examples = "  trackctl check\n",
    .run = run_check,
};
