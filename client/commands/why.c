#include "client/commands/listing.h"
#include "client/output/cells.h"

static void append_value(buffer_t *out, const char *text)
{
    json_t *value = parse_json(text);
    if (value) {
        append_json_value(out, value);
    } else {
        buffer_append_text(out, text && text[0] ? text : "absent");
    }
    json_decref(value);
}

static void render_latest_change(const table_t *table, size_t row, size_t column, buffer_t *out)
{
    append_value(out, table_text(table, row, "last_before"));
    buffer_append_text(out, " -> ");
    append_value(out, table_cell(table, row, column)->text);
}

static const view_column_t VIEW[] = {
    {"kernel", "KERNEL", SHRINKS, render_kernel},
    {"argument", "ARGUMENT", SHRINKS | UNLESS_EMPTY, NULL},
    {"change", "CHANGE", 0, NULL},
    {"compiles", "COMPILES", 0, NULL},
    {"blocked_ns", "BLOCKED", 0, NULL},
    {"trials_ns", "TRIALS", UNLESS_EMPTY, NULL},
    {"last_after", "LATEST", SHRINKS | SPARE | UNLESS_EMPTY, render_latest_change},
    {"last_callsite", "FROM", SHRINKS | SPARE | UNLESS_EMPTY, render_file_and_line},
    {"last_label", "LABEL", SHRINKS | SPARE | UNLESS_IN_TITLE, NULL},
    {"last_at", "AT", SPARE, NULL},
    {NULL, NULL, 0, NULL},
};

static int run_why(arguments_t *arguments)
{
    static const listing_t LISTING = {.request = "why",
                                      .view = VIEW,
                                      .table_rows = TABLE_ROWS_BY_DEFAULT,
                                      .when_empty = "no compile or load seen"};
    return run_listing(&LISTING, arguments);
}

const command_t WHY_COMMAND = {
    .name = "why",
    .summary = "show what made the program wait for the compiler",
    .description =
        "Ranks the causes of compiles by the time lost. A recompile is put down to what\n"
        "differs from the nearest earlier variant of its kernel. BLOCKED is compile and load\n"
        "time, and TRIALS an autotuner's benchmarks. LATEST, FROM and AT describe the last\n"
        "such compile. With no selection, it shows your latest session.\n",
    .examples = "  trackctl why\n"
                "  trackctl why --since 03:10 --until 03:15\n"
                "  trackctl why --label server/steady --sort compiles\n",
    .takes = TAKES_SELECTION | TAKES_WINDOW | TAKES_ORDER | TAKES_FORMAT,
    .run = run_why,
};
