/* Finds the records of a damaged store. A damaged branch hides leaves that are whole, so besides
 * those that the tree leads to, it finds the leaves that are in use by looking at every page. */
#ifndef TRACK_DAEMON_STORE_FILE_SALVAGE_H
#define TRACK_DAEMON_STORE_FILE_SALVAGE_H

#include "daemon/store/file/image.h"
#include "daemon/store/file/records.h"

typedef enum { BY_TREE, BY_SEARCH } route_t;

/* It takes about 32 bytes of memory for each page. */
typedef struct {
    pages_t pages;
    uint64_t format;
    bool is_sealed;       /* the image's seal is of the version that is read */
    bool may_be_outdated; /* nothing shows that this version is the last */
    bool tree_is_whole;
    bool search_is_exact;  /* it is known which pages are in use; else old ones are found too */
    bool search_is_of_use; /* without checksums, only if it finds every leaf */
    uint8_t *marks;        /* for each page */
    buffer_t hidden;       /* key_range_t: what the tree does not lead to */
    buffer_t unreadable;   /* key_range_t: records that salvage_read had to leave out */
    uint64_t last_freeing_commit;
} salvage_t;

void salvage_init(salvage_t *salvage, const image_t *image, const char *sums_path);
void salvage_free(salvage_t *salvage);

/* Gives each undamaged record once, in order. False if `take` stopped it. */
bool salvage_read(salvage_t *salvage, route_t route, bool (*take)(void *, const record_t *),
                  void *context);

/* For format 1, which has no ledgers. Valid after salvage_read. */
bool salvage_may_lack(const salvage_t *salvage, route_t route, uint64_t session);

#endif
