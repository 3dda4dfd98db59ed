/* Ways to narrow a table that lose nothing: what they take from the cells goes in the legend. */
#ifndef TRACK_CLIENT_OUTPUT_LAYOUT_SHARING_H
#define TRACK_CLIENT_OUTPUT_LAYOUT_SHARING_H

#include "client/output/layout/columns.h"

/* Hides the identifying columns that have one text in all rows, as long as another is left. */
void share_constant_columns(sheet_t *sheet, size_t room);

/* Takes the path that all the column's labels start with. Returns the width of what is left; with
 * `only_measure` it changes nothing. */
size_t share_label_prefix(sheet_t *sheet, column_t *column, size_t room, bool only_measure);

/* Takes the members that all of a kernel's rows have. Without `in_legend`, or past the legend's
 * limit, it moves them to the end of the cell, where they are the first to be cut. */
void share_members(sheet_t *sheet, column_t *column, bool in_legend);

/* BM for BLOCK_SIZE_M, warps for num_warps, and x for x.dtype. */
void shorten_member_names(sheet_t *sheet, column_t *column);

#endif
