#include "client/output/object.h"

#include <string.h>

#include "client/output/output.h"
#include "proto/base/text.h"

enum { FIELD_NAME_SIZE = 64 };

void object_member(buffer_t *out, const char *name)
{
    buffer_append(out, ",", out->length > 0 && out->data[out->length - 1] != '{');
    text_append_json(out, name);
    buffer_append_text(out, ":");
}

void object_text(buffer_t *out, const char *name, const char *text)
{
    if (text) {
        object_member(out, name);
        text_append_json(out, text);
    }
}

void object_field(buffer_t *out, const char *name, const table_t *table, size_t row,
                  const char *field)
{
    size_t column;
    if (table_find_column(table, field, &column) && cell_is_known(table_cell(table, row, column))) {
        object_member(out, name);
        append_json_cell(out, table->head->columns[column], table_cell(table, row, column));
    }
}

void object_fields(buffer_t *out, const table_t *table, size_t row, const char *fields)
{
    while (*(fields += strspn(fields, " "))) {
        char field[FIELD_NAME_SIZE];
        int length = (int)strcspn(fields, " ");
        snprintf(field, sizeof field, "%.*s", length, fields);
        object_field(out, field, table, row, field);
        fields += length;
    }
}

void object_integer(buffer_t *out, const char *name, int64_t integer)
{
    object_member(out, name);
    buffer_append_integer(out, integer);
}

void object_begin(buffer_t *out, const char *name)
{
    if (name) {
        object_member(out, name);
    }
    buffer_append_text(out, "{");
}

void object_end(buffer_t *out)
{
    buffer_append_text(out, "}");
}

void print_and_clear(FILE *file, buffer_t *out, const char *ending)
{
    buffer_append_text(out, ending);
    require_memory(!out->failed);
    fwrite(buffer_text(out), 1, out->length, file);
    buffer_clear(out);
}
