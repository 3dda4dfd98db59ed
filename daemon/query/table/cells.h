/* The cells of a variant and of totals, which several answers have. */
#ifndef TRACK_DAEMON_QUERY_TABLE_CELLS_H
#define TRACK_DAEMON_QUERY_TABLE_CELLS_H

#include "daemon/model/totals.h"
#include "daemon/query/table/answer.h"

/* Adds the cells that describe a variant, less its kernel's name. */
void kernel_add_variant_cells(const kernel_t *kernel, answer_t *answer);

void totals_add_cells(const totals_t *totals, answer_t *answer);

/* Errors, and times inside graphs. They come after the older cells, whose columns keep their
 * places. */
void totals_add_estimate_cells(const totals_t *totals, answer_t *answer);

/* The distribution of device times: each bucket's time, and how many launches it stands for. */
void totals_add_bucket_cells(const totals_t *totals, answer_t *answer);

#endif
