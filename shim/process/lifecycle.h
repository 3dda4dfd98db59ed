/* The start and the end of the host process, and its forks. */
#ifndef TRACK_SHIM_PROCESS_LIFECYCLE_H
#define TRACK_SHIM_PROCESS_LIFECYCLE_H

#include "proto/frame.h"

/* Reads the settings, once. The constructor does so, but another library's may launch earlier. */
void lifecycle_start(void);

/* Gets everything out before the process image ends, within a second. It does nothing in a child of
 * vfork, which shares its parent's records. Keeps errno, and is safe in a signal handler. */
void lifecycle_report_ending(Track__Ending__How how, int status);

#endif
