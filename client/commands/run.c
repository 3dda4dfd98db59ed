#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>

#include "client/cli/command.h"
#include "client/daemon/daemon.h"
#include "client/daemon/output_marks.h"
#include "client/export/exports.h"
#include "client/output/messages.h"
#include "client/run/cold_caches.h"
#include "client/run/gpu_watch.h"
#include "client/run/preload.h"
#include "client/run/recording.h"
#include "client/run/summary.h"
#include "client/run/survivors.h"
#include "client/run/suspects.h"
#include "client/run/workload.h"
#include "proto/base/system.h"
#include "proto/env/launchers.h"
#include "proto/env/secrets.h"
#include "proto/env/spool.h"

/* trackctl is a process of the session too: it alone knows how the command ended. */
static void describe_runner(process_identity_t *identity, const arguments_t *arguments)
{
    process_identity_init(identity, getenv("TRACK_SESSION"), clock_anchor_now());
    Track__Process *runner = &identity->message;
    SET_FIELD(runner, role, TRACK__PROCESS__ROLE__RUNNER);
    runner->label = getenv("TRACK_LABEL");
    runner->n_tags = arguments->tags.count;
    runner->tags = arguments->tags.items;
    static pair_list_t variables;
    const char *restarts = environment_value(RESTARTS_VARIABLE);
    require_memory(!restarts || pair_list_set(&variables, RESTARTS_VARIABLE,
                                              strlen(RESTARTS_VARIABLE), restarts));
    runner->n_environment = variables.count;
    runner->environment = variables.items;
    while (arguments->operands[runner->n_command]) {
        runner->n_command++;
    }
    runner->command = command_mask_secrets(arguments->operands, runner->n_command);
    require_memory(runner->command);
}

static void append_batch(buffer_t *frames, Track__Batch batch)
{
    static uint64_t numbers_given;
    Track__ClockAnchor clock = clock_anchor_now();
    SET_FIELD(&batch, number, ++numbers_given);
    batch.clock = &clock;
    Track__Frame frame = TRACK__FRAME__INIT;
    frame.body_case = TRACK__FRAME__BODY_BATCH;
    frame.batch = &batch;
    frame_append(frames, &frame);
    require_memory(!frames->failed);
}

/* Only those of this run's own processes: other runs may share the session. */
static void write_track_reports(const Track__Process *runner)
{
    char own_name[ANCESTOR_SIZE];
    process_name_as_ancestor(runner->pid, runner->incarnation, own_name);
    Track__Selection selection = TRACK__SELECTION__INIT;
    selection.n_sessions = 1;
    selection.sessions = (char **)&runner->session;
    selection.below = own_name;
    SET_FIELD(&selection, wanting_reports, true);
    failure_t failure;
    if (!write_requested_reports(&selection, &failure)) {
        report("TRITON_TRACK_DUMP: %s", failure.text);
    }
}

static bool deliver(const Track__Process *runner, const buffer_t *frames, bool durably,
                    failure_t *failure)
{
    location_hints_t hints = {.track_output = environment_value("TRACK_OUTPUT")};
    location_t location;
    static spool_t spool;
    if (!hints.track_output) {
        return daemon_deliver(runner, frames, durably, failure);
    }
    bool delivered = location_resolve(&hints, &location, failure) &&
                     spool_append(&spool, &location, runner, frames, failure);
    if (spool.was_removed) {
        spool.was_removed = false;
        report("%s was removed or emptied during the run, so it has only what was written since",
               hints.track_output);
    }
    return delivered;
}

static void deliver_gpu_histories(Track__Batch *batch, void *runner)
{
    buffer_t frames = {0};
    if (batch->n_gpu_histories > 0) {
        append_batch(&frames, *batch);
        deliver(runner, &frames, true, &(failure_t){0}); /* the last delivery names any failure */
    }
    buffer_free(&frames);
}

