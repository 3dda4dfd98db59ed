/* Writes a JSON object member by member. It takes any bytes as text, which Jansson does not. */
#ifndef TRACK_CLIENT_OUTPUT_OBJECT_H
#define TRACK_CLIENT_OUTPUT_OBJECT_H

#include <stdio.h>

#include "client/output/table.h"

/* Appends the name, and the comma or brace before it. The caller appends the value. */
void object_member(buffer_t *out, const char *name);

/* Each appends nothing for what is NULL or unknown. */
void object_text(buffer_t *out, const char *name, const char *text);
void object_field(buffer_t *out, const char *name, const table_t *table, size_t row,
                  const char *field);

/* Those fields under their own names. `fields` is a list with spaces between. */
void object_fields(buffer_t *out, const table_t *table, size_t row, const char *fields);

void object_integer(buffer_t *out, const char *name, int64_t integer);

/* Opens an object as a member; or with no name, one that stands alone. */
void object_begin(buffer_t *out, const char *name);
void object_end(buffer_t *out);

/* Writes what `out` holds and then `ending`, and empties it. */
void print_and_clear(FILE *file, buffer_t *out, const char *ending);

#endif
