#include "client/output/layout/sharing.h"

#include <string.h>

#include "client/output/cells.h"
#include "client/output/layout/cut.h"
#include "client/output/layout/variants.h"
#include "client/output/terminal.h"
#include "proto/base/short_name.h"

enum {
    KERNELS_IN_LEGEND_MAX = 6,
    NAME_IN_LEGEND_WIDTH = 56,
    NARROW_CELL = 30,
    NARROW_NAME = 16,
    SHORT_NAME = 8,
    SHORTEST_WORD = 4,
};

static bool is_constant(const sheet_t *sheet, const column_t *column)
{
    size_t row = 1;
    while (row < sheet->rows && strcmp(column->texts[row], column->texts[0]) == 0) {
        row++;
    }
    return row == sheet->rows;
}

void share_constant_columns(sheet_t *sheet, size_t room)
{
    bool is_another_left = false;
    bool has_members = false; /* which need the room that even a short name takes */
    FOR_EACH(column_t, column, &sheet->columns) {
        has_members |= !column->hidden && column_is(column, MEMBERS);
        is_another_left |=
            !column->hidden && column_is(column, IDENTIFIES) && !is_constant(sheet, column);
    }
    buffer_t line = {0};
    FOR_EACH(column_t, column, &sheet->columns) {
        if (is_another_left && !column->hidden && column_is(column, IDENTIFIES) &&
            column_is(column, SHRINKS) && column->widest + GAP < room &&
            (!column_is(column, IS_NAME) || column->widest > NARROW_NAME || has_members) &&
            is_constant(sheet, column)) {
            column->hidden = column->is_empty = true;
            if (strcmp(column->texts[0], EMPTY_CELL) != 0) {
                buffer_printf(&line, "%s%s %s", line.length ? ", " : "Every row has ",
                              column->view->heading, column->texts[0]);
            }
        }
    }
    if (line.length > 0) {
        sheet_add_legend(sheet, &line);
    }
    buffer_free(&line);
}

/* The bytes of the longest path that is each row's label, or is above it. */
static size_t common_path(const sheet_t *sheet, const column_t *column)
{
    const char *first = column->texts[0];
    size_t length = strlen(first);
    for (size_t row = 1; row < sheet->rows; row++) {
        const char *text = column->texts[row];
        size_t common = 0;
        for (size_t at = 0; at <= length; at++) {
            common = strchr("/", first[at]) && strchr("/", text[at]) ? at : common;
            if (first[at] != text[at]) {
                break;
            }
        }
        length = common;
    }
    return length;
}

size_t share_label_prefix(sheet_t *sheet, column_t *column, size_t room, bool only_measure)
{
    size_t length = is_constant(sheet, column) ? 0 : common_path(sheet, column);
    buffer_t line = {0};
    buffer_append(&line, column->texts[0], length);
    const char *prefix = arena_adopt(&sheet->arena, &line);
    if (length == 0 || text_width(prefix) + GAP >= room) {
        return column->widest;
    }
    bool has_itself = false;
    for (size_t row = 0; row < sheet->rows; row++) {
        has_itself |= strlen(column->texts[row]) <= length + 1;
    }
    if (has_itself && column->widest <= NARROW_CELL) {
        return column->widest; /* too little to gain */
    }
    if (only_measure) {
        size_t rest = column->widest - text_width(prefix) - !has_itself;
        return has_itself && text_width(prefix) > rest ? text_width(prefix) : rest;
    }
    for (size_t row = 0; row < sheet->rows; row++) {
        column->texts[row] += column->texts[row][length] ? length + !has_itself : 0;
    }
    buffer_printf(&line,
                  has_itself ? "A %s that starts with / is under %s" : "Every %s is under %s",
                  column->view->heading, prefix);
    sheet_add_legend(sheet, &line);
    buffer_free(&line);
    column_measure(sheet, column);
    return column->widest;
}

/* Replaces the row's members, which it takes over. */
static void set_members(sheet_t *sheet, column_t *column, size_t row, json_t *members)
{
    buffer_t raw = {0};
    require_memory(json_array_set_new(column->members, row, members) == 0);
    append_variant(&raw, members, sheet->table, row);
    column->texts[row] = sheet_keep_text(sheet, &raw);
    buffer_free(&raw);
}

static const char *kernel_of(const sheet_t *sheet, size_t row)
{
    const char *kernel = table_optional_field(sheet->table, row, "kernel")->text;
    return kernel ? kernel : "";
}

