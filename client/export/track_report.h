/* One compile's report and name, as Intel's TRITON_TRACK_DUMP has them. docs/compiles.md has the
 * layout. Both read a row of `compiles --details`. */
#ifndef TRACK_CLIENT_EXPORT_TRACK_REPORT_H
#define TRACK_CLIENT_EXPORT_TRACK_REPORT_H

#include <jansson.h>

#include "client/output/table.h"

/* The caller releases it. */
json_t *track_report(const table_t *compiles, size_t row);

/* The kernel and its constant values, made fit to be a directory's name. */
void append_report_name(buffer_t *name, const table_t *compiles, size_t row);

json_t *json_seconds(int64_t ns);

#endif
