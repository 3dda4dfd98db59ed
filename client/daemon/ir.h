/* Asks the daemon for one captured text of a variant. */
#ifndef TRACK_CLIENT_DAEMON_IR_H
#define TRACK_CLIENT_DAEMON_IR_H

#include "client/output/table.h"

/* Appends it to `text`. `variant` is the start of an id, or a kernel's name. */
bool daemon_read_ir(const Track__Selection *selection, const char *variant, const char *stage,
                    buffer_t *text, failure_t *failure);

#endif
