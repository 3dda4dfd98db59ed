#include "daemon/store/file/sums.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "daemon/store/file/walk.h"
#include "proto/base/arena.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

enum { BLOCK_ENTRIES = 256, BLOCK_SIZE = BLOCK_ENTRIES * sizeof(uint32_t) };

void sums_init(sums_t *sums, uint64_t capacity)
{
    uint64_t blocks = capacity / BLOCK_ENTRIES + 1;
    /* Mapped, so that only the part that the file needs takes memory. */
    void *table = mmap(NULL, blocks * BLOCK_SIZE, PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    *sums = (sums_t){table, blocks * BLOCK_ENTRIES, 0, calloc(blocks, 1)};
    require_memory(table != MAP_FAILED && sums->unsaved);
}

void sums_free(sums_t *sums)
{
    if (sums->of_page) {
        munmap(sums->of_page, sums->capacity * sizeof(uint32_t));
    }
    free(sums->unsaved);
    *sums = (sums_t){0};
}

static uint32_t entry_of(const sums_t *sums, uint64_t page)
{
    return atomic_load_explicit(&sums->of_page[page], memory_order_relaxed);
}

bool sums_in_use(const sums_t *sums, uint64_t page)
{
    return entry_of(sums, page) & SUM_IN_USE;
}

static uint64_t digest_of(uint64_t page, uint32_t entry)
{
    uint64_t both = page << 32 | entry;
    return entry & SUM_IN_USE ? XXH3_64bits(&both, sizeof both) : 0;
}

static void set_entry(sums_t *sums, uint64_t page, uint32_t entry)
{
    sums->digest += digest_of(page, entry) - digest_of(page, entry_of(sums, page));
    atomic_store_explicit(&sums->of_page[page], entry, memory_order_relaxed);
    sums->unsaved[page / BLOCK_ENTRIES] = true;
}

void sums_add(sums_t *sums, const pages_t *pages, uint64_t page)
{
    set_entry(sums, page, page_sum(pages, page) | SUM_IN_USE);
}

bool sums_load(sums_t *sums, const char *path, const seal_t *seal)
{
    uint64_t count = seal->version.last_page + 1;
    int fd = count <= sums->capacity ? open(path, O_RDONLY | O_CLOEXEC | O_NOFOLLOW) : -1;
    if (fd < 0) {
        return false;
    }
    bool was_read = read(fd, (void *)sums->of_page, count * sizeof(uint32_t)) >= 0;
    close(fd);
    for (uint64_t page = 0; page < count; page++) {
        sums->digest += digest_of(page, entry_of(sums, page));
    }
    if (was_read && sums->digest == seal->pages_digest) {
        return true;
    }
    memset((void *)sums->of_page, 0, count * sizeof(uint32_t));
    sums->digest = 0;
    return false;
}

void sums_save(sums_t *sums, const char *path, uint64_t last_page)
{
    int fd = open(path, O_WRONLY | O_CLOEXEC | O_NOFOLLOW);
    uint64_t blocks = last_page / BLOCK_ENTRIES + 1;
    if (fd < 0) {
        memset(sums->unsaved, true, blocks);
        fd = open(path, O_WRONLY | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0600);
    }
    for (uint64_t block = 0; fd >= 0 && block < blocks; block++) {
        if (sums->unsaved[block]) {
            sums->unsaved[block] = pwrite(fd, (void *)(sums->of_page + block * BLOCK_ENTRIES),
                                          BLOCK_SIZE, (off_t)(block * BLOCK_SIZE)) != BLOCK_SIZE;
        }
    }
    if (fd >= 0) {
        close(fd);
    }
}

/* A commit writes only to pages that were free, and all that hangs on an old page is old. */
static walk_step_t add_if_new(tree_walk_t *walk, uint64_t page)
{
    if (sums_in_use(walk->context, page)) {
        return WALK_AROUND;
    }
    sums_add(walk->context, walk->pages, page);
    return WALK_ON;
}

/* A freed page keeps its sum, for the readers of older versions. */
static bool retire_freed(tree_walk_t *walk, const page_t *leaf, const node_t *list)
{
    (void)leaf;
    sums_t *sums = walk->context;
    uint64_t length =
        free_list_commit(list) == walk->pages->version.commit ? free_list_length(list) : 0;
    for (uint64_t i = 0; i < length; i++) {
        uint64_t page = free_list_page(list, i);
        if (page >= sums->capacity || sums_in_use(sums, page)) {
            if (!page_verify(walk->pages, page)) {
                return false;
            }
            set_entry(sums, page, entry_of(sums, page) & ~(uint32_t)SUM_IN_USE);
        }
    }
    return true;
}

bool sums_follow_commit(sums_t *sums, pages_t *pages)
{
    tree_walk_t walk = {.pages = pages, .context = sums, .on_page = add_if_new};
    bool whole = walk_records(&walk);
    walk.on_record = retire_freed;
    return whole && walk_free_lists(&walk);
}
