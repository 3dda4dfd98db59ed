/* The report's plots of the main kernels' times over a job. */
#ifndef TRACK_CLIENT_EXPORT_HTML_OVER_TIME_H
#define TRACK_CLIENT_EXPORT_HTML_OVER_TIME_H

#include "client/export/feed.h"

/* Embeds the table "over-time". False, with the feed's failure set, if the daemon refuses. */
bool embed_over_time(const feed_t *feed);

#endif
