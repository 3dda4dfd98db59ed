/* The one lock over the shim's shared tables. docs/architecture.md has the order of all locks. */
#ifndef TRACK_SHIM_HOST_LOCK_H
#define TRACK_SHIM_HOST_LOCK_H

#include "shim/host/compiler.h"

/* It is never held across a driver call or any I/O. */
void shim_lock(void);
void shim_unlock(void);

/* As shim_lock, once every other thread is dead. False if one of them died with the lock, and so
 * may have left a table half changed. */
bool shim_lock_inherit(void);

/* For a child of fork, which must not free what its parent's other threads were changing. It keeps
 * the pointers in `variable` within sight, so that a host's LeakSanitizer reports nothing. */
#define ABANDON(variable) keep_reachable((const void *)&(variable), sizeof(__typeof__(variable)))
void keep_reachable(const void *pointers, size_t size);

#endif
