/* The thread that decides when batches are gathered and delivered. */
#ifndef TRACK_SHIM_SEND_SENDER_H
#define TRACK_SHIM_SEND_SENDER_H

#include "proto/frame.h"

/* Call it at each event that may be the first: until then there is no thread and no socket. */
void sender_start(void);

/* Returns when all that has been recorded is on the socket or in the spool, or after a second. */
void sender_flush(void);

/* Reports how the process ends, and waits until all is on a disk or `deadline_ns` has come. Does
 * nothing in a process that had no event. Safe in a signal handler. */
void sender_report_ending(Track__Ending__How how, int status, uint64_t deadline_ns);

void sender_reset_in_child(void);

#endif
