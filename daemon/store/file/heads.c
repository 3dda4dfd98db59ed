#include "daemon/store/file/heads.h"

#include <lmdb.h>
#include <string.h>
#include <unistd.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

/* The seal has a sector of its own, so a torn write of it cannot harm LMDB's part. */
enum { SEAL_AT = 512, PAGE_SIZE_LEAST = 4096, PAGE_SIZE_MOST = 32768, DEPTH_MOST = 32 };
enum { IS_META = 8, LMDB_VERSION = 1, TREE_FLAGS = 0x7f };

static const uint32_t LMDB_MAGIC = 0xBEEFC0DE;
static const uint64_t FILE_SIZE_MOST = UINT64_C(1) << 40;

typedef struct {
    uint64_t number;
    uint16_t unused;
    uint16_t flags;
    uint32_t bounds;
    uint32_t magic;
    uint32_t lmdb_version;
    uint64_t address;
    uint64_t map_size;
    version_t version;
} meta_t;

typedef struct {
    seal_t seal;
    uint64_t checksum;
} stored_seal_t;

typedef struct {
    meta_t meta;
    uint8_t unused[SEAL_AT - sizeof(meta_t)];
    stored_seal_t stored;
} head_t;

static head_t read_head(int fd, size_t at)
{
    head_t head;
    if (pread(fd, &head, sizeof head, (off_t)at) != sizeof head) {
        memset(&head, 0, sizeof head);
    }
    return head;
}

static bool is_meta(const meta_t *meta, uint64_t number, size_t page_size)
{
    const version_t *version = &meta->version;
    return meta->number == number && meta->flags == IS_META && meta->magic == LMDB_MAGIC &&
           meta->lmdb_version == LMDB_VERSION && version->free.page_size == page_size &&
           (version->free.flags & TREE_FLAGS) == MDB_INTEGERKEY && version->records.flags == 0 &&
           version->records.depth <= DEPTH_MOST &&
           version->last_page < FILE_SIZE_MOST / page_size &&
           (version->commit == 0 || version->commit % META_PAGES == number);
}

/* Either page may be the damaged one. */
static size_t find_page_size(int fd, const head_t *first)
{
    size_t of_first = 0;
    for (size_t size = PAGE_SIZE_LEAST; size <= PAGE_SIZE_MOST; size *= 2) {
        head_t second = read_head(fd, size);
        if (is_meta(&second.meta, 1, size)) {
            return size;
        }
        of_first = is_meta(&first->meta, 0, size) ? size : of_first;
    }
    size_t own = (size_t)sysconf(_SC_PAGESIZE);
    return of_first ? of_first : own < PAGE_SIZE_MOST ? own : PAGE_SIZE_MOST;
}

static void take_head(heads_t *heads, const head_t *head, uint64_t number)
{
    if (is_meta(&head->meta, number, heads->page_size)) {
        heads->versions[heads->count++] = head->meta.version;
    }
    const seal_t *seal = &head->stored.seal;
    if (head->stored.checksum == XXH3_64bits(seal, sizeof *seal) &&
        seal->version.free.page_size == heads->page_size &&
        seal->version.commit >= heads->seal.version.commit) {
        heads->seal = *seal;
    }
}

heads_t heads_read(int fd)
{
    head_t first = read_head(fd, 0);
    heads_t heads = {.page_size = find_page_size(fd, &first)};
    head_t second = read_head(fd, heads.page_size);
    take_head(&heads, &first, 0);
    take_head(&heads, &second, 1);
    version_t *versions = heads.versions;
    if (versions[1].commit > versions[0].commit) {
        version_t newer = versions[1];
        versions[1] = versions[0];
        versions[0] = newer;
    }
    heads.is_sealed =
        heads.seal.format != 0 && memcmp(&heads.seal.version, versions, sizeof *versions) == 0;
    if (heads.count < META_PAGES) {
        heads.fault = heads.count == 0 ? "it does not begin as a store does"
                                       : "one of its two meta pages is unreadable";
    } else if (versions[0].commit - versions[1].commit > 1 ||
               (heads.seal.format != 0 && !heads.is_sealed &&
                heads.seal.version.commit >= versions[0].commit)) {
        heads.fault = "its meta pages disagree about the last commit";
    }
    return heads;
}

bool heads_write_seal(int fd, const seal_t *seal)
{
    stored_seal_t stored = {*seal, XXH3_64bits(seal, sizeof *seal)};
    uint64_t other_page = (seal->version.commit + 1) % META_PAGES;
    return pwrite(fd, &stored, sizeof stored,
                  (off_t)(other_page * seal->version.free.page_size + SEAL_AT)) == sizeof stored;
}
