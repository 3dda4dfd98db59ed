/* The marks that processes leave in an output directory that they cannot write into. */
#ifndef TRACK_CLIENT_DAEMON_OUTPUT_MARKS_H
#define TRACK_CLIENT_DAEMON_OUTPUT_MARKS_H

#include <stdbool.h>
#include <stdint.h>

/* The errno that a file of this name stands for, or 0 if it is no mark. */
int output_mark_error(const char *name);

/* Reports those that were made since that second. Returns whether there are any. */
bool output_marks_report(const char *directory, int64_t since_unix_s);

#endif
