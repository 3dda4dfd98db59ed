/* The names of an IR's values and blocks, and which definition each use means. */
#ifndef TRACK_CLIENT_OUTPUT_IR_VALUES_H
#define TRACK_CLIENT_OUTPUT_IR_VALUES_H

#include "proto/base/arena.h"

/* One occurrence of a name. */
typedef struct {
    size_t line;
    struct ir_value *value;
} ir_name_t;

typedef struct ir_value {
    size_t line;  /* of its definition; without one, as in PTX, of its first use */
    size_t place; /* among the names of that line */
    bool is_defined;
} ir_value_t;

/* All zeros but for is_ptx and the arena is empty. */
typedef struct {
    bool is_ptx;
    size_t lines;
    buffer_t plain; /* the lines without the names, each ending with a NUL */
    buffer_t names; /* ir_name_t, in order */
    struct ir_scope *scope;
    arena_t *arena;
} ir_values_t;

void ir_values_add_line(ir_values_t *values, const char *line);

/* Appends the plain lines. With `line_numbers`, each is followed by the numbers of the lines that
 * define its operands; all that have the number 0 look alike. */
void ir_values_append_text(const ir_values_t *values, const size_t *line_numbers, buffer_t *out);

void ir_values_free(ir_values_t *values);

#endif
