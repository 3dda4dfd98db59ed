/* A store as another process than its daemon sees it: one version, which stays as it is while the
 * daemon goes on writing. */
#ifndef TRACK_DAEMON_STORE_FILE_GUEST_H
#define TRACK_DAEMON_STORE_FILE_GUEST_H

#include "daemon/store/file/image.h"

typedef struct {
    store_paths_t paths;
    int directory;
    image_t image;
    MDB_env *environment;
    MDB_txn *pin; /* NULL if the store is too damaged for LMDB, and so for any daemon */
} guest_t;

/* With `alone`, no daemon writes to the store or opens it until guest_close. Root acts as the
 * store's owner from here on, so that files that are made beside it are the daemon's. The guest
 * must be closed whatever the result. */
bool guest_open(guest_t *guest, const char *directory, bool alone, failure_t *failure);
void guest_close(guest_t *guest);

/* Closes the image early, so that the daemon can use its pages again. */
void guest_let_go(guest_t *guest);

/* Goes back to the caller's own rights, or to those of the store's owner. */
bool guest_act_as_owner(const guest_t *guest, bool as_owner);

/* Whether any other process has the file open in LMDB. Only for a guest that is alone. */
bool guest_has_company(const guest_t *guest);

#endif
