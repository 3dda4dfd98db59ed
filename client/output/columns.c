#include "client/output/columns.h"

#include <locale.h>
#include <stdlib.h>
#include <string.h>
#include <wchar.h>

#include "client/output/cells.h"
#include "proto/base/text.h"

size_t measure_text(const char *text, size_t room, size_t *length)
{
    size_t width = 0;
    for (*length = 0; text[*length];) {
        uint32_t code = 0;
        size_t size = utf8_decode(text + *length, &code);
        int cells = wcwidth((wchar_t)code);
        if (width + (size_t)abs(cells) > room) {
            break;
        }
        width += (size_t)abs(cells);
        *length += size ? size : 1;
    }
    return width;
}

static bool is_in_title(const table_t *table, const char *text)
{
    const Track__TableHead *head = table->head;
    return head->n_sessions == 1 && (strcmp(text, head->sessions[0]->label) == 0 ||
                                     strcmp(text, head->sessions[0]->id) == 0);
}

static void render_column(const table_t *table, column_t *column)
{
    const view_column_t *view = column->view;
    bool tells_something = !(view->traits & (UNLESS_EMPTY | UNLESS_IN_TITLE));
    buffer_t raw = {0};
    column->width = strlen(view->heading);
    for (size_t row = 0; row < table_rows(table); row++) {
        const cell_t *cell = table_cell(table, row, column->index);
        buffer_clear(&raw);
        if (cell_is_known(cell)) {
            (view->render ? view->render : render_by_type)(table, row, column->index, &raw);
        }
        const char *text = buffer_text(&raw);
        bool is_zero_count = strcmp(text, "0") == 0 && table->head->columns[column->index]->type ==
                                                           TRACK__COLUMN__TYPE__INTEGER;
        tells_something |=
            view->traits & UNLESS_IN_TITLE ? !is_in_title(table, text) : text[0] && !is_zero_count;
        size_t start = column->texts.length;
        text_append_printable(&column->texts, text[0] ? text : "-");
        buffer_append(&column->texts, "", 1);
        require_memory(!raw.failed && !column->texts.failed);
        size_t length;
        size_t width = measure_text(buffer_text(&column->texts) + start,
                                    view->traits & SHRINKS ? WIDEST_CELL : SIZE_MAX, &length);
        column->width = width > column->width ? width : column->width;
    }
    column->hidden = !tells_something;
    buffer_free(&raw);
}

buffer_t columns_render(const table_t *table, const view_column_t *view)
{
    setlocale(LC_CTYPE, "C.UTF-8"); /* for widths: the text is UTF-8 whatever the user's locale */
    buffer_t columns = {0};
    for (; view->field; view++) {
        column_t column = {.view = view};
        if (table_find_column(table, view->field, &column.index)) {
            render_column(table, &column);
            buffer_append(&columns, &column, sizeof column);
        }
    }
    require_memory(!columns.failed);
    return columns;
}

void columns_free(buffer_t *columns)
{
    FOR_EACH(column_t, column, columns) {
        buffer_free(&column->texts);
    }
    buffer_free(columns);
}

const char *column_next_text(column_t *column)
{
    const char *text = buffer_text(&column->texts) + column->printed;
    column->printed += strlen(text) + 1;
    return text;
}

bool column_is_number(const table_t *table, const column_t *column)
{
    Track__Column__Type type = table->head->columns[column->index]->type;
    return type != TRACK__COLUMN__TYPE__TEXT && type != TRACK__COLUMN__TYPE__JSON &&
           type != TRACK__COLUMN__TYPE__TIME;
}
