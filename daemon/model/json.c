#include "daemon/model/json.h"

#include <errno.h>
#include <jansson.h>
#include <string.h>

#include "proto/base/text.h"

void json_begin_member(buffer_t *object, const char *name)
{
    buffer_append_text(object, object->length ? "," : "{");
    text_append_json(object, name);
    buffer_append_text(object, ":");
}

const char *json_end_object(buffer_t *object, arena_t *arena)
{
    buffer_append_text(object, object->length ? "}" : "{}");
    return arena_adopt(arena, object);
}

/* The commonest values, for which a parser is a hundred times slower. */
static bool is_plainly_json(const char *text)
{
    size_t length = strspn(text, "0123456789");
    if (length > 0) {
        return length < 19 && !text[length] && (text[0] != '0' || length == 1);
    }
    if (text[0] != '"') {
        return strcmp(text, "true") == 0 || strcmp(text, "false") == 0 || strcmp(text, "null") == 0;
    }
    do {
        text++;
    } while (*text >= ' ' && *text <= '~' && *text != '"' && *text != '\\');
    return text[0] == '"' && !text[1];
}

/* The text itself is kept, because printing a float again would change its digits. */
bool json_is_one_line(const char *text)
{
    if (is_plainly_json(text)) {
        return true;
    }
    errno = 0;
    json_t *parsed = json_loads(text, JSON_DECODE_ANY | JSON_ALLOW_NUL, NULL);
    require_memory(parsed || errno != ENOMEM);
    json_decref(parsed);
    return parsed && !strpbrk(text, "\r\n");
}

const char *json_of_values(Track__Value *const *values, size_t count, arena_t *arena)
{
    buffer_t object = {0};
    for (size_t i = 0; i < count; i++) {
        json_begin_member(&object, values[i]->name);
        if (json_is_one_line(values[i]->json)) {
            buffer_append_text(&object, values[i]->json);
        } else {
            text_append_json(&object, values[i]->json);
        }
    }
    return json_end_object(&object, arena);
}

const char *json_of_value_types(Track__Value *const *values, size_t count, arena_t *arena)
{
    buffer_t object = {0};
    for (size_t i = 0; i < count; i++) {
        json_begin_member(&object, values[i]->name);
        text_append_json(&object, values[i]->type);
    }
    return json_end_object(&object, arena);
}

const char *json_of_pairs(Track__Pair *const *pairs, size_t count, arena_t *arena)
{
    buffer_t object = {0};
    for (size_t i = 0; i < count; i++) {
        json_begin_member(&object, pairs[i]->key);
        text_append_json(&object, pairs[i]->value);
    }
    return json_end_object(&object, arena);
}

void json_begin_item(buffer_t *array)
{
    buffer_append_text(array, array->length ? "," : "[");
}

const char *json_end_array(buffer_t *array, arena_t *arena)
{
    buffer_append_text(array, array->length ? "]" : "[]");
    return arena_adopt(arena, array);
}

const char *json_of_strings(char *const *strings, size_t count, arena_t *arena)
{
    buffer_t array = {0};
    for (size_t i = 0; i < count; i++) {
        json_begin_item(&array);
        text_append_json(&array, strings[i]);
    }
    return json_end_array(&array, arena);
}

const char *json_of_dimensions(const uint64_t *sizes, size_t count, arena_t *arena)
{
    buffer_t array = {0};
    for (size_t i = 0; i < count; i++) {
        json_begin_item(&array);
        buffer_append_integer(&array, (int64_t)sizes[i]);
    }
    return count > 0 ? json_end_array(&array, arena) : NULL;
}

void json_add_text(buffer_t *object, const char *name, const char *text)
{
    json_begin_member(object, name);
    if (text) {
        text_append_json(object, text);
    } else {
        buffer_append_text(object, "null");
    }
}
