/* Puts data into the page, as JSON that page/data.js reads. Whatever the text, it cannot end its
 * element. */
#ifndef TRACK_CLIENT_EXPORT_HTML_EMBED_H
#define TRACK_CLIENT_EXPORT_HTML_EMBED_H

#include <stdio.h>

#include "client/output/table.h"

/* `name` is letters, digits and dashes. Empties `json`. */
void embed_json(FILE *out, const char *name, buffer_t *json);

/* Those fields of the rows, as a list with spaces between; with `kernel` comes `short_kernel`.
 * Rows that are embedded under one name in several calls make one table. */
void embed_table(FILE *out, const char *name, const table_t *table, const char *fields);

#endif
