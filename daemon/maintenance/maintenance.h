/* What trackctl check, backup and repair run. Each works with or without a daemon, and prints what
 * it has done on stdout. */
#ifndef TRACK_DAEMON_MAINTENANCE_MAINTENANCE_H
#define TRACK_DAEMON_MAINTENANCE_MAINTENANCE_H

#include "daemon/store/file/audit.h"
#include "daemon/store/file/guest.h"

/* Fails if the store is damaged, and tells its daemon so. */
bool maintenance_check(const char *directory, failure_t *failure);

/* `target` is a new file, or a directory to put store.mdb in. */
bool maintenance_back_up(const char *directory, const char *target, failure_t *failure);

bool maintenance_repair(const char *directory, failure_t *failure);

/* The full check that all three make. On damage it sets `failure`, and tells the daemon. */
bool check_guest(guest_t *guest, audit_t *audit, failure_t *failure);

/* Such as "1 session". Valid until the next call. */
const char *sessions_counted(uint64_t count);

#endif
