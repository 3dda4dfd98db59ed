#include "client/output/cells.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "client/output/units.h"
#include "proto/base/short_name.h"

enum { SHORT_ID_LENGTH = 8, GRAPH_ID_LENGTH = 6, STAGES_SHOWN = 3 };

json_t *parse_json(const char *text)
{
    return text ? json_loads(text, JSON_DECODE_ANY | JSON_ALLOW_NUL, NULL) : NULL;
}

void append_json_value(buffer_t *out, const json_t *value)
{
    const char *text = json_string_value(value);
    if (text && text[0] && strlen(text) == json_string_length(value)) {
        buffer_append_text(out, text);
    } else if (json_is_null(value)) {
        buffer_append_text(out, "None");
    } else if (json_is_boolean(value)) {
        buffer_append_text(out, json_is_true(value) ? "True" : "False");
    } else {
        char *dumped = json_dumps(value, JSON_ENCODE_ANY | JSON_COMPACT | JSON_REAL_PRECISION(15));
        buffer_append_text(out, dumped ? dumped : "?");
        free(dumped);
    }
}

void append_short_value(buffer_t *out, const json_t *value)
{
    static const char *const DTYPES[] = {"torch.float", "torch.bfloat", "torch.int",
                                         "torch.uint",  "torch.bool",   "torch.complex"};
    const char *text = json_string_value(value);
    for (size_t i = 0; text && i < COUNT_OF(DTYPES); i++) {
        if (strncmp(text, DTYPES[i], strlen(DTYPES[i])) == 0) {
            buffer_append_text(out, text + strlen("torch."));
            return;
        }
    }
    append_json_value(out, value);
}

void append_members(buffer_t *out, json_t *container)
{
    const char *key;
    size_t index;
    json_t *value;
    if (json_is_boolean(container)) {
        buffer_append_text(out, json_is_true(container) ? "yes" : "");
    }
    json_object_foreach(container, key, value) {
        buffer_printf(out, "%s%s=", out->length ? " " : "", key);
        append_short_value(out, value);
    }
    json_array_foreach(container, index, value) {
        buffer_append_text(out, out->length ? " " : "");
        append_json_value(out, value);
    }
    json_decref(container);
}

void render_by_type(const table_t *table, size_t row, size_t column, buffer_t *out)
{
    const cell_t *cell = table_cell(table, row, column);
    Track__Column__Type type = table->head->columns[column]->type;
    if (type == TRACK__COLUMN__TYPE__JSON) {
        append_members(out, parse_json(cell->text));
    } else if (cell->text) {
        buffer_append_text(out, cell->text);
    } else if (cell->has_real) {
        (type == TRACK__COLUMN__TYPE__PERCENT ? append_percent : append_real)(out, cell->real);
    } else if (type == TRACK__COLUMN__TYPE__INTEGER) {
        append_count(out, cell->integer);
    } else if (type == TRACK__COLUMN__TYPE__DURATION) {
        append_duration(out, cell->integer);
    } else if (type == TRACK__COLUMN__TYPE__BYTES) {
        append_bytes(out, cell->integer);
    } else if (type == TRACK__COLUMN__TYPE__TIME) {
        append_local_time(out, cell->integer);
    } else {
        buffer_printf(out, "%" PRId64, cell->integer);
    }
}

static const char *text_of(const table_t *table, size_t row, size_t column)
{
    const char *text = table_cell(table, row, column)->text;
    return text ? text : "";
}

void render_kernel(const table_t *table, size_t row, size_t column, buffer_t *out)
{
    append_short_name(out, text_of(table, row, column));
}

void render_compiled_name(const table_t *table, size_t row, size_t column, buffer_t *out)
{
    const char *source = table_optional_field(table, row, "source")->text;
    bool is_kernel = !source || !table_is(table, row, "kernel", source);
    (is_kernel ? render_kernel : render_by_type)(table, row, column, out);
}

void render_short_id(const table_t *table, size_t row, size_t column, buffer_t *out)
{
    buffer_printf(out, "%.*s", SHORT_ID_LENGTH, text_of(table, row, column));
}

