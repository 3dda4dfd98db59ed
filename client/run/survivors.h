/* A Go program ends without the shim's knowledge, so a process that outlives it sends its last
 * counts: see shim/host/survivor.h. */
#ifndef TRACK_CLIENT_RUN_SURVIVORS_H
#define TRACK_CLIENT_RUN_SURVIVORS_H

/* Waits up to a second for those in this process group whose programs have ended. */
void survivors_await(void);

#endif
