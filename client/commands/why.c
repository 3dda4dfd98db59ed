#include <string.h>

#include "client/commands/listing.h"
#include "client/output/cells.h"
#include "client/output/lines.h"
#include "client/output/messages.h"
#include "client/output/units.h"

enum { BREAKS_SHOWN_MAX = 3 };

static void append_value(buffer_t *out, const char *text)
{
    json_t *value = parse_json(text);
    if (value) {
        append_short_value(out, value);
    } else {
        buffer_append_text(out, text && text[0] ? text : "absent");
    }
    json_decref(value);
}

static void append_first_line(buffer_t *out, const char *text)
{
    buffer_printf(out, "%.*s", (int)strcspn(text, "\n"), text);
}

static void render_latest_change(const table_t *table, size_t row, size_t column, buffer_t *out)
{
    (void)column;
    const char *before = table_text(table, row, "last_before");
    const char *after = table_text(table, row, "last_after");
    const char *difference = table_text(table, row, "difference");
    if (after) {
        append_value(out, before);
        buffer_append_text(out, " -> ");
        append_value(out, after);
    } else if (before) {
        buffer_append_text(out, "was ");
        append_value(out, before);
    } else if (difference) {
        buffer_append_text(out, difference);
    }
}

static bool is_frame(const table_t *table, size_t row)
{
    return table_is(table, row, "compiler", "torch.compile");
}

static void render_subject(const table_t *table, size_t row, size_t column, buffer_t *out)
{
    (void)column;
    size_t kernel;
    if (table_text(table, row, "kernel") && table_find_column(table, "kernel", &kernel)) {
        render_compiled_name(table, row, kernel, out);
    }
    if (is_frame(table, row)) {
        buffer_printf(out, "%s(%s)", out->length ? " " : "", table_text(table, row, "frame"));
    }
}

static void render_compiler(const table_t *table, size_t row, size_t column, buffer_t *out)
{
    render_by_type(table, row, column, out);
    append_field(out, ": ", table, row, "step");
}

static void render_frame(const table_t *table, size_t row, size_t column, buffer_t *out)
{
    if (!is_frame(table, row)) {
        render_by_type(table, row, column, out);
    }
}

/* Where the kernel's name has taken its place. */
static void render_source(const table_t *table, size_t row, size_t column, buffer_t *out)
{
    if (table_text(table, row, "kernel_names")) {
        render_file_and_line(table, row, column, out);
    }
}

static void render_blocked(const table_t *table, size_t row, size_t column, buffer_t *out)
{
    buffer_append_text(out, table_integer(table, row, "unfinished") > 0 ? ">" : "");
    render_by_type(table, row, column, out);
}

static void render_item_count(const table_t *table, size_t row, size_t column, buffer_t *out)
{
    json_t *items = parse_json(table_cell(table, row, column)->text);
    append_count(out, (int64_t)json_array_size(items));
    json_decref(items);
}

static void print_causes(const table_t *table)
{
    bool only_triton = true;
    for (size_t row = 0; row < table_rows(table); row++) {
        only_triton &= table_is(table, row, "compiler", "triton");
    }
    /* A module's long name has no argument, and runs on into that cell. */
    const view_column_t view[] = {
        {"change", "KERNEL", AS_NAME, render_subject},
        {"frame", "FRAME", IDENTIFIES | UNLESS_EMPTY, render_frame},
        {"argument", "ARGUMENT", AS_KEY | UNLESS_EMPTY, NULL},
        {"change", "CHANGE", IDENTIFIES, NULL},
        {only_triton ? "" : "compiler", "COMPILER", AS_KEY, render_compiler},
        {"compiles", "COMPILES", MINOR, NULL},
        {"blocked_ns", "BLOCKED", 0, render_blocked},
        {"trials_ns", "TRIALS", UNLESS_EMPTY, NULL},
        {"change", "LATEST", SHRINKS | MAJOR | UNLESS_EMPTY, render_latest_change},
        {"last_callsite", "FROM", SHRINKS | MAJOR | UNLESS_EMPTY, render_file_and_line},
        {"searches", "SEARCHES", SPARE | UNLESS_EMPTY, NULL},
        {"source", "SOURCE", AS_KEY | SPARE | UNLESS_EMPTY, render_source},
        {"last_label", "LABEL", SHRINKS | SPARE | UNLESS_IN_TITLE, NULL},
        {"last_at", "AT", SPARE, NULL},
        {NULL, NULL, 0, NULL},
    };
    print_aligned(stdout, table, view);
}

static void print_total(const table_t *table)
{
    buffer_t line = {0};
    if (append_field(&line, "Total: ", table, 0, "all_causes_ns")) {
        bool is_bound = false;
        for (size_t row = 0; row < table_rows(table); row++) {
            is_bound |= table_integer(table, row, "unfinished") > 0;
        }
        buffer_append_text(&line, is_bound ? " or more; a compile with > did not finish" : "");
        if (table_integer(table, 0, "all_processes") > 1) {
            append_field(&line, is_bound ? ". It is summed over " : ", summed over ", table, 0,
                         "all_processes");
            buffer_append_text(&line, " processes");
        }
    }
    print_line(stdout, &line);
}