void append_graph_name(buffer_t *out, const char *main_kernel, int64_t kernels)
{
    buffer_append_text(out, "graph of ");
    if (kernels > 1) {
        append_count(out, kernels);
        buffer_append_text(out, ": ");
    }
    append_short_name(out, main_kernel);
    buffer_append_text(out, kernels > 1 ? ", .." : "");
}

void render_launched_name(const table_t *table, size_t row, size_t column, buffer_t *out)
{
    const char *main_kernel = table_optional_field(table, row, "graph_main_kernel")->text;
    if (main_kernel) {
        append_graph_name(out, main_kernel, table_integer(table, row, "graph_kernels"));
    } else {
        render_kernel(table, row, column, out);
    }
}

void render_graph_id(const table_t *table, size_t row, size_t column, buffer_t *out)
{
    static const char LEAD[] = "graph:";
    const char *name = text_of(table, row, column);
    if (strncmp(name, LEAD, strlen(LEAD)) == 0) {
        buffer_printf(out, "%.*s", GRAPH_ID_LENGTH, name + strlen(LEAD));
    }
}

void render_dimensions(const table_t *table, size_t row, size_t column, buffer_t *out)
{
    json_t *sizes = parse_json(text_of(table, row, column));
    size_t count = json_array_size(sizes);
    while (count > 1 && json_integer_value(json_array_get(sizes, count - 1)) == 1) {
        count--;
    }
    for (size_t i = 0; i < count; i++) {
        buffer_printf(out, "%s%lld", i ? "x" : "", json_integer_value(json_array_get(sizes, i)));
    }
    json_decref(sizes);
}

void render_missing_tie(const table_t *table, size_t row, size_t column, buffer_t *out)
{
    buffer_append_text(out, table_text(table, row, "variant") ? "" : text_of(table, row, column));
}

void render_file_and_line(const table_t *table, size_t row, size_t column, buffer_t *out)
{
    const char *slash = strrchr(text_of(table, row, column), '/');
    buffer_append_text(out, slash ? slash + 1 : text_of(table, row, column));
}

void render_stages(const table_t *table, size_t row, size_t column, buffer_t *out)
{
    json_t *stages = parse_json(text_of(table, row, column));
    for (int shown = 0; shown < STAGES_SHOWN && json_object_size(stages) > 0; shown++) {
        const char *longest = NULL;
        json_int_t longest_ns = 0;
        const char *name;
        json_t *ns;
        json_object_foreach(stages, name, ns) {
            if (!longest || json_integer_value(ns) > longest_ns) {
                longest = name;
                longest_ns = json_integer_value(ns);
            }
        }
        buffer_printf(out, "%s%s ", shown ? ", " : "", longest);
        append_duration(out, longest_ns);
        json_object_del(stages, longest);
    }
    json_decref(stages);
}

void render_last_line(const table_t *table, size_t row, size_t column, buffer_t *out)
{
    const char *text = text_of(table, row, column);
    size_t end = strlen(text);
    while (end > 0 && strchr(" \n^", text[end - 1])) {
        end--;
    }
    const char *line = memrchr(text, '\n', end);
    line = line ? line + 1 : text;
    buffer_append(out, line, (size_t)(text + end - line));
}

void render_shape(const table_t *table, size_t row, size_t column, buffer_t *out)
{
    json_t *shape = parse_json(table_cell(table, row, column)->text);
    if (json_object_get(shape, "batch")) {
        buffer_printf(out, "%lld*", json_integer_value(json_object_get(shape, "batch")));
    }
    buffer_printf(out, "%lldx%lldx%lld", json_integer_value(json_object_get(shape, "M")),
                  json_integer_value(json_object_get(shape, "N")),
                  json_integer_value(json_object_get(shape, "K")));
    json_decref(shape);
}

void render_figure(const table_t *table, size_t row, size_t column, buffer_t *out)
{
    int64_t figure = table_cell(table, row, column)->integer;
    if (table_is(table, row, "metric", "device") || table_is(table, row, "metric", "compile")) {
        append_duration(out, figure);
    } else {
        (table_is(table, row, "metric", "size") ? append_bytes : append_count)(out, figure);
    }
}

void render_change(const table_t *table, size_t row, size_t column, buffer_t *out)
{
    buffer_append_text(out, table_cell(table, row, column)->real > 0 ? "+" : "");
    render_by_type(table, row, column, out);
}
