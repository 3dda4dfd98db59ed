#ifndef TRACK_CLIENT_RUN_SUMMARY_H
#define TRACK_CLIENT_RUN_SUMMARY_H

#include <stdbool.h>

/* Says on stderr what the session compiled and launched, or why it may have seen nothing. */
void print_summary(const char *session, bool watched_gpus);

#endif
