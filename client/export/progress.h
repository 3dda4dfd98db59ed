/* One line on stderr that says how far an export is, if that is a terminal. */
#ifndef TRACK_CLIENT_EXPORT_PROGRESS_H
#define TRACK_CLIENT_EXPORT_PROGRESS_H

#include <stdbool.h>
#include <stdint.h>

/* Not where the export itself goes to the terminal. */
void progress_allow(bool allowed);

/* A `total` of 0 is unknown. */
void progress_show(const char *things, int64_t done, int64_t total);
void progress_erase(void);

#endif
