/* The daemon's log is its stderr. */
#ifndef TRACK_DAEMON_LOG_H
#define TRACK_DAEMON_LOG_H

/* Writes one line, whatever the arguments hold. */
void log_line(const char *format, ...) __attribute__((format(printf, 1, 2)));

#endif
