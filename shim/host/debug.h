/* The only thing that the shim ever prints. */
#ifndef TRACK_SHIM_HOST_DEBUG_H
#define TRACK_SHIM_HOST_DEBUG_H

/* A line on stderr, if TRACK_DEBUG is set. */
void debug_log(const char *format, ...) __attribute__((format(printf, 1, 2)));

#endif
