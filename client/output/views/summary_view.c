#include "client/output/views/summary_view.h"

#include <ctype.h>
#include <string.h>

#include "client/output/cells.h"
#include "client/output/lines.h"
#include "client/output/units.h"
#include "proto/base/text.h"

static void render_if_repeated(const table_t *table, size_t row, size_t column, buffer_t *out)
{
    if (table_integer(table, row, "entries") > 1) {
        render_by_type(table, row, column, out);
    }
}

static void render_share(const table_t *table, size_t row, size_t column, buffer_t *out)
{
    append_percent(out, 100 * table_cell(table, row, column)->real);
}

const view_column_t SUMMARY_VIEW[] = {
    {"session", "SESSION", AS_KEY | UNLESS_IN_TITLE, NULL},
    {"label", "LABEL", AS_LABEL, NULL},
    {"range", "RANGE", AS_KEY | UNLESS_EMPTY, NULL},
    {"wall_ns", "WALL", 0, NULL},
    {"entries", "ENTRIES", MINOR | UNLESS_EMPTY, render_if_repeated},
    {"entry_ns", "EACH", MINOR | UNLESS_EMPTY, render_if_repeated},
    {"device_ns", "DEVICE", MINOR, NULL},
    {"busy", "BUSY", 0, render_share},
    {"copy_ns", "COPIES", SPARE | UNLESS_ZERO, NULL},
    {"waiting_ns", "COLLECTIVES", SPARE | UNLESS_ZERO, NULL},
    {"sync_ns", "HOST WAITS", SPARE | UNLESS_ZERO, NULL},
    {"compile_ns", "COMPILING", UNLESS_ZERO, NULL},
    {"unexplained_ns", "UNEXPLAINED", SPARE, NULL},
    {"launches", "LAUNCHES", SPARE, NULL},
    {"verdict", "VERDICT", VERDICTS, NULL},
    {NULL, NULL, 0, NULL},
};

static void append_compilers(buffer_t *out, const table_t *table)
{
    json_t *compilers = parse_json(table_text(table, 0, "compilers"));
    const char *separator = "Compilers: ";
    const char *name;
    json_t *ns;
    json_object_foreach(compilers, name, ns) {
        buffer_append_text(out, separator);
        text_append_printable(out, name);
        buffer_append_text(out, " ");
        append_duration(out, json_integer_value(ns));
        separator = ", ";
    }
    buffer_append_text(out, json_object_size(compilers) ? ".\n" : "");
    json_decref(compilers);
}

/* What follows is about the first row. That goes without saying for the only row or the only job.
 */
static void append_subject(buffer_t *out, const table_t *table)
{
    bool has_other_job = false;
    for (size_t row = 1; row < table_rows(table); row++) {
        has_other_job |= table_is(table, row, "scope", "job");
    }
    bool has_sessions = table->head->n_sessions > 1;
    if (!has_sessions &&
        (table_rows(table) == 1 || (table_is(table, 0, "scope", "job") && !has_other_job))) {
        return;
    }
    buffer_append_text(out, "About ");
    text_append_printable(out, table_text(table, 0, "label"));
    if (table_text(table, 0, "range")) {
        buffer_append_text(out, ", range ");
        text_append_printable(out, table_text(table, 0, "range"));
    }
    if (has_sessions) {
        buffer_append_text(out, " in session ");
        text_append_printable(out, table_text(table, 0, "session"));
    }
    buffer_append_text(out, ":\n");
}

static void append_circumstances(buffer_t *out, const table_t *table)
{
    int64_t start_up_ns = table_integer(table, 0, "start_up_ns");
    if (start_up_ns > table_integer(table, 0, "wall_ns") / 100) {
        buffer_append_text(out, "Start-up took ");
        append_duration(out, start_up_ns);
        buffer_append_text(out, ", before the first use of a GPU.\n");
    }
    append_compilers(out, table);
    if (table_integer(table, 0, "processes") > 1) {
        buffer_append_text(out, "Of the ");
        append_count(out, table_integer(table, 0, "processes"));
        buffer_append_text(out,
                           " processes, those that worked side by side have their mean times.\n");
    }
    if (table_integer(table, 0, "streams") > 1) {
        buffer_append_text(out, "The job used ");
        append_count(out, table_integer(table, 0, "streams"));
        buffer_append_text(out, " streams, where kernels can overlap, so BUSY may be too high.\n");
    }
}

/* A thread's label is summed over threads, and can come before the job that has it. */
static table_t from_subject(const table_t *table)
{
    for (size_t row = 0; row < table_rows(table); row++) {
        if (table_is(table, row, "scope", "job")) {
            bool is_outgrown =
                table_is(table, row, "session", table_text(table, 0, "session")) &&
                table_integer(table, 0, "wall_ns") > table_integer(table, row, "wall_ns");
            return is_outgrown ? table_slice(table, row, table_rows(table) - row) : *table;
        }
    }
    return *table;
}

void print_summary_verdict(FILE *out, const table_t *all)
{
    table_t rows = from_subject(all);
    const table_t *table = &rows;
    buffer_t text = {0};
    const char *verdict = table_text(table, 0, "verdict");
    const char *reason = table_text(table, 0, "reason");
    const char *command = table_text(table, 0, "command");
    if (reason) {
        append_subject(&text, table);
    }
    append_circumstances(&text, table);
    require_memory(!text.failed);
    fputs(text.length || reason || command ? "\n" : "", out);
    for (char *rest = (char *)text.data, *line; (line = strsep(&rest, "\n"));) {
        print_wrapped(out, line, 0, PLAIN);
    }
    buffer_free(&text);
    if (reason) {
        verdict = verdict ? verdict : "no verdict";
        buffer_printf(&text, "%c%s: %s.", toupper((unsigned char)verdict[0]), verdict + 1, reason);
        print_sentence(out, &text, strlen(verdict), colour_of_verdict(verdict));
    }
    if (command) {
        buffer_printf(&text, "For more: %s", command);
        print_line(out, &text); /* whole, to be pasted */
    }
}
