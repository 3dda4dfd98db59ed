/* Writes the whole sessions of a damaged store into a new one. */
#ifndef TRACK_DAEMON_MAINTENANCE_REBUILD_H
#define TRACK_DAEMON_MAINTENANCE_REBUILD_H

#include "daemon/maintenance/survey.h"
#include "daemon/store/file/draft.h"

/* The store's own records are made again from the sessions, since they may be the damaged ones.
 * Sets each session's lost_texts. An error stays in the draft. */
void rebuild(draft_t *draft, salvage_t *salvage, survey_t *survey);

#endif
