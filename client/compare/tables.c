#include "client/compare/tables.h"

#include <string.h>

#include "client/output/answer.h"
#include "client/output/cells.h"
#include "client/output/lines.h"
#include "client/output/units.h"
#include "proto/base/text.h"

static void render_noise(const table_t *table, size_t row, size_t column, buffer_t *out)
{
    if (table_cell(table, row, column)->real > 0) {
        render_by_type(table, row, column, out);
    }
}

/* Without what the other side's winner has too. */
static void render_winner(const table_t *table, size_t row, size_t column, buffer_t *out)
{
    bool is_a = strcmp(table->head->columns[column]->name, "text_a") == 0;
    json_t *own = parse_json(table_cell(table, row, column)->text);
    json_t *other = parse_json(table_text(table, row, is_a ? "text_b" : "text_a"));
    const char *key;
    json_t *value;
    json_object_foreach(other, key, value) {
        if (json_equal(value, json_object_get(own, key))) {
            json_object_del(own, key);
        }
    }
    json_decref(other);
    append_members(out, own);
}

static const view_column_t FIGURES_VIEW[] = {
    {"label", "LABEL", AS_LABEL | UNLESS_EMPTY, NULL},
    {"kernel", "KERNEL", AS_NAME | UNLESS_EMPTY, render_launched_name},
    {"constexprs", "CONSTEXPRS", AS_KEY | CONSTEXPRS | UNLESS_EMPTY, NULL},
    {"grid", "GRID", IDENTIFIES | SPARE | UNLESS_EMPTY, render_dimensions},
    {"shape", "MxNxK", IDENTIFIES | SPARE | UNLESS_EMPTY, render_shape},
    {"kernel", "GRAPH ID", AS_TIE_BREAKER, render_graph_id},
    {"variant_a", "VARIANT A", AS_TIE_BREAKER, render_short_id},
    {"variant_b", "VARIANT B", AS_TIE_BREAKER, render_short_id},
    {"share_percent", "SHARE", SPARE | UNLESS_EMPTY, NULL},
    {"a", "A", 0, render_figure},
    {"b", "B", 0, render_figure},
    {"change_percent", "CHANGE", 0, render_change},
    {"noise_percent", "NOISE", MINOR | UNLESS_EMPTY, render_noise},
    {"verdict", "VERDICT", VERDICTS, NULL},
    {"stage", "STAGE THAT MOVED", MINOR | SHRINKS | UNLESS_EMPTY, NULL},
    {"detail", "NOTE", MINOR | SHRINKS | UNLESS_EMPTY, NULL},
    {NULL, NULL, 0, NULL},
};

static const view_column_t WINNERS_VIEW[] = {
    {"kernel", "KERNEL", AS_NAME, NULL},
    {"name", "KEY", AS_KEY | MEMBERS, NULL},
    {"text_a", "A", SHRINKS, render_winner},
    {"text_b", "B", SHRINKS, render_winner},
    {NULL, NULL, 0, NULL},
};

static const view_column_t ENVIRONMENT_VIEW[] = {
    {"name", "NAME", AS_KEY, NULL},
    {"text_a", "A", SHRINKS, NULL},
    {"text_b", "B", SHRINKS, NULL},
    {NULL, NULL, 0, NULL},
};

typedef struct {
    const char *metric;
    const char *title;
    const char *sum_title;
    const view_column_t *view;
} section_t;

static const section_t SECTIONS[] = {
    {"device", "Median device time of a launch", "Device time by label", FIGURES_VIEW},
    {"compile", "Compile time", "Compile time by label", FIGURES_VIEW},
    {"size", "Binary size", "Binary size by label", FIGURES_VIEW},
    {"registers", "Registers", NULL, FIGURES_VIEW},
    {"spills", "Spills", NULL, FIGURES_VIEW},
    {"autotune", "Autotune winners that changed", NULL, WINNERS_VIEW},
    {"environment", "What differs in the environment", NULL, ENVIRONMENT_VIEW},
};

typedef struct {
    bool as_markdown;
    size_t limit;
} style_t;

static size_t count_rows(const table_t *table, const char *field, const char *text)
{
    size_t count = 0;
    for (size_t row = 0; row < table_rows(table); row++) {
        count += table_is(table, row, field, text);
    }
    return count;
}

/* What one line can say in place of the table, or NULL. */
static const char *in_a_word(const table_t *table)
{
    size_t rows = table_rows(table);
    if (count_rows(table, "verdict", "same") == rows) {
        return "the same";
    }
    const char *reason = table_text(table, 0, "detail");
    return count_rows(table, "verdict", "not compared") == rows &&
                   count_rows(table, "detail", reason) == rows
               ? reason
               : NULL;
}

