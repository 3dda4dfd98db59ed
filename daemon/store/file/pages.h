/* Reads LMDB's pages without trusting them. LMDB follows whatever a page says, so a damaged one
 * crashes it or misleads it. Here every offset is bounded, and every page can have a checksum. */
#ifndef TRACK_DAEMON_STORE_FILE_PAGES_H
#define TRACK_DAEMON_STORE_FILE_PAGES_H

#include <stdatomic.h>

#include "proto/base/buffer.h"

enum { META_PAGES = 2, PAGE_HEADER_SIZE = 16, KEY_SIZE = 21, VERIFIED_SLOTS = 1024 };

/* An entry of the table of sums: a page's checksum, with this bit while the page is in use. */
enum { SUM_IN_USE = 1 };

/* These two are as in a meta page. */
typedef struct {
    uint32_t page_size; /* only in the tree of free pages */
    uint16_t flags;
    uint16_t depth;
    uint64_t branch_pages;
    uint64_t leaf_pages;
    uint64_t overflow_pages;
    uint64_t entries;
    uint64_t root;
} tree_t;

static inline uint64_t tree_pages(const tree_t *tree)
{
    return tree->branch_pages + tree->leaf_pages + tree->overflow_pages;
}

typedef struct {
    tree_t free; /* lists of free pages, under the number of the commit that freed them */
    tree_t records;
    uint64_t last_page;
    uint64_t commit;
} version_t;

/* One thread's view of one version of a mapped file. */
typedef struct {
    const uint8_t *map;
    size_t page_size;
    uint64_t count; /* of the pages that may be read */
    version_t version;
    const _Atomic uint32_t *sums;      /* NULL if they are not known */
    uint32_t verified[VERIFIED_SLOTS]; /* pages that matched their sums lately */
    const char *fault;                 /* of the latest call that failed, about `bad_page` */
    uint64_t bad_page;
} pages_t;

/* A branch or a leaf. */
typedef struct {
    const uint8_t *bytes;
    uint64_t number;
    size_t nodes;
    bool is_leaf;
} page_t;

/* The keys from `low` up to, and without, `high`. NULL is no bound. */
typedef struct {
    const uint8_t *low;
    const uint8_t *high;
} key_range_t;

typedef struct {
    const uint8_t *key;
    size_t key_size;
    uint64_t child;            /* in a branch; in a leaf, the value's first overflow page, or 0 */
    ProtobufCBinaryData value; /* after node_read_value */
} node_t;

void pages_init(pages_t *pages, const uint8_t *map, uint64_t file_size, const version_t *version,
                const _Atomic uint32_t *sums);

/* Without SUM_IN_USE. `number` is below pages->count. */
uint32_t page_sum(const pages_t *pages, uint64_t number);

/* Each of these is false if it meets damage, and then sets pages->fault. */
bool pages_fail(pages_t *pages, uint64_t number, const char *fault);
bool page_verify(pages_t *pages, uint64_t number);
bool page_open(pages_t *pages, uint64_t number, page_t *page);
bool page_node(pages_t *pages, const page_t *page, size_t index, node_t *node);
bool node_read_value(pages_t *pages, node_t *node);

/* Checks the head of a run of overflow pages, and gives their number. */
bool overflow_open(pages_t *pages, const node_t *node, uint64_t *count);

typedef struct {
    page_t leaf;
    size_t index; /* of the first key that is not below the one sought; may be leaf.nodes */
    key_range_t range;
} place_t;

/* Finds the leaf of the tree of records where a key is or would be. With `siblings`, it also
 * verifies the pages that LMDB may read to rebalance the tree after a removal from that leaf. */
bool pages_find(pages_t *pages, const uint8_t *key, bool siblings, place_t *place);

bool range_holds(key_range_t range, const uint8_t *key);

#endif
