/* The report's timeline: for each process, its launches and its label in each slice of its
 * session's time. So its size does not depend on the number of launches. */
#ifndef TRACK_CLIENT_EXPORT_HTML_ACTIVITY_H
#define TRACK_CLIENT_EXPORT_HTML_ACTIVITY_H

#include "client/export/feed.h"

bool embed_activity(const feed_t *feed);

#endif
