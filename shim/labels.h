/* The process-wide stack of labels that track.h drives. A label is known by its number; 0 is the
 * session's own label. */
#ifndef TRACK_SHIM_LABELS_H
#define TRACK_SHIM_LABELS_H

#include "shim/guest.h"

extern _Atomic uint32_t current_label;

/* Neither fails: a bad name or an unbalanced pop is counted as a problem. */
EXPORTED void track_shim_label_push(const char *name);
EXPORTED void track_shim_label_pop(void);

#endif