/* False if one line took the table's place. */
static bool print_table(const table_t *table, const char *title, const view_column_t *view,
                        style_t style)
{
    const char *word = style.limit ? in_a_word(table) : NULL;
    size_t rows = table_rows(table);
    if (style.as_markdown) {
        printf("\n**%s**", title);
    } else {
        putchar('\n');
        print_coloured(stdout, BOLD, title);
    }
    if (word) {
        printf(": %s (%zu %s)\n", word, rows, rows == 1 ? "kernel" : "kernels");
        return false;
    }
    puts(style.as_markdown ? "\n" : "");
    table_t shown = table_slice(table, 0, style.limit && style.limit < rows ? style.limit : rows);
    (style.as_markdown ? print_markdown : print_aligned)(stdout, &shown, view);
    fputs(style.as_markdown && table_rows(&shown) < rows ? "\n" : "", stdout);
    print_left_out(rows - table_rows(&shown));
    return true;
}

static void print_total(const table_t *total, bool as_markdown)
{
    static const struct {
        const char *lead;
        const char *field;
        render_t *render;
    } PARTS[] = {{" A ", "a", render_figure},
                 {" B ", "b", render_figure},
                 {" change ", "change_percent", render_change},
                 {" noise ", "noise_percent", render_by_type},
                 {" ", "detail", render_by_type}};
    buffer_t line = {0};
    buffer_printf(&line, as_markdown ? "**Total device time: %s.**" : "Total device time: %s.",
                  table_text(total, 0, "verdict"));
    size_t lead = line.length;
    const char *separator = "";
    for (size_t i = 0, column; i < COUNT_OF(PARTS); i++) {
        if (table_find_column(total, PARTS[i].field, &column) &&
            cell_is_known(table_cell(total, 0, column))) {
            buffer_printf(&line, "%s%s", separator, PARTS[i].lead);
            PARTS[i].render(total, 0, column, &line);
            separator = ",";
        }
    }
    putchar('\n');
    if (as_markdown) {
        print_line(stdout, &line);
    } else {
        print_sentence(stdout, &line, lead, colour_of_verdict(table_text(total, 0, "verdict")));
    }
}

static void print_metric(const table_t *table, const section_t *section, style_t style)
{
    table_t kernels = table_section(table, 0, "scope");
    size_t count = table_rows(&kernels);
    table_t labels = table_slice(table, count, table_rows(table) - count);
    /* With one kernel in each label, the sums would say it all again, unless one of them differs.
     */
    bool sums_say_more =
        table_rows(&labels) < count ||
        count_rows(&labels, "verdict", "slower") > count_rows(&kernels, "verdict", "slower");
    bool is_the_total = table_rows(&labels) == 1 && strcmp(section->metric, "device") == 0;
    if (print_table(&kernels, section->title, section->view, style) && table_rows(&labels) > 0 &&
        sums_say_more && !is_the_total) {
        print_table(&labels, section->sum_title, section->view, style);
    }
}

static void print_sides(const Track__TableHead *head, bool as_markdown)
{
    for (size_t i = 0; i < head->n_sessions; i++) {
        const char *side = head->sessions[i]->side;
        buffer_t line = {0};
        buffer_t safe = {0};
        append_shown_session(&line, head->sessions[i]);
        if (head->sessions[i]->window) {
            buffer_append_text(&line, "; ");
            append_shown_window(&line, head->sessions[i]->window);
        }
        text_append_printable(&safe, buffer_text(&line));
        printf("%s%.1s: ", as_markdown ? "- " : "", side ? side : "?");
        if (as_markdown) {
            print_markdown_code(stdout, buffer_text(&safe), false);
        }
        puts(as_markdown ? "" : buffer_text(&safe));
        buffer_free(&line);
        buffer_free(&safe);
    }
}

void print_comparison(const table_t *changes, bool as_markdown, size_t limit)
{
    print_sides(changes->head, as_markdown);
    for (size_t first = 0; first < table_rows(changes);) {
        if (table_is(changes, first, "scope", "total")) {
            table_t total = table_slice(changes, first++, 1);
            print_total(&total, as_markdown);
            continue;
        }
        table_t rows = table_section(changes, first, "metric");
        for (size_t i = 0; i < COUNT_OF(SECTIONS); i++) {
            if (table_is(&rows, 0, "metric", SECTIONS[i].metric)) {
                print_metric(&rows, &SECTIONS[i], (style_t){as_markdown, limit});
            }
        }
        first += table_rows(&rows);
    }
    if (table_rows(changes) == 0) {
        puts("\nNeither side has anything to compare.");
    }
}
