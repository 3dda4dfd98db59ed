/* Shortens the texts of a column, and keeps what tells them apart. */
#ifndef TRACK_CLIENT_OUTPUT_LAYOUT_CUT_H
#define TRACK_CLIENT_OUTPUT_LAYOUT_CUT_H

#include "client/output/layout/parts.h"

/* Gives each of the printable `texts` within its width, with .. for each part that is left out.
 * Texts that differ still differ, unless the width is too small for that. The result is in the
 * arena, and borrows the texts that fit. Labels and lists of KEY=VALUE lose whole parts. */
const char **cut_texts(const char *const *texts, const size_t *widths, size_t count,
                       text_kind_t kind, arena_t *arena);

#endif
