/* Bounds a user's whole spool, which otherwise grows with each process that finds no daemon. */
#ifndef TRACK_SHIM_SEND_SPOOL_ROOM_H
#define TRACK_SHIM_SEND_SPOOL_ROOM_H

#include <stddef.h>

enum { SPOOL_SIZES_IN_ALL = 16, SPOOL_FILES_MAX = 16384 };

/* If the directory holds more than `room` bytes or too many files, removes the files of the
 * processes that have been silent longest, and leaves word of that for trackctl. */
void spool_make_room(const char *directory, size_t room);

#endif
