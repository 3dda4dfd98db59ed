/* Keeps the shim's own threads out of the host's allocator while the host forks. Not every
 * allocator has fork handlers, and a child would wait for ever for a lock that one of them held. */
#ifndef TRACK_SHIM_HOST_FORK_GUARD_H
#define TRACK_SHIM_HOST_FORK_GUARD_H

#include <stdbool.h>

/* A thread of the shim does all that may allocate between these two, driver calls included. The
 * first waits until no fork is under way. They do not nest. */
void fork_guard_enter(void);
void fork_guard_leave(void);

/* For a wait that may be long. The first leaves the guard if this thread is inside it, and its
 * result goes to the second. */
bool fork_guard_suspend(void);
void fork_guard_resume(bool was_inside);

/* A thread allocates while it starts. So its creator reserves a place inside, and the new thread
 * releases it once it runs. If there is no new thread, the creator releases it. */
void fork_guard_reserve(void);
void fork_guard_release_reserved(void);

/* The first waits until no thread is inside, for a second at most. The caller must not hold
 * shim_lock, which those threads may need. */
void fork_guard_before_fork(void);
void fork_guard_after_fork_in_parent(void);
void fork_guard_after_fork_in_child(void);

#endif
