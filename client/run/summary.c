#include "client/run/summary.h"

#include <stdlib.h>
#include <string.h>

#include "client/daemon/daemon.h"
#include "client/output/answer.h"
#include "client/output/messages.h"
#include "client/output/units.h"
#include "client/output/views/query_view.h"
#include "client/output/views/summary_view.h"
#include "proto/base/text.h"

enum { TOP_ROWS = 10, TOP_LABELS = 6 };

static bool ask(const char *command, const char *session, uint64_t limit, table_t *answer,
                failure_t *failure)
{
    Track__Selection selection = TRACK__SELECTION__INIT;
    selection.n_sessions = 1;
    selection.sessions = (char **)&session;
    Track__Request request = TRACK__REQUEST__INIT;
    request.command = (char *)command;
    request.selection = &selection;
    SET_FIELD(&request, limit, limit);
    SET_FIELD(&request, layout, TRACK__REQUEST__LAYOUT__TABLE);
    request.n_by = strcmp(command, "compiles") == 0;
    request.by = (char *[]){"status"};
    return daemon_ask(&request, PATIENCE_OF_RUN_S, answer, failure);
}

static void append_compiles_of(buffer_t *line, const table_t *compiles, const char *kind,
                               const char *status, const char *words)
{
    int64_t count = 0;
    int64_t ns = 0;
    for (size_t row = 0; row < table_rows(compiles); row++) {
        if (table_is(compiles, row, "kind", kind) && table_is(compiles, row, "status", status)) {
            count += table_integer(compiles, row, "compiles");
            ns += table_integer(compiles, row, "compile_ns");
        }
    }
    if (count > 0) {
        buffer_append_text(line, line->length ? ", " : "");
        append_counted(line, count, words, words);
    }
    if (ns > 0) {
        buffer_append_text(line, " in ");
        append_duration(line, ns);
    }
}

static void print_compiles(const table_t *compiles)
{
    buffer_t line = {0};
    append_compiles_of(&line, compiles, "triton", "compiled", "compiled");
    append_compiles_of(&line, compiles, "triton", "cached", "read from the cache");
    append_compiles_of(&line, compiles, "triton", "failed", "failed");
    append_compiles_of(&line, compiles, "triton", "unfinished", "unfinished");
    append_compiles_of(&line, compiles, "triton", "running", "still compiling");
    append_compiles_of(&line, compiles, "triton", "no compile seen", "loaded with no compile seen");
    int64_t load_ns = 0;
    for (size_t row = 0; row < table_rows(compiles); row++) {
        load_ns += table_integer(compiles, row, "load_ns");
    }
    if (load_ns > 0) {
        buffer_append_text(&line, "; launchers and loading took ");
        append_duration(&line, load_ns);
    }
    fprintf(stderr, "Triton variants: %s\n", line.length ? buffer_text(&line) : "no compile seen");
    buffer_clear(&line);
    append_compiles_of(&line, compiles, "module build", "compiled", "built");
    append_compiles_of(&line, compiles, "module build", "failed", "failed");
    append_compiles_of(&line, compiles, "module build", "unfinished", "unfinished");
    if (line.length > 0) {
        fprintf(stderr, "Device modules: %s\n", buffer_text(&line));
    }
    buffer_free(&line);
}

static void explain_no_launches(bool compiled, bool failed)
{
    static const char LOST[] =
        "  - launches were lost: a process that is killed, aborts or calls exit_group itself\n"
        "    loses those of its last 50 ms\n";
    const char *kernels = getenv("TRACK_KERNELS");
    report(compiled ? "no kernel launch was seen. That may be because:"
                    : "no kernel launch or compile was seen. That may be because:");
    if (failed) {
        fputs("  - the command failed before its first launch\n", stderr);
        fputs(LOST, stderr);
    }
    if (kernels && kernels[0]) {
        fputs("  - no kernel matches --kernel, whose globs must cover the whole mangled name\n",
              stderr);
    }
    fputs("  - the command launched nothing on an NVIDIA, AMD or Intel GPU, the kinds that are "
          "recorded\n",
          stderr);
    if (!compiled) {
        fputs(
            "  - the work ran where LD_PRELOAD does not reach: through sudo, ssh or env -i, in a\n"
            "    container, or in a static or setuid program (see trackctl env --help)\n",
            stderr);
    }
    if (!failed) {
        fputs(LOST, stderr); /* then it is the least likely */
    }
}

static void print_launches(const table_t *launches, const char *session)
{
    print_query_table(stderr, launches);
    uint64_t left_out = launches->head->total_rows - table_rows(launches);
    buffer_t line = {0};
    if (left_out > 0) {
        append_counted(&line, (int64_t)left_out, "more row", "more rows");
        buffer_append_text(&line, ": trackctl query --session ");
        text_append_printable(&line, session);
        fprintf(stderr, "%s\n", buffer_text(&line));
    }
    buffer_free(&line);
}

static void print_where_time_went(const char *session)
{
    table_t labels = {0};
    failure_t failure;
    if (!ask("summary", session, TOP_LABELS, &labels, &failure)) {
        report("no verdict: %s", failure.text);
    } else if (table_rows(&labels) > 0) {
        fputc('\n', stderr);
        print_aligned(stderr, &labels, SUMMARY_VIEW);
        print_summary_verdict(stderr, &labels);
    }
    table_free(&labels);
}

static bool has_any_stall(const char *session)
{
    table_t causes = {0};
    failure_t failure;
    bool has_any = ask("why", session, 1, &causes, &failure) && table_rows(&causes) > 0;
    table_free(&causes);
    return has_any;
}

static void print_title(const table_t *sessions)
{
    buffer_t count = {0};
    append_counted(&count, table_integer(sessions, 0, "launches"), "launch", "launches");
    const char *state = table_text(sessions, 0, "state");
    report("session %s (%s): %s%s", table_text(sessions, 0, "session"),
           table_text(sessions, 0, "label"), buffer_text(&count),
           state && strcmp(state, "running") == 0
               ? " so far; some of its processes are still running"
               : "");
    buffer_free(&count);
}

void print_summary(const char *session, bool watched_gpus)
{
    table_t sessions = {0};
    table_t compiles = {0};
    table_t launches = {0};
    failure_t failure = {.text = "the daemon does not have the session"};
    if (!ask("sessions", session, 0, &sessions, &failure) || table_rows(&sessions) != 1 ||
        !ask("compiles", session, 0, &compiles, &failure) ||
        !ask("query", session, TOP_ROWS, &launches, &failure)) {
        report("no summary: %s", failure.text);
    } else {
        print_title(&sessions);
        if (table_rows(&compiles) + table_rows(&launches) > 0) {
            print_compiles(&compiles);
        }
        if (table_rows(&launches) > 0) {
            print_launches(&launches, session);
        } else {
            explain_no_launches(table_rows(&compiles) > 0 || has_any_stall(session),
                                table_integer(&sessions, 0, "exit_status") != 0);
        }
        print_where_time_went(session);
        report_notes(&launches);
        if (watched_gpus && launches.is_from_older_daemon) {
            report("note: the daemon is too old to keep the GPUs' clocks and other processes; "
                   "restart it (trackctl stop)");
        }
    }
    table_free(&sessions);
    table_free(&compiles);
    table_free(&launches);
}