static void print_remark(const table_t *frames, size_t row, const char *what, const char *text)
{
    buffer_t line = {0};
    render_subject(frames, row, 0, &line);
    buffer_printf(&line, " %s: ", what);
    append_first_line(&line, text);
    print_sentence(stdout, &line, 0, PLAIN);
}

static void print_remarks(const table_t *frames, size_t row)
{
    const char *reason = table_text(frames, row, "reason");
    if (table_is(frames, row, "change", "recompile limit")) {
        print_remark(frames, row, "reached the recompile limit",
                     "calls that fit no earlier compile now run eagerly");
    }
    if (reason && !table_text(frames, row, "last_before")) {
        print_remark(frames, row, "failed the guard", reason);
    }
    json_t *breaks = parse_json(table_text(frames, row, "graph_breaks"));
    for (size_t i = 0; i < json_array_size(breaks) && i < BREAKS_SHOWN_MAX; i++) {
        const char *place =
            json_string_value(json_object_get(json_array_get(breaks, i), "callsite"));
        const char *why = json_string_value(json_object_get(json_array_get(breaks, i), "reason"));
        const char *slash = place ? strrchr(place, '/') : NULL;
        buffer_t what = {0};
        buffer_append_text(&what, "has a graph break");
        if (place) {
            buffer_printf(&what, " at %s", slash ? slash + 1 : place);
        }
        print_remark(frames, row, buffer_text(&what), why ? why : "");
        buffer_free(&what);
    }
    json_decref(breaks);
}

static void print_frames(const table_t *table)
{
    static const view_column_t VIEW[] = {
        {"frame", "FRAME", AS_KEY, render_subject},
        {"dynamo_ns", "DYNAMO", 0, NULL},
        {"aot_autograd_ns", "AOTAUTOGRAD", UNLESS_EMPTY, NULL},
        {"inductor_ns", "INDUCTOR", UNLESS_EMPTY, NULL},
        {"triton_ns", "TRITON", UNLESS_EMPTY, NULL},
        {"autotuning_ns", "AUTOTUNING", UNLESS_EMPTY, NULL},
        {"graph_recording_ns", "GRAPH RECORDING", MINOR | UNLESS_EMPTY, NULL},
        {"other_ns", "OTHER", MINOR | UNLESS_EMPTY, NULL},
        {"graph_breaks", "BREAKS", SPARE | UNLESS_EMPTY, render_item_count},
        {"cache_hits", "CACHE HITS", SPARE | UNLESS_EMPTY, NULL},
        {"cache_misses", "MISSES", SPARE | UNLESS_EMPTY, NULL},
        {"source", "DEFINED AT", AS_KEY | SPARE | UNLESS_EMPTY, render_file_and_line},
        {NULL, NULL, 0, NULL},
    };
    table_t frames = *table;
    frames.cells = (buffer_t){0};
    for (size_t row = 0; row < table_rows(table); row++) {
        if (is_frame(table, row)) {
            table_t one = table_slice(table, row, 1);
            buffer_append(&frames.cells, one.cells.data, one.cells.length);
        }
    }
    require_memory(!frames.cells.failed);
    if (table_rows(&frames) > 0) {
        puts("\ntorch.compile's time by frame (--compiler triton lists each frame's kernels):");
        print_aligned(stdout, &frames, VIEW);
    }
    for (size_t row = 0; row < table_rows(&frames); row++) {
        print_remarks(&frames, row);
    }
    buffer_free(&frames.cells);
}

static void conclude(const table_t *table)
{
    print_total(table);
    print_frames(table);
}

/* A program may import a compiler and never use it. */
static int judge_compiles(const table_t *table)
{
    int64_t causes = 0;
    for (size_t row = 0; row < table_rows(table); row++) {
        causes += !table_is(table, row, "step", "import");
    }
    if (causes > 0) {
        report("--fail-on-compile: something compiled or loaded in the selection");
    }
    return causes > 0 ? STATUS_REGRESSION : STATUS_DONE;
}

static int run_why(arguments_t *arguments)
{
    listing_t listing = {.request = "why",
                         .table_rows = TABLE_ROWS_BY_DEFAULT,
                         .when_empty = "no compile or load seen",
                         .print = print_causes,
                         .conclude = conclude,
                         .judge = arguments->fail_on_compile ? judge_compiles : NULL};
    return run_listing(&listing, arguments);
}

const command_t WHY_COMMAND = {
    .name = "why",
    .summary = "show what made the program wait for a compiler",
    .description =
        "Ranks the causes of compiles by the time lost, for Triton, torch.compile and every\n"
        "other compiler. Each moment has one cause, so the rows add up to the total. BLOCKED is\n"
        "compile and load time, and TRIALS an autotuner's benchmarks. LATEST, FROM and AT\n"
        "describe the last such compile. With no selection, it shows your latest session.\n",
    .examples = "  trackctl why\n"
                "  trackctl why --since 03:10 --until 03:15\n"
                "  trackctl why --compiler triton --sort compiles\n"
                "  trackctl why --label server/steady --fail-on-compile\n",
    .takes = TAKES_SELECTION | TAKES_WINDOW | TAKES_COMPILER | TAKES_COMPILE_GATE | TAKES_ORDER |
             TAKES_FORMAT,
    .run = run_why,
};
