/* How the daemon has fared since it started. */
#ifndef TRACK_DAEMON_CONFIG_HEALTH_H
#define TRACK_DAEMON_CONFIG_HEALTH_H

#include "daemon/config/settings.h"

typedef struct {
    const settings_t *settings;
    const char *directory;
    const char *socket_path;
    uint64_t started_unix_ns;
    uint64_t connections;
    uint64_t refused_connections;
    uint64_t commits;
    uint64_t failed_commits;
    uint64_t running_requests;
    uint64_t waiting_requests;
    uint64_t cancelled_requests; /* since their clients hung up */
    bool degraded; /* the store takes no batches: it or the disk is too full, or it is damaged */
    failure_t last_failure;
} health_t;

#endif
