/* With --capture callsites: the tree of the user's lines and of the operators below them. A node is
 * known by its number, and is made by the first launch under it. */
#ifndef TRACK_SHIM_RECORD_CALL_SITES_H
#define TRACK_SHIM_RECORD_CALL_SITES_H

#include "proto/base/buffer.h"
#include "shim/record/functions.h"

/* An operator begins and ends on this thread. `name` lasts until it ends. */
void call_sites_enter(const void *operator_id, const char *name);
void call_sites_leave(const void *operator_id);

/* The node of a launch that this thread is about to make, or 0 when there is no room. `function`
 * may be NULL. */
uint32_t call_sites_of_launch(const function_t *function, uint32_t label);

/* Locked. Appends the nodes whose calls have changed to `batch`; with `all`, every node. */
void call_sites_take(buffer_t *batch, bool all);

/* Locked. A child counts from 0. */
void call_sites_reset_in_child(void);

#endif
