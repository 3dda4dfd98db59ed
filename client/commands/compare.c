#include <string.h>

#include "client/commands/listing.h"
#include "client/compare/gate.h"
#include "client/compare/tables.h"
#include "client/daemon/daemon.h"
#include "client/export/html/report.h"
#include "client/output/messages.h"
#include "proto/base/system.h"

enum { ROWS_IN_A_TABLE = 20 };
static const double USUAL_MIN_SHARE = 0.1;

static bool wants(const arguments_t *arguments, const char *format)
{
    return arguments->own_format && strcmp(arguments->own_format, format) == 0;
}

/* `verdict` is NULL without a gate. */
static bool print_changes(const table_t *changes, const arguments_t *arguments, const char *verdict,
                          failure_t *failure)
{
    if (wants(arguments, "html")) {
        return export_html_comparison(changes, verdict, &arguments->selection, arguments->output,
                                      failure);
    }
    if (verdict && wants(arguments, "markdown")) {
        printf("**The comparison %s.**\n\n", verdict);
    }
    if (arguments->format == FORMAT_TABLE) {
        print_comparison(changes, wants(arguments, "markdown"),
                         arguments->limit.given ? (uint64_t)arguments->limit.value
                                                : ROWS_IN_A_TABLE);
    } else {
        print_for_programs(changes, arguments->format);
    }
    return true;
}

static int print_and_judge(const table_t *changes, const arguments_t *arguments)
{
    buffer_t verdict = {0};
    failure_t failure;
    gate_t gate = {arguments->metric ? arguments->metric : "device", arguments->fail_above.value,
                   arguments->min_share.given ? arguments->min_share.value : USUAL_MIN_SHARE};
    int status = arguments->fail_above.given ? gate_judge(changes, gate, &verdict) : STATUS_DONE;
    if (!print_changes(changes, arguments,
                       arguments->fail_above.given ? buffer_text(&verdict) : NULL, &failure)) {
        status = report_failure(&failure);
    } else {
        report_notes(changes);
    }
    if (arguments->fail_above.given) {
        fflush(stdout);
        report("%s", buffer_text(&verdict));
    } else if (arguments->format == FORMAT_TABLE && !wants(arguments, "html")) {
        gate_describe_coverage(changes, gate, &verdict);
        printf(verdict.length ? "\n%s.\n" : "%s", buffer_text(&verdict));
    }
    buffer_free(&verdict);
    return status;
}

/* One window of one job is compared with as long a stretch before it. */
static void add_window_before(given_windows_t *windows)
{
    Track__Window *before = &windows->items[0];
    if (windows->count != 1 || !before->has_from_unix_ns) {
        return;
    }
    windows->items[windows->count++] = *before;
    int64_t end = before->has_to_unix_ns ? before->to_unix_ns : (int64_t)unix_ns();
    SET_FIELD(before, to_unix_ns, before->from_unix_ns);
    before->has_from_unix_ns = before->to_unix_ns > end / 2;
    before->from_unix_ns =
        before->has_from_unix_ns ? before->to_unix_ns - (end - before->to_unix_ns) : 0;
}

static int run_compare(arguments_t *arguments)
{
    failure_t failure;
    if (arguments->own_format && !wants(arguments, "markdown") && !wants(arguments, "html") &&
        !parse_format(arguments->own_format, &arguments->format, &failure)) {
        report("%s, markdown, html", failure.text);
        return STATUS_USAGE;
    }
    if (arguments->output && !wants(arguments, "html")) {
        report("compare takes -o only with --format html; redirect the other formats with >");
        return STATUS_USAGE;
    }
    char *sides[] = {arguments->operands[0], arguments->operands[arguments->operands[1] != NULL],
                     NULL};
    if (strcmp(sides[0], sides[1]) == 0) {
        add_window_before(&arguments->windows);
    }
    if (!arguments->operands[1] && arguments->windows.count < 2) {
        report("compare takes A B, or A with --last or --window; see trackctl compare --help");
        return STATUS_USAGE;
    }
    arguments->operands = sides;
    Track__Request request = request_of("compare", arguments);
    table_t changes = {0};
    int status = daemon_ask(&request, PATIENCE_S, &changes, &failure)
                     ? print_and_judge(&changes, arguments)
                     : report_failure(&failure);
    table_free(&changes);
    return status;
}

const command_t COMPARE_COMMAND = {
    .name = "compare",
    .summary = "show what changed between two runs",
    .description =
        "Compares B with the baseline A: the total device time and each kernel's and label's,\n"
        "compile time, binary size, registers, spills, autotune winners and the environment.\n"
        "A and B are each a label, LABEL~1 (the run "
        "before), LABEL~1..5 (five of them),\n"
        "LABEL@KEY=VALUE, a session's id, or a list of these. A change smaller than NOISE\n"
        "cannot be told from chance; more runs a side lower it.\n"
        "With A alone, it compares two stretches of one job: --last and as long before it,\n"
        "or two --window.\n"
        "With --fail-above, finding nothing to compare is a failure too.\n",
    .examples = "  trackctl compare before after\n"
                "  trackctl compare nightly~1..5 nightly --fail-above 5\n"
                "  trackctl compare server --last 1h\n"
                "  trackctl compare server --window 25h..24h --window 1h..now\n"
                "  trackctl compare ci@commit=abc123 ci --metric compile --format markdown\n"
                "  trackctl compare before after --format html -o report.html\n",
    .takes = TAKES_COMPARISON | TAKES_WINDOW | TAKES_GATE,
    .operands = "A [B]",
    .run = run_compare,
};
