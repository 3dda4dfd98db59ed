#include "client/cli/command.h"
#include "client/daemon/daemon.h"
#include "client/output/messages.h"

static int run_stop(arguments_t *arguments)
{
    (void)arguments;
    bool was_running = false;
    failure_t failure;
    if (!daemon_stop(&was_running, &failure)) {
        return report_failure(&failure);
    }
    puts(was_running ? "stopped" : "no daemon was running");
    return STATUS_DONE;
}

const command_t STOP_COMMAND = {
    .name = "stop",
    .summary = "stop your private daemon",
    .description =
        "Stops your private daemon, which otherwise exits after ten idle minutes. Nothing\n"
        "is lost: running jobs spool their records until a trackctl command starts it again.\n",
    .examples = "  trackctl stop\n",
    .run = run_stop,
};
