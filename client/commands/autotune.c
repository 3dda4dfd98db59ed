#include <string.h>

#include "client/commands/listing.h"
#include "client/output/cells.h"
#include "client/output/lines.h"
#include "client/output/units.h"

enum { TABLE_ROWS = 200, ERROR_LENGTH_MAX = 64 };

static void render_slower(const table_t *table, size_t row, size_t column, buffer_t *out)
{
    if (table_is(table, row, "winner", "true")) {
        buffer_append_text(out, "winner");
    } else {
        buffer_append_text(out, table_cell(table, row, column)->real < 0 ? "" : "+");
        render_by_type(table, row, column, out);
    }
}

/* Its last line, without the words that Triton puts around the figures of a resource. */
static void append_error(const table_t *table, size_t row, buffer_t *out)
{
    static const char LEAD[] = "out of resource: ";
    size_t column;
    if (!table_text(table, row, "error") || !table_find_column(table, "error", &column)) {
        return;
    }
    buffer_t line = {0};
    render_last_line(table, row, column, &line);
    const char *lead = strstr(buffer_text(&line), LEAD);
    const char *text = lead ? lead + strlen(LEAD) : buffer_text(&line);
    size_t length;
    measure_text(text, lead ? strcspn(text, ".") : ERROR_LENGTH_MAX, &length);
    buffer_printf(out, ": %.*s%s", (int)length, text, text[length] && !lead ? ".." : "");
    buffer_free(&line);
}

static void render_remark(const table_t *table, size_t row, size_t column, buffer_t *out)
{
    (void)column;
    if (table_is(table, row, "status", "failed")) {
        buffer_append_text(out, "could not run");
        append_error(table, row, out);
    } else if (table_is(table, row, "compile_status", "cached")) {
        buffer_append_text(out, "cache hit");
    }
}

static const view_column_t VIEW[] = {
    {"config", "CONFIG", AS_KEY | MEMBERS, NULL},
    {"measured_ns", "MEASURED", 0, NULL},
    {"slower_percent", "SLOWER", 0, render_slower},
    {"compile_ns", "COMPILE", 0, NULL},
    {"load_ns", "LOAD", SPARE, NULL},
    {"variant", "VARIANT", SPARE | UNLESS_EMPTY, render_short_id},
    {"status", "NOTE", SHRINKS | UNLESS_EMPTY, render_remark},
    {NULL, NULL, 0, NULL},
};

static void print_heading(const table_t *search)
{
    buffer_t line = {0};
    append_field(&line, "", search, 0, "kernel");
    append_field(&line, " for ", search, 0, "key");
    print_sentence(stdout, &line, line.length, BOLD);
    append_field(&line, "under ", search, 0, "label");
    append_field(&line, " on rank ", search, 0, "rank");
    buffer_append_text(&line, ": ");
    append_counted(&line, table_integer(search, 0, "configs"), "config", "configs");
    append_field(&line,
                 table_is(search, 0, "from_cache", "true") ? " from the tuner's cache in "
                                                           : " tuned in ",
                 search, 0, "tuning_ns");
    if (table_field(search, 0, "margin_percent")->real < 0) {
        buffer_append_text(&line, "; the tuner did not choose the fastest");
    } else if (append_field(&line, "; the second is ", search, 0, "margin_percent")) {
        buffer_append_text(&line, " slower than the winner");
    }
    print_sentence(stdout, &line, 0, PLAIN);
}

static size_t end_of_search(const table_t *table, size_t first)
{
    size_t end = first;
    while (end < table_rows(table) &&
           table_integer(table, end, "search") == table_integer(table, first, "search")) {
        end++;
    }
    return end;
}

static void print_total(const table_t *table, const char *ending)
{
    int64_t searches = 0;
    int64_t total_ns = 0;
    for (size_t row = 0; row < table_rows(table); row = end_of_search(table, row), searches++) {
        total_ns += table_integer(table, row, "tuning_ns");
    }
    buffer_t line = {0};
    append_counted(&line, searches, "search took ", "searches took ");
    append_duration(&line, total_ns);
    buffer_append_text(&line, ending);
    putchar('\n');
    print_line(stdout, &line);
}

static void print_trials(const table_t *table)
{
    for (size_t first = 0, end; first < table_rows(table); first = end) {
        end = end_of_search(table, first);
        table_t search = table_slice(table, first, end - first);
        putchar('\n');
        print_heading(&search);
        print_aligned(stdout, &search, VIEW);
    }
    print_total(table, "");
}

