/* Go's runtime ends the process with a bare system call, which no hook sees. So a Go program gets a
 * second process that shares its memory, sleeps until the first is gone, and has the last word
 * for it. It sends no SIGCHLD, and an ordinary wait does not see it. */
#ifndef TRACK_SHIM_HOST_SURVIVOR_H
#define TRACK_SHIM_HOST_SURVIVOR_H

#include <stdbool.h>

/* Whether the program is such a one. */
bool host_exits_unseen(void);

/* Call it from a thread that lasts as long as the process and blocks all signals. `finish` runs in
 * that thread's stead, with its thread-local data. It may meet a dead thread's lock in malloc, so
 * it is killed after a second. Of the host's descriptors it keeps only `socket`, which may be -1.
 */
void survivor_start(void (*finish)(void), int socket);

/* Call it now and then. If the host has given up its privileges, the survivor must not keep them,
 * and leaves. */
void survivor_note_user(void);

#endif
