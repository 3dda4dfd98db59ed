/* What trackctl says on stderr, and the status that it exits with. */
#ifndef TRACK_CLIENT_OUTPUT_MESSAGES_H
#define TRACK_CLIENT_OUTPUT_MESSAGES_H

#include "proto/base/arena.h"
#include "proto/base/failure.h"

enum { STATUS_DONE = 0, STATUS_FAILED = 1, STATUS_USAGE = 2, STATUS_REGRESSION = 3 };

/* Writes one line, whatever the arguments hold. */
void report(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* Reports it, and returns the status to exit with. */
int report_failure(const failure_t *failure);

#endif
