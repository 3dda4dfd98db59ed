#include "client/export/html/embed.h"

#include <jansson.h>
#include <string.h>

#include "client/output/cells.h"
#include "client/output/units.h"
#include "proto/base/text.h"

void embed_json(FILE *out, const char *name, buffer_t *json)
{
    require_memory(!json->failed);
    fprintf(out, "<script type=\"application/json\" data-name=\"%s\">", name);
    for (const char *rest = buffer_text(json); *rest;) {
        size_t plain = strcspn(rest, "<");
        fwrite(rest, 1, plain, out);
        fputs(rest[plain] ? "\\u003c" : "", out);
        rest += plain + (rest[plain] != 0);
    }
    fputs("</script>\n", out);
    buffer_clear(json);
}

/* A text that came before is written as its place among the table's distinct texts. */
static void append_text(buffer_t *json, json_t *places, const char *text)
{
    const json_t *place = json_object_get(places, text);
    if (place) {
        buffer_append_integer(json, json_integer_value(place));
    } else {
        json_object_set_new_nocheck(places, text,
                                    json_integer((json_int_t)json_object_size(places)));
        text_append_json(json, text);
    }
}

/* As a table for people has it. */
static void append_shown_name(buffer_t *name, const table_t *table, size_t row, size_t column)
{
    const char *main_kernel = table_optional_field(table, row, "graph_main_kernel")->text;
    if (main_kernel) {
        append_graph_name(name, main_kernel, table_integer(table, row, "graph_kernels"));
    } else if (table_cell(table, row, column)->text) {
        render_compiled_name(table, row, column, name);
    } else {
        buffer_append_text(name, "unknown");
    }
}

static void append_cell(buffer_t *json, json_t *places, const table_t *table, size_t row,
                        size_t index)
{
    const Track__Column *column = table->head->columns[index];
    const cell_t *cell = table_cell(table, row, index);
    if (cell->text) {
        append_text(json, places, cell->text);
    } else if (cell->has_integer && column->type == TRACK__COLUMN__TYPE__TIME) {
        buffer_printf(json, "%.3f", (double)cell->integer / 1e6);
    } else {
        append_json_cell(json, column, cell);
    }
    if (strcmp(column->name, "kernel") == 0) {
        buffer_t name = {0};
        append_shown_name(&name, table, row, index);
        buffer_append_text(json, ",");
        append_text(json, places, buffer_text(&name));
        buffer_free(&name);
    }
}

static bool is_listed(const char *fields, const char *name)
{
    size_t length = strlen(name);
    for (const char *at = fields; length > 0 && (at = strstr(at, name)); at++) {
        if ((at == fields || at[-1] == ' ') && (!at[length] || at[length] == ' ')) {
            return true;
        }
    }
    return false;
}

/* Returns the indexes of the columns, as an array of size_t. */
static buffer_t append_columns(buffer_t *json, const Track__TableHead *head, const char *fields)
{
    buffer_t chosen = {0};
    for (size_t i = 0; i < head->n_columns; i++) {
        const Track__Column *column = head->columns[i];
        if (is_listed(fields, column->name)) {
            buffer_printf(json, "%s[\"%s\",\"%s\"]%s", chosen.length ? "," : "", column->name,
                          column->type == TRACK__COLUMN__TYPE__TEXT   ? "text"
                          : column->type == TRACK__COLUMN__TYPE__JSON ? "json"
                                                                      : "number",
                          strcmp(column->name, "kernel") == 0 ? ",[\"short_kernel\",\"text\"]"
                                                              : "");
            BUFFER_PUSH(&chosen, size_t, i);
        }
    }
    require_memory(!chosen.failed);
    return chosen;
}

void embed_table(FILE *out, const char *name, const table_t *table, const char *fields)
{
    buffer_t json = {0};
    json_t *places = json_object();
    buffer_append_text(&json, "{\"columns\":[");
    buffer_t chosen = append_columns(&json, table->head, fields);
    buffer_append_text(&json, "],\"rows\":[");
    for (size_t row = 0; row < table_rows(table); row++) {
        const char *opening = row ? ",\n[" : "\n[";
        FOR_EACH(size_t, column, &chosen) {
            buffer_append_text(&json, opening);
            append_cell(&json, places, table, row, *column);
            opening = ",";
        }
        buffer_append_text(&json, "]");
    }
    buffer_append_text(&json, "]}");
    embed_json(out, name, &json);
    json_decref(places);
    buffer_free(&chosen);
    buffer_free(&json);
}
