/* The daemon's log: stderr, one line for each message. */
#ifndef TRACK_DAEMON_CONFIG_LOG_H
#define TRACK_DAEMON_CONFIG_LOG_H

#include <syslog.h>

/* `priority` is syslog's, and is written only for the journal. */
void log_line(int priority, const char *format, ...) __attribute__((format(printf, 2, 3)));

#endif