/* Leaves each search its winner's row; or with no winner, its first. */
static void keep_winners(table_t *table)
{
    size_t row_size = table->head->n_columns * sizeof(cell_t);
    size_t kept = 0;
    for (size_t first = 0, end; first < table_rows(table); first = end) {
        end = end_of_search(table, first);
        size_t winner = first;
        for (size_t row = first; row < end; row++) {
            winner = table_is(table, row, "winner", "true") ? row : winner;
        }
        memmove(table->cells.data + kept++ * row_size, table_cell(table, winner, 0), row_size);
    }
    buffer_truncate(&table->cells, kept * row_size);
}

static void render_outcome(const table_t *table, size_t row, size_t column, buffer_t *out)
{
    (void)column;
    if (!table_is(table, row, "winner", "true")) {
        buffer_append_text(out, "no winner");
    } else if (table_field(table, row, "margin_percent")->real < 0) {
        buffer_append_text(out, "not the fastest");
    }
}

static void conclude_searches(const table_t *table)
{
    print_total(table, "; --trials lists the configs that were tried");
}

static const view_column_t SEARCHES_VIEW[] = {
    {"session", "SESSION", AS_KEY | UNLESS_IN_TITLE, NULL},
    {"label", "LABEL", AS_LABEL | UNLESS_IN_TITLE, NULL},
    {"rank", "RANK", IDENTIFIES | UNLESS_EMPTY, NULL},
    {"kernel", "KERNEL", AS_NAME, NULL},
    {"key", "KEY", AS_KEY | MEMBERS | UNLESS_EMPTY, NULL},
    {"config", "WINNER", SHRINKS | MEMBERS, NULL},
    {"configs", "CONFIGS", MINOR, NULL},
    {"tuning_ns", "TOOK", 0, NULL},
    {"measured_ns", "MEASURED", USEFUL, NULL},
    {"margin_percent", "SECOND", MINOR | UNLESS_EMPTY, render_change},
    {"from_cache", "CACHED", USEFUL | UNLESS_EMPTY, NULL},
    {"winner", "NOTE", UNLESS_EMPTY, render_outcome},
    {NULL, NULL, 0, NULL},
};

static int run_autotune(arguments_t *arguments)
{
    /* Another order scatters each search's rows. */
    static const view_column_t FLAT_VIEW[] = {
        {"kernel", "KERNEL", AS_NAME, NULL},
        {"key", "KEY", AS_KEY | MEMBERS, NULL},
        {"config", "CONFIG", AS_KEY | MEMBERS, NULL},
        {"measured_ns", "MEASURED", 0, NULL},
        {"slower_percent", "SLOWER", 0, render_slower},
        {"compile_ns", "COMPILE", 0, NULL},
        {"tuning_ns", "SEARCH", SPARE, NULL},
        {NULL, NULL, 0, NULL},
    };
    listing_t listing = {
        .request = "autotune", .table_rows = TABLE_ROWS, .when_empty = "no autotuner searched"};
    if (arguments->sort) {
        listing.view = FLAT_VIEW;
    } else if (arguments->trials) {
        listing.print = print_trials;
    } else {
        listing.view = SEARCHES_VIEW;
        listing.table_rows = TABLE_ROWS_BY_DEFAULT;
        listing.fold = keep_winners;
        listing.conclude = conclude_searches;
    }
    return run_listing(&listing, arguments);
}

const command_t AUTOTUNE_COMMAND = {
    .name = "autotune",
    .summary = "show autotuners' trials and winners",
    .description =
        "Shows each search of Triton's or Inductor's autotuner, with its winner and its cost.\n"
        "MEASURED is the tuner's own figure, and SECOND how much slower the next config was.\n"
        "With --trials or --sort, and in JSON and CSV, each config has a row. With no\n"
        "selection, it shows your latest session.\n",
    .examples = "  trackctl autotune\n"
                "  trackctl autotune --trials --kernel 'matmul*'\n"
                "  trackctl autotune --sort compile --limit 10\n",
    .takes = TAKES_SELECTION | TAKES_WINDOW | TAKES_TRIALS | TAKES_ORDER | TAKES_FORMAT,
    .run = run_autotune,
};
