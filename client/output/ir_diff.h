/* What changed between two IRs, apart from locations and the numbering of values. */
#ifndef TRACK_CLIENT_OUTPUT_IR_DIFF_H
#define TRACK_CLIENT_OUTPUT_IR_DIFF_H

#include "proto/base/buffer.h"
#include "proto/base/failure.h"

/* Appends the hunks of a unified diff to `out`: nothing, if the two are the same. It runs diff. */
bool ir_diff(const char *a, const char *b, buffer_t *out, failure_t *failure);

#endif
