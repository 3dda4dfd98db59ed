#include <sys/stat.h>

#include "client/cli/command.h"
#include "client/cycles/merge.h"
#include "client/export/destination.h"
#include "client/output/messages.h"

static bool check_file(const char *option, const char *path, const char *output, failure_t *failure)
{
    struct stat in;
    struct stat out;
    if (!path) {
        return FAIL_USAGE(failure, "ipc needs --%s; see trackctl ipc --help", option);
    }
    return !output || stat(path, &in) != 0 || stat(output, &out) != 0 || in.st_dev != out.st_dev ||
           in.st_ino != out.st_ino ||
           FAIL_USAGE(failure, "--output is the file of --%s; choose another", option);
}

static int run_ipc(arguments_t *arguments)
{
    const char *output = arguments->output;
    arena_t arena;
    arena_init(&arena);
    traced_launch_t launch;
    buffer_t regions = {0};
    buffer_t scopes = {0};
    buffer_t pairs = {0};
    size_t unsampled = 0;
    destination_t destination;
    failure_t failure;
    bool done =
        check_file("chrome-trace", arguments->chrome_trace, output, &failure) &&
        check_file("cutracer-trace", arguments->cutracer_trace, output, &failure) &&
        check_file("cutracer-log", arguments->cutracer_log, output, &failure) &&
        read_cutracer_log(arguments->cutracer_log, arguments->kernel_hash,
                          arguments->cutracer_trace, &launch, &arena, &failure) &&
        read_histogram(arguments->cutracer_trace, &regions, &arena, &failure) &&
        read_proton_trace(arguments->chrome_trace, launch.kernel, &scopes, &arena, &failure) &&
        merge_scopes_and_regions(&launch, &scopes, &regions, &pairs, &unsampled, &failure) &&
        destination_open(&destination, output, &failure);
    if (done) {
        print_pairs(destination.out, &pairs);
        done = destination_close(&destination, true, &failure);
    }
    if (done && unsampled > 0) {
        report(
            "note: warps left out because the trace lacks them, as when Proton samples warps: %zu",
            unsampled);
    }
    buffer_free(&regions);
    buffer_free(&scopes);
    buffer_free(&pairs);
    arena_free(&arena);
    return done ? STATUS_DONE : report_failure(&failure);
}

const command_t IPC_COMMAND = {
    .name = "ipc",
    .summary = "instructions per cycle, from Proton's and CUTracer's traces",
    .description =
        "Writes a CSV with the instructions per cycle of each warp and region of one launch.\n"
        "The cycles come from Proton's intra-kernel trace, and the instructions from CUTracer's\n"
        "histogram. A warp's k-th scope is its region k, so scopes must not nest. It uses no\n"
        "daemon.\n",
    .examples =
        "  trackctl ipc --chrome-trace add.chrome_trace --cutracer-log cutracer_main.log \\\n"
        "      --cutracer-trace kernel_7fa21c3_iter0_add_hist.csv --output ipc.csv\n",
    .takes = TAKES_TRACES,
    .run = run_ipc,
};
