/* The file's two meta pages, and the seals in their unused part. LMDB takes whichever meta page
 * says that it is newer, so damage to that one silently undoes a commit. After each commit, a seal
 * in the other page says what the newer one must hold. */
#ifndef TRACK_DAEMON_STORE_FILE_HEADS_H
#define TRACK_DAEMON_STORE_FILE_HEADS_H

#include "daemon/store/file/pages.h"

typedef struct {
    version_t version;
    uint64_t format;
    uint64_t file_size;
    uint64_t pages_digest;    /* of the sums of all pages in use */
    uint64_t sessions_digest; /* of all records of sessions */
} seal_t;

typedef struct {
    size_t page_size;
    version_t versions[META_PAGES]; /* the newer first; only those that look valid */
    size_t count;
    seal_t seal; /* the newest; its format is 0 if there is none */

    /* The newest version has its seal. It lacks one in format 1, and after a crash. */
    bool is_sealed;
    const char *fault; /* NULL unless they are damaged */
} heads_t;

heads_t heads_read(int fd);

/* It is not synced: without its seal, a store is only checked in full at the next start. */
bool heads_write_seal(int fd, const seal_t *seal);

#endif
