#include "client/cli/options.h"

#include <string.h>

const option_t OPTIONS[] = {
    {TAKES_RECORDING, OPTION_LABEL, "label", "LABEL",
     "a name, which may hold / (default: the script's)"},
    {TAKES_RECORDING, OPTION_SESSION, "session", "ID",
     "runs with the same id share a session (default: a new one)"},
    {TAKES_RECORDING, OPTION_TAG, "tag", "KEY=VALUE", "a tag, such as the commit; may be repeated"},
    {TAKES_RECORDING, OPTION_KERNEL, "kernel", "GLOBS",
     "record only these kernels, by Triton's or the driver's name"},
    {TAKES_RECORDING, OPTION_TIMING, "timing", "MODE",
     "auto (sampled on NVIDIA, off on Intel), off, sampled or all"},
    {TAKES_RECORDING, OPTION_CAPTURE, "capture", "LIST",
     "detail that costs time or space: " CAPTURE_CHOICES},
    {TAKES_RECORDING, OPTION_COLD, "cold", NULL, "run with empty Triton and Inductor caches"},
    {TAKES_RECORDING, OPTION_OUTPUT, "output", "DIR",
     "write files for trackctl import, and use no daemon"},
    {TAKES_RECORDING, OPTION_QUIET, "quiet", NULL, "print no summary"},
    {TAKES_SELECTION, OPTION_LABEL, "label", "REF",
     "LABEL and all below it, LABEL~1 (the run before),\nLABEL~1..5, LABEL@KEY=VALUE, a glob, or a "
     "session's id"},
    {TAKES_SELECTION, OPTION_SESSION, "session", "ID",
     "the session with this id, or this start of an id"},
    {TAKES_SELECTION | TAKES_COMPARISON, OPTION_KERNEL, "kernel", "GLOBS",
     "only these kernels, such as 'matmul*,*gemm*'"},
    {TAKES_SELECTION | TAKES_COMPARISON, OPTION_RANK, "rank", "N", "only this rank"},
    {TAKES_SELECTION | TAKES_COMPARISON, OPTION_TAG, "tag", "KEY=VALUE",
     "every session with this tag"},
    {TAKES_SELECTION | TAKES_COMPARISON, OPTION_SINCE, "since", "WHEN",
     "every session since 2h, 03:12, 2026-03-01 or the like"},
    {TAKES_SELECTION | TAKES_COMPARISON, OPTION_UNTIL, "until", "WHEN", "every session until then"},
    {TAKES_SELECTION | TAKES_COMPARISON, OPTION_ALL, "all", NULL,
     "every matching session, not only the latest"},
    {TAKES_SELECTION | TAKES_COMPARISON, OPTION_USER, "user", "NAME",
     "that user's sessions, or all; for root and the group trackd"},
    {TAKES_GROUPING, OPTION_BY, "by", "KEYS",
     "label, kernel, variant, grid, block, graph, rank, device,\nhost, session, callsite (default: "
     "label,variant,grid)"},
    {TAKES_COMPILE_OPTIONS, OPTION_BY, "by", "KEYS",
     "add up by stage, pass, function, kernel, status, label,\nrank or session"},
    {TAKES_COMPILE_OPTIONS, OPTION_DETAILS, "details", NULL,
     "add each compile's stack and passes to JSON and CSV"},
    {TAKES_STAGE, OPTION_IR, "ir", "STAGE",
     "print one text: python, ttir, ttgir, llir, ptx or the like"},
    {TAKES_EXPORT, OPTION_OWN_FORMAT, "format", "FORMAT", "one of those above"},
    {TAKES_TRACES, OPTION_CHROME_TRACE, "chrome-trace", "PATH", "Proton's intra-kernel trace"},
    {TAKES_TRACES, OPTION_CUTRACER_TRACE, "cutracer-trace", "PATH",
     "CUTracer's histogram, kernel_*_hist.csv"},
    {TAKES_TRACES, OPTION_CUTRACER_LOG, "cutracer-log", "PATH", "CUTracer's main log"},
    {TAKES_TRACES, OPTION_KERNEL_HASH, "kernel-hash", "HEX",
     "CUTracer's hash (default: that in the histogram's name)"},
    {TAKES_EXPORT | TAKES_TRACES, OPTION_OUTPUT, "output", "PATH",
     "where to write, instead of stdout; also -o"},
    {TAKES_COMPARISON, OPTION_METRIC, "metric", "METRIC",
     "only device, compile or size (with registers and spills)"},
    {TAKES_COMPARISON, OPTION_FAIL_ABOVE, "fail-above", "PCT",
     "exit with 3 if the metric, by default device, grew by more"},
    {TAKES_COMPARISON, OPTION_LIMIT, "limit", "N", "at most N rows in each table; 0 for all"},
    {TAKES_COMPARISON, OPTION_OWN_FORMAT, "format", "FORMAT",
     "table (the default), markdown, html, json, jsonl or csv"},
    {TAKES_COMPARISON, OPTION_OUTPUT, "output", "PATH", "where to write the html; also -o"},
    {TAKES_OPERATORS, OPTION_BACKEND, "backend", "NAME", "only triton's launches, or only torch's"},
    {TAKES_OPERATORS, OPTION_OPERATOR, "operator", "GLOBS",
     "only these operators, and what is below them"},
    {TAKES_REFRESH, OPTION_INTERVAL, "interval", "SECONDS", "the time between frames (default: 1)"},
    {TAKES_REFRESH, OPTION_FRAMES, "frames", "N", "quit after N frames"},
    {TAKES_ORDER, OPTION_SORT, "sort", "FIELD",
     "a JSON field or a word of one; +FIELD goes up, -FIELD down"},
    {TAKES_ORDER | TAKES_LIMIT, OPTION_LIMIT, "limit", "N", "at most N rows; 0 for all"},
    {TAKES_FORMAT, OPTION_FORMAT, "format", "FORMAT", "table (the default), json, jsonl or csv"},
    {0},
};
_Static_assert(COUNT_OF(OPTIONS) <= OPTIONS_MAX, "the parser has room for them all");

static void print_option(const option_t *option)
{
    enum { HELP_COLUMN = 25 };
    int column = printf("  --%s %s", option->name, option->value ? option->value : "");
    for (const char *line = option->help; *line; column = 0) {
        int length = (int)strcspn(line, "\n");
        printf("%*s%.*s\n", HELP_COLUMN - column, "", length, line);
        line += length + (line[length] == '\n');
    }
}

void print_command_help(const command_t *command)
{
    const char *operands =
        command->takes & TAKES_RECORDING ? "-- COMMAND [ARGUMENTS]" : command->operands;
    printf("usage: trackctl %s%s%s%s\n\n%s\n", command->name, command->takes ? " [OPTIONS]" : "",
           operands ? " " : "", operands ? operands : "", command->description);
    fputs(command->takes ? "options:\n" : "", stdout);
    for (const option_t *option = OPTIONS; option->name; option++) {
        if (command->takes & option->group) {
            print_option(option);
        }
    }
    printf("%sexamples:\n%s", command->takes ? "\n" : "", command->examples);
}
