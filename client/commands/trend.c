#include <string.h>

#include "client/commands/listing.h"
#include "client/compare/history.h"
#include "client/export/html/report.h"
#include "client/output/messages.h"

static int run_trend(arguments_t *arguments)
{
    failure_t failure;
    bool is_html = arguments->own_format && strcmp(arguments->own_format, "html") == 0;
    if (arguments->own_format && !is_html &&
        !parse_format(arguments->own_format, &arguments->format, &failure)) {
        report("%s, html", failure.text);
        return STATUS_USAGE;
    }
    if (arguments->output && !is_html) {
        report("trend takes -o only with --format html; redirect the other formats with >");
        return STATUS_USAGE;
    }
    Track__Request request = request_of("trend", arguments);
    SET_FIELD(&request, details, arguments->format == FORMAT_TABLE);
    table_t steps = {0};
    bool done = daemon_ask(&request, PATIENCE_S, &steps, &failure);
    if (done && is_html) {
        done = export_html_trend(&steps, request.operands[0], arguments->output, &failure);
    } else if (done && arguments->format == FORMAT_TABLE) {
        print_history(&steps, arguments->limit.given ? (size_t)arguments->limit.value
                                                     : TABLE_ROWS_BY_DEFAULT);
    } else if (done) {
        print_for_programs(&steps, arguments->format);
    }
    if (done) {
        report_notes(&steps);
    }
    table_free(&steps);
    return done ? STATUS_DONE : report_failure(&failure);
}

const command_t TREND_COMMAND = {
    .name = "trend",
    .summary = "show the steps in a label's history",
    .description =
        "Finds the steps and the slow drifts in device time, compile time and binary size,\n"
        "over all the sessions of LABEL that ended well. SESSION is the first after a step.\n"
        "It takes 5 sessions, and 2 on each side of a step.\n",
    .examples = "  trackctl trend nightly\n"
                "  trackctl trend nightly/gemm --metric device --since 30d\n"
                "  trackctl trend nightly --format html -o trend.html\n",
    .takes = TAKES_COMPARISON | TAKES_TREND,
    .operands = "LABEL",
    .run = run_trend,
};
