/* Sends the frames of files to the daemon, on one connection for each process. */
#ifndef TRACK_CLIENT_DAEMON_UPLOAD_H
#define TRACK_CLIENT_DAEMON_UPLOAD_H

#include "client/daemon/files.h"
#include "client/daemon/link.h"
#include "proto/env/option_lists.h"

/* The caller sets the first three, and frees `sessions`. */
typedef struct {
    const location_t *location;
    int patience_s;
    bool is_import;       /* the user asked for it, so even a deleted session takes it */
    pair_list_t sessions; /* its keys are the ids that an import has met */
    bool is_too_new; /* the last file needs a later trackctl or daemon, and none of it was sent */
    size_t files_waiting;
    uint32_t daemon_protocol; /* 0 until it has been asked */
    capabilities_t daemon_capabilities;
    bool is_open;
    link_t link;
} upload_t;

/* `contents` is a spool file, or for an import also a bundle. Returns when the daemon has stored
 * it. A failure of wrong usage is the file's fault. */
bool upload_file(upload_t *upload, const buffer_t *contents, failure_t *failure);

#endif
