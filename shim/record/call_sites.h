/* With --capture callsites: the tree of the user's lines and of the operators below them. A node is
 * known by its number, and is made by the first launch under it. */
#ifndef TRACK_SHIM_RECORD_CALL_SITES_H
#define TRACK_SHIM_RECORD_CALL_SITES_H

#include "proto/base/buffer.h"
#include "shim/record/functions.h"

/* `file` lasts as long as the process, and is NULL if the place is unknown. */
typedef struct {
    const char *file;
    uint32_t line;
} source_line_t;

/* An operator that is under way. */
typedef struct {
    const char *name;
    uint32_t counted_in; /* the node that has counted this call, or 0 */
} operator_call_t;

/* The node of a launch from `place`, under `operators`, the outermost first. 0 when there is no
 * room. `function` may be NULL. */
uint32_t call_sites_count_launch(source_line_t place, operator_call_t *operators, size_t depth,
                                 const function_t *function, uint32_t label);

/* The caller holds shim_lock. Each appends nodes until `batch` is `limit` bytes long, and returns
 * whether it has reached the end. `*place` starts at 0. */
bool call_sites_take_changed(buffer_t *batch, size_t limit);
bool call_sites_take_all(uint32_t *place, buffer_t *batch, size_t limit);

/* The caller holds shim_lock. A child counts from 0. */
void call_sites_reset_in_child(void);

#endif
