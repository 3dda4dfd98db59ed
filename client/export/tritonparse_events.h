/* The lines of TritonParse's raw logs. */
#ifndef TRACK_CLIENT_EXPORT_TRITONPARSE_EVENTS_H
#define TRACK_CLIENT_EXPORT_TRITONPARSE_EVENTS_H

#include "client/export/feed.h"

/* For FEED_ATTEMPTS. One that gave no variant has no line. */
take_rows_t print_compilation_events;

/* For FEED_TIMELINE. The context is an int64_t that counts the launches that have no variant. */
take_rows_t print_launch_events;

#endif
