#include <string.h>

#include "client/output/columns.h"

static void print_fence(FILE *out, size_t length)
{
    while (length-- > 0) {
        putc('`', out);
    }
}

void print_markdown_code(FILE *out, const char *text, bool in_table)
{
    size_t fence = 1;
    for (const char *at = text; (at = strchr(at, '`')); at += strspn(at, "`")) {
        fence = strspn(at, "`") >= fence ? strspn(at, "`") + 1 : fence;
    }
    const char *padding = fence > 1 ? " " : "";
    print_fence(out, fence);
    fputs(padding, out);
    for (const char *at = text; *at; at++) {
        if (in_table && *at == '|') {
            /* Some renderers take a backslash before ours as its escape, and end the cell. */
            fputs(at > text && at[-1] == '\\' ? " \\" : "\\", out);
        }
        putc(*at, out);
    }
    fputs(padding, out);
    print_fence(out, fence);
}

/* The columns that may be cut are those that hold users' text. */
static void print_cell(FILE *out, column_t *column)
{
    const char *text = column_next_text(column);
    if (!(column->view->traits & SHRINKS) || strcmp(text, "-") == 0) {
        fputs(text, out);
        return;
    }
    size_t length;
    measure_text(text, WIDEST_CELL, &length);
    buffer_t shown = {0};
    buffer_printf(&shown, "%.*s%s", (int)length, text, text[length] ? ".." : "");
    print_markdown_code(out, buffer_text(&shown), true);
    buffer_free(&shown);
}

void print_markdown(FILE *out, const table_t *table, const view_column_t *view)
{
    enum { HEADINGS, RULE, FIRST_ROW };
    buffer_t columns = columns_render(table, view);
    for (size_t line = 0; line < FIRST_ROW + table_rows(table); line++) {
        FOR_EACH(column_t, column, &columns) {
            if (column->hidden) {
                continue;
            }
            fputs("| ", out);
            if (line == HEADINGS) {
                fputs(column->view->heading, out);
            } else if (line == RULE) {
                fputs(column_is_number(table, column) ? "--:" : "---", out);
            } else {
                print_cell(out, column);
            }
            putc(' ', out);
        }
        fputs("|\n", out);
    }
    columns_free(&columns);
}
