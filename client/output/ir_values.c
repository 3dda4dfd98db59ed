#include "client/output/ir_values.h"

#include <ctype.h>
#include <string.h>
#include <uthash.h>

#include "proto/base/text.h"

/* What a name means now. Regions and functions use the same names again. */
struct ir_scope {
    UT_hash_handle hh;
    ir_value_t *value;
};

static void add_name(ir_values_t *values, const char *name, size_t length, size_t place,
                     bool defines)
{
    struct ir_scope *known;
    HASH_FIND(hh, values->scope, name, length, known);
    if (!known) {
        known = ARENA_ARRAY(values->arena, struct ir_scope, 1);
        const char *key = arena_copy(values->arena, name, length);
        HASH_ADD_KEYPTR(hh, values->scope, key, length, known);
    }
    bool is_new = !known->value || (defines && known->value->is_defined);
    if (is_new) {
        known->value = ARENA_ARRAY(values->arena, ir_value_t, 1);
    }
    if (is_new || defines) {
        *known->value = (ir_value_t){values->lines, place, defines};
    }
    BUFFER_PUSH(&values->names, ir_name_t, ((ir_name_t){values->lines, known->value}));
}

static bool begins_function(const char *start)
{
    return text_starts_with(start, "define ") || text_starts_with(start, "tt.func ") ||
           strstr(start, ".entry ") || strstr(start, ".func ");
}

/* A block's label, a line's results, a parameter, or a loop's variable. */
static bool is_definition(const char *start, const char *name, const char *end)
{
    const char *equals = *start == '%' ? strstr(start, " = ") : NULL;
    return name == start || (equals && name < equals) || *end == ':' ||
           text_starts_with(end, " = ") || text_starts_with(start, "define ");
}

/* In PTX, %tid and its like are no values, and a register's letters are its type. */
void ir_values_add_line(ir_values_t *values, const char *line)
{
    const char *start = line + strspn(line, " \t");
    if (begins_function(start)) {
        HASH_CLEAR(hh, values->scope);
    }
    size_t place = 0;
    for (const char *at = line; *at;) {
        const char *sign = at;
        bool is_metadata = *at == '!' && isdigit((unsigned char)at[1]);
        bool is_numbered_block = at == line && isdigit((unsigned char)*at);
        bool is_name = *at == '%' || text_starts_with(at, "^bb") ||
                       text_starts_with(at, "$L__BB") || is_numbered_block;
        buffer_append(&values->plain, is_numbered_block ? "%" : at, 1);
        at += !is_numbered_block;
        size_t length = 0;
        while ((is_name || is_metadata) &&
               (isalnum((unsigned char)at[length]) || at[length] == '_' ||
                (!values->is_ptx && at[length] == '.'))) {
            length++;
        }
        size_t letters = values->is_ptx && *sign == '%' ? strcspn(at, "0123456789") : 0;
        buffer_append(&values->plain, at, letters < length ? letters : length);
        if (is_name && letters < length) {
            add_name(values, at, length, place++, is_definition(start, sign, at + length));
        }
        at += length;
    }
    buffer_append(&values->plain, "", 1);
    require_memory(!values->plain.failed && !values->names.failed);
    values->lines++;
}

void ir_values_append_text(const ir_values_t *values, const size_t *line_numbers, buffer_t *out)
{
    const ir_name_t *names = BUFFER_ITEMS(&values->names, ir_name_t);
    size_t count = line_numbers ? BUFFER_COUNT(&values->names, ir_name_t) : 0;
    const char *plain = (const char *)values->plain.data;
    for (size_t line = 0, next = 0; line < values->lines; line++, plain += strlen(plain) + 1) {
        buffer_append_text(out, plain);
        for (; next < count && names[next].line == line; next++) {
            const ir_value_t *value = names[next].value;
            size_t number = value->line == line ? 0 : line_numbers[value->line];
            buffer_printf(out, " %zu.%zu", number, number ? value->place : 0);
        }
        buffer_append_text(out, "\n");
    }
    require_memory(!out->failed);
}

void ir_values_free(ir_values_t *values)
{
    HASH_CLEAR(hh, values->scope);
    buffer_free(&values->plain);
    buffer_free(&values->names);
}
