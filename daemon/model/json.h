/* JSON for the cells that hold objects and arrays. The results live in the arena. */
#ifndef TRACK_DAEMON_MODEL_JSON_H
#define TRACK_DAEMON_MODEL_JSON_H

#include "proto/base/arena.h"
#include "record.pb-c.h"

/* Starts a member of the object that `object` holds so far; the caller appends its value. */
void json_begin_member(buffer_t *object, const char *name);
const char *json_end_object(buffer_t *object, arena_t *arena);

/* A whole member, whose value is a string or, for NULL, null. */
void json_add_text(buffer_t *object, const char *name, const char *text);

/* Whether a text can go into a cell of JSON as it is. */
bool json_is_one_line(const char *text);

/* A value that is not valid JSON becomes a string. */
const char *json_of_values(Track__Value *const *values, size_t count, arena_t *arena);
const char *json_of_value_types(Track__Value *const *values, size_t count, arena_t *arena);
const char *json_of_pairs(Track__Pair *const *pairs, size_t count, arena_t *arena);
const char *json_of_strings(char *const *strings, size_t count, arena_t *arena);

/* NULL if `count` is 0. */
const char *json_of_dimensions(const uint64_t *sizes, size_t count, arena_t *arena);

/* Starts an item of the array that `array` holds so far; the caller appends the item. */
void json_begin_item(buffer_t *array);
const char *json_end_array(buffer_t *array, arena_t *arena);

#endif
