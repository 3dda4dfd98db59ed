/* The process-wide stack of labels that track.h drives. A label is known by its number; 0 is the
 * session's own label. */
#ifndef TRACK_SHIM_RECORD_LABELS_H
#define TRACK_SHIM_RECORD_LABELS_H

#include "proto/frame.h"
#include "shim/host/compiler.h"

extern HIDDEN _Atomic uint32_t current_label;

/* What the calling thread is doing, as bits above any label's number. */
enum { IN_TRIAL = 1 << 30, IN_FLUSH = 1 << 29 };
extern THREAD_LOCAL uint32_t own_roles;

/* For the launch path: a label's number, with the thread's roles. */
HOT uint32_t labels_own_key(void)
{
    return LOAD_RELAXED(&current_label) | own_roles;
}

/* The number of the label that such a key stands for. */
uint32_t labels_resolve_locked(uint32_t key);
uint32_t labels_own(void);

/* Both return what was wrong, or NULL. A push that fails is still balanced by a pop. */
const char *labels_push_locked(Track__Label message);
const char *labels_pop_locked(void);

/* The caller holds shim_lock. A child goes on under its parent's label. */
void labels_reset_in_child(void);

#endif
