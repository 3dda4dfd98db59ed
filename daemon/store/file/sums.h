/* The checksum of every page. A record's checksum cannot show that a record is missing, or that a
 * page is an older one; a page's can. Their file is only a cache: the seal has their digest, and
 * a full check makes them again. */
#ifndef TRACK_DAEMON_STORE_FILE_SUMS_H
#define TRACK_DAEMON_STORE_FILE_SUMS_H

#include "daemon/store/file/heads.h"

/* Readers may use `of_page` while the one writer changes it. */
typedef struct {
    _Atomic uint32_t *of_page;
    uint64_t capacity;
    uint64_t digest;  /* of the pages in use */
    uint8_t *unsaved; /* a flag for each block of entries */
} sums_t;

void sums_init(sums_t *sums, uint64_t capacity);
void sums_free(sums_t *sums);

bool sums_in_use(const sums_t *sums, uint64_t page);
void sums_add(sums_t *sums, const pages_t *pages, uint64_t page);

/* False, with no page in use, unless the file holds the sums that the seal stands for. */
bool sums_load(sums_t *sums, const char *path, const seal_t *seal);

/* Writes what has changed. A failure only costs a full check at the next start. */
void sums_save(sums_t *sums, const char *path, uint64_t last_page);

/* Takes in the commit that made `pages`, which must have these sums. False, with pages->fault set,
 * if a page that the commit copied was damaged. */
bool sums_follow_commit(sums_t *sums, pages_t *pages);

#endif
