/* How cells read in a table for people. */
#ifndef TRACK_CLIENT_OUTPUT_CELLS_H
#define TRACK_CLIENT_OUTPUT_CELLS_H

#include "client/output/output.h"

render_t render_by_type;
render_t render_kernel;
render_t render_short_id;

/* 128x4, for [128,4,1]. */
render_t render_dimensions;

/* BLOCK=128, and whatever else tells this variant from the table's others of the same kernel. */
render_t render_constexprs;

/* The longest stages, the longest first. */
render_t render_stages;

/* The last line that is not empty: where a Python error has its message. */
render_t render_last_line;

#endif