/* For each kernel: `shared`, its rows' common members; `repeats`; and `is_wide`. */
static json_t *find_shared(const sheet_t *sheet, const column_t *column)
{
    json_t *kernels = json_object();
    for (size_t row = 0; row < sheet->rows; row++) {
        json_t *members = json_array_get(column->members, row);
        json_t *kernel = object_at(kernels, kernel_of(sheet, row));
        json_t *shared = json_object_get(kernel, "shared");
        json_object_set_new(kernel, shared ? "repeats" : "shared",
                            shared ? json_true() : json_copy(members));
        const char *key;
        json_t *value;
        void *next;
        json_object_foreach_safe(shared, next, key, value)
        {
            if (!json_equal(value, json_object_get(members, key))) {
                json_object_del(shared, key);
            }
        }
        if (text_width(column->texts[row]) > NARROW_CELL) {
            json_object_set_new(kernel, "is_wide", json_true());
        }
    }
    return kernels;
}

static void add_kernel_to_legend(sheet_t *sheet, const column_t *column, const char *kernel,
                                 json_t *shared)
{
    buffer_t line = {0};
    buffer_t members = {0};
    append_short_name(&line, kernel);
    const char *name = sheet_keep_text(sheet, &line);
    append_members(&members, json_incref(shared));
    buffer_printf(&line, "In every %s of %s: %s",
                  column_is(column, CONSTEXPRS) ? "row" : column->view->heading,
                  *cut_texts(&name, &(size_t){NAME_IN_LEGEND_WIDTH}, 1, PLAIN_TEXTS, &sheet->arena),
                  buffer_text(&members));
    sheet_add_legend(sheet, &line);
    buffer_free(&line);
    buffer_free(&members);
}

void share_members(sheet_t *sheet, column_t *column, bool in_legend)
{
    json_t *kernels = find_shared(sheet, column);
    size_t lines = 0;
    const char *name;
    json_t *kernel;
    json_object_foreach(kernels, name, kernel) {
        json_t *shared = json_object_get(kernel, "shared");
        if (in_legend && json_object_get(kernel, "repeats") && json_object_get(kernel, "is_wide") &&
            json_object_size(shared) > 0 && lines++ < KERNELS_IN_LEGEND_MAX) {
            add_kernel_to_legend(sheet, column, name, shared);
            json_object_set_new(kernel, "in_legend", json_true());
        }
    }
    for (size_t row = 0; row < sheet->rows; row++) {
        kernel = json_object_get(kernels, kernel_of(sheet, row));
        json_t *shared = json_object_get(kernel, "shared");
        json_t *own = json_copy(json_array_get(column->members, row));
        json_t *value;
        json_object_foreach(shared, name, value) {
            json_object_del(own, name);
        }
        if (!json_object_get(kernel, "in_legend")) {
            json_object_update(own, shared);
        }
        set_members(sheet, column, row, own);
        if (json_object_get(kernel, "in_legend") && strcmp(column->texts[row], EMPTY_CELL) == 0) {
            column->texts[row] = "see legend";
        }
    }
    json_decref(kernels);
    column_measure(sheet, column);
}

/* A dtype's argument; its last word, or the initial of its first before a single letter; or else
 * itself. */
static const char *short_form(const char *name, arena_t *arena)
{
    const char *last = strrchr(name, '.');
    if (last && last > name && strcmp(last, ".dtype") == 0) {
        return arena_printf(arena, "%.*s", (int)(last - name), name);
    }
    last = strrchr(name, '_');
    if (!last || (strlen(name) <= SHORT_NAME && strncmp(name, "num_", 4) != 0) ||
        strpbrk(name, ".%") || (name[0] & 0x80)) {
        return name;
    }
    last++;
    return strlen(last) == 1               ? arena_printf(arena, "%c%s", name[0], last)
           : strlen(last) >= SHORTEST_WORD ? last
                                           : name;
}

void shorten_member_names(sheet_t *sheet, column_t *column)
{
    json_t *forms = json_object(); /* for each short form, the names that have it */
    const char *name;
    json_t *value;
    for (size_t row = 0; row < sheet->rows; row++) {
        json_object_foreach(json_array_get(column->members, row), name, value) {
            object_at(object_at(forms, short_form(name, &sheet->arena)), name);
        }
    }
    for (size_t row = 0; row < sheet->rows; row++) {
        if (json_object_size(json_array_get(column->members, row)) == 0) {
            continue;
        }
        json_t *renamed = json_object();
        json_object_foreach(json_array_get(column->members, row), name, value) {
            const char *form = short_form(name, &sheet->arena);
            bool is_clear = json_object_size(json_object_get(forms, form)) == 1;
            json_object_set_nocheck(renamed, is_clear ? form : name, value);
        }
        set_members(sheet, column, row, renamed);
    }
    buffer_t line = {0};
    const char *form;
    json_object_foreach(forms, form, value) {
        name = json_object_iter_key(json_object_iter(value));
        if (json_object_size(value) == 1 && strcmp(form, name) != 0) {
            buffer_printf(&line, "%s%s=%s", line.length ? " " : "Short names: ", form, name);
        }
    }
    if (line.length > 0) {
        sheet_add_legend(sheet, &line);
    }
    buffer_free(&line);
    json_decref(forms);
    column_measure(sheet, column);
}
