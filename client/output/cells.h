/* How cells read in a table for people. */
#ifndef TRACK_CLIENT_OUTPUT_CELLS_H
#define TRACK_CLIENT_OUTPUT_CELLS_H

#include <jansson.h>

#include "client/output/output.h"

/* NULL for NULL, and for what is not JSON. The caller releases it. */
json_t *parse_json(const char *text);

/* As Python would print it, more or less. */
void append_json_value(buffer_t *out, const json_t *value);

/* The same, but float16 for torch.float16. */
void append_short_value(buffer_t *out, const json_t *value);

/* Appends the members of an object as KEY=VALUE, or the items of an array; and releases it. */
void append_members(buffer_t *out, json_t *container);

render_t render_by_type;
render_t render_kernel;
render_t render_short_id;

/* Of a compile: a kernel's name is shortened, and a frame's or a module's, such as jit(f), is not.
 */
render_t render_compiled_name;

/* "graph of 115: its_main_kernel, ..". `kernels` is 0 if it is unknown. */
void append_graph_name(buffer_t *out, const char *main_kernel, int64_t kernels);

/* That name, where the row has a graph_main_kernel. */
render_t render_launched_name;

/* The first digits of graph:f95f3b77d130, and nothing for a kernel. */
render_t render_graph_id;

/* 128x4, for [128,4,1]. */
render_t render_dimensions;

/* 8x512x64 for M, N and K; a batch comes first, as 4*8x512x64. */
render_t render_shape;

/* In the unit of the row's metric; and a percentage with its sign. */
render_t render_figure;
render_t render_change;

/* Why a launch has no variant. */
render_t render_missing_tie;

/* Without the directory. */
render_t render_file_and_line;

/* The longest stages, the longest first. */
render_t render_stages;

/* The last line that is not empty: where a Python error has its message. */
render_t render_last_line;

#endif
