/* The process-wide stack of labels that track.h drives. A label is known by its number; 0 is the
 * session's own label. */
#ifndef TRACK_SHIM_RECORD_LABELS_H
#define TRACK_SHIM_RECORD_LABELS_H

#include "proto/frame.h"
#include "shim/host/compiler.h"

extern _Atomic uint32_t current_label;

/* Both return what was wrong, or NULL. A push that fails is still balanced by a pop. */
const char *labels_push_locked(Track__Label message);
const char *labels_pop_locked(void);

#endif