static void conclude(const Track__Process *runner, bool quiet, bool watched_gpus)
{
    const char *output = environment_value("TRACK_OUTPUT");
    if (!output) {
        write_track_reports(runner);
    } else {
        /* A file's time comes from a coarser clock. */
        output_marks_report(output, (int64_t)(runner->clock->unix_ns / NS_PER_S) - 1);
    }
    if (!quiet && !output) {
        print_summary(runner->session, watched_gpus);
    } else if (!quiet) {
        report("session %s is in files; read it with trackctl import %s", runner->session, output);
    }
}

/* Inside a launcher, the ranks share a session, and the first speaks for all. */
static bool is_further_rank(void)
{
    char unused[NEW_SESSION_ID_SIZE];
    places_t places = places_read(environment_value);
    return launcher_session_id(environment_value, unused) && places_innermost(&places).rank > 0;
}

/* Nothing that happens to the daemon changes the workload's course, or its status. */
static int attend(pid_t workload, const Track__Process *runner, bool quiet)
{
    buffer_t frames = {0};
    append_batch(&frames, (Track__Batch)TRACK__BATCH__INIT);
    failure_t at_start = {0};
    if (!deliver(runner, &frames, false, &at_start)) {
        report("%s", at_start.text);
    }
    gpu_watch_start(runner->session, deliver_gpu_histories, (void *)runner);
    int wait_status = workload_wait(workload);
    survivors_await();
    Track__Batch last = TRACK__BATCH__INIT;
    gpu_watch_stop(&last);

    Track__Ending ending = TRACK__ENDING__INIT;
    ending.how =
        WIFSIGNALED(wait_status) ? TRACK__ENDING__HOW__SIGNALLED : TRACK__ENDING__HOW__EXITED;
    SET_FIELD(&ending, status, workload_shell_status(wait_status));
    last.ending = &ending;
    append_batch(&frames, last);
    failure_t at_end;
    if (!deliver(runner, &frames, true, &at_end)) {
        if (strcmp(at_end.text, at_start.text) != 0) {
            report("%s", at_end.text);
        }
    } else {
        conclude(runner, quiet || is_further_rank(), last.n_gpu_histories > 0);
        if (!quiet && !environment_value("TRACK_OUTPUT")) {
            print_suspects(runner);
        }
    }
    buffer_free(&frames);
    return wait_status;
}

static int run_run(arguments_t *arguments)
{
    failure_t failure;
    char caches[PATH_MAX];
    if (!export_recording_settings(arguments, &failure) || !export_preload_variables(&failure) ||
        (arguments->cold && !cold_caches_make(caches, &failure))) {
        return report_failure(&failure);
    }
    process_identity_t runner;
    describe_runner(&runner, arguments);
    if (!environment_value("TRACK_OUTPUT")) {
        daemon_prepare();
    }
    pid_t workload = workload_start(arguments->operands);
    int wait_status = workload < 0 ? 0 : attend(workload, &runner.message, arguments->quiet);
    if (arguments->cold) {
        cold_caches_remove(caches);
    }
    free(runner.message.command);
    return workload < 0 ? -workload : workload_imitate(wait_status);
}

const command_t RUN_COMMAND = {
    .name = "run",
    .summary = "record a command",
    .description =
        "Records what COMMAND and its children compile and launch, with no change to them.\n"
        "It passes on stdin, signals and the exit status, and prints a summary to stderr,\n"
        "with the suspects of any GPU error.\n",
    .examples = "  trackctl run -- python bench.py\n"
                "  trackctl run --label nightly/gemm --tag commit=abc123 -- python bench.py\n"
                "  trackctl run --kernel 'matmul*' --timing all -- python bench.py\n"
                "  trackctl run --cold --capture ir,passes -- python bench.py\n"
                "  srun trackctl run --output /shared/job -- python train.py\n",
    .takes = TAKES_RECORDING,
    .run = run_run,
};
