#include "daemon/store/file/pages.h"

#include <lmdb.h>
#include <string.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

_Static_assert(MDB_VERSION_MAJOR == 0 && MDB_VERSION_MINOR == 9 && sizeof(size_t) == 8 &&
                   __BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__,
               "the layout here is that of LMDB 0.9 on a 64-bit, little-endian machine");

enum { IS_BRANCH = 1, IS_LEAF = 2, IS_OVERFLOW = 4, NODE_IS_BIG = 1, SIBLINGS = 2 };

typedef struct {
    uint64_t number;
    uint16_t unused;
    uint16_t flags;
    union {
        struct {
            uint16_t offsets_end;
            uint16_t nodes_start;
        };
        uint32_t overflow_pages;
    };
} page_header_t;

typedef struct {
    uint32_t size;  /* of the value; in a branch, the low bits of the child */
    uint16_t flags; /* in a branch, its high bits */
    uint16_t key_size;
} node_header_t;

static const char MALFORMED[] = "is malformed";

void pages_init(pages_t *pages, const uint8_t *map, uint64_t file_size, const version_t *version,
                const _Atomic uint32_t *sums)
{
    size_t page_size = version->free.page_size;
    uint64_t in_file = file_size / page_size;
    *pages = (pages_t){.map = map,
                       .page_size = page_size,
                       .count = in_file <= version->last_page ? in_file : version->last_page + 1,
                       .version = *version,
                       .sums = sums};
}

bool pages_fail(pages_t *pages, uint64_t number, const char *fault)
{
    pages->fault = fault;
    pages->bad_page = number;
    return false;
}

uint32_t page_sum(const pages_t *pages, uint64_t number)
{
    return (uint32_t)XXH3_64bits(pages->map + number * pages->page_size, pages->page_size) &
           ~(uint32_t)SUM_IN_USE;
}

bool page_verify(pages_t *pages, uint64_t number)
{
    if (number < META_PAGES || number >= pages->count) {
        return pages_fail(pages, number, "is needed, and is not in the file");
    }
    uint32_t *slot = &pages->verified[number % VERIFIED_SLOTS];
    if (pages->sums && *slot != number) {
        uint32_t sum = atomic_load_explicit(&pages->sums[number], memory_order_relaxed);
        if ((sum & ~(uint32_t)SUM_IN_USE) != page_sum(pages, number)) {
            return pages_fail(pages, number, "does not match its checksum");
        }
        *slot = (uint32_t)number;
    }
    return true;
}

static bool read_header(pages_t *pages, uint64_t number, page_header_t *header)
{
    if (!page_verify(pages, number)) {
        return false;
    }
    memcpy(header, pages->map + number * pages->page_size, sizeof *header);
    return header->number == number || pages_fail(pages, number, "has been overwritten");
}

bool page_open(pages_t *pages, uint64_t number, page_t *page)
{
    page_header_t header;
    if (!read_header(pages, number, &header)) {
        return false;
    }
    if ((header.flags != IS_BRANCH && header.flags != IS_LEAF) || header.offsets_end % 2 != 0 ||
        header.offsets_end <= PAGE_HEADER_SIZE || header.offsets_end > header.nodes_start ||
        header.nodes_start > pages->page_size) {
        return pages_fail(pages, number, MALFORMED);
    }
    *page = (page_t){pages->map + number * pages->page_size, number,
                     (header.offsets_end - (size_t)PAGE_HEADER_SIZE) / 2, header.flags == IS_LEAF};
    return true;
}

bool page_node(pages_t *pages, const page_t *page, size_t index, node_t *node)
{
    uint16_t at;
    node_header_t header;
    memcpy(&at, page->bytes + PAGE_HEADER_SIZE + index * sizeof at, sizeof at);
    if (at + sizeof header > pages->page_size) {
        return pages_fail(pages, page->number, MALFORMED);
    }
    memcpy(&header, page->bytes + at, sizeof header);
    size_t key_end = at + sizeof header + header.key_size;
    size_t after_key = header.flags == NODE_IS_BIG ? sizeof node->child : header.size;
    if (key_end + (page->is_leaf ? after_key : 0) > pages->page_size ||
        (page->is_leaf && header.flags > NODE_IS_BIG)) {
        return pages_fail(pages, page->number, MALFORMED);
    }
    *node = (node_t){.key = page->bytes + at + sizeof header, .key_size = header.key_size};
    if (!page->is_leaf) {
        node->child = header.size | (uint64_t)header.flags << 32;
        return true;
    }
    node->value = (ProtobufCBinaryData){header.size, (uint8_t *)page->bytes + key_end};
    if (header.flags == NODE_IS_BIG) {
        memcpy(&node->child, page->bytes + key_end, sizeof node->child);
        return node->child != 0 || pages_fail(pages, page->number, MALFORMED);
    }
    return true;
}

bool overflow_open(pages_t *pages, const node_t *node, uint64_t *count)
{
    page_header_t header;
    if (!read_header(pages, node->child, &header)) {
        return false;
    }
    *count = header.overflow_pages;
    return (header.flags == IS_OVERFLOW && *count <= pages->count - node->child &&
            PAGE_HEADER_SIZE + node->value.len <= *count * pages->page_size) ||
           pages_fail(pages, node->child, MALFORMED);
}

bool node_read_value(pages_t *pages, node_t *node)
{
    uint64_t count = 0;
    if (node->child == 0) {
        return true;
    }
    bool whole = overflow_open(pages, node, &count);
    for (uint64_t i = 1; whole && i < count; i++) {
        whole = page_verify(pages, node->child + i);
    }
    if (whole) {
        node->value.data =
            (uint8_t *)pages->map + node->child * pages->page_size + PAGE_HEADER_SIZE;
    }
    return whole;
}

bool range_holds(key_range_t range, const uint8_t *key)
{
    return (!range.low || memcmp(key, range.low, KEY_SIZE) >= 0) &&
           (!range.high || memcmp(key, range.high, KEY_SIZE) < 0);
}

static bool keyed_node(pages_t *pages, const page_t *page, size_t index, node_t *node)
{
    return page_node(pages, page, index, node) &&
           (node->key_size == KEY_SIZE || pages_fail(pages, page->number, MALFORMED));
}

/* In a leaf, the first node that is not below the key. In a branch, whose first node has no key,
 * the first that is above it. */
static bool search(pages_t *pages, const page_t *page, const uint8_t *key, size_t *index)
{
    size_t low = page->is_leaf ? 0 : 1;
    for (size_t high = page->nodes; low < high;) {
        size_t middle = (low + high) / 2;
        node_t node;
        if (!keyed_node(pages, page, middle, &node)) {
            return false;
        }
        int order = memcmp(node.key, key, KEY_SIZE);
        if (order < 0 || (order == 0 && !page->is_leaf)) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    *index = low;
    return true;
}

/* A page, and those below it on its left or its right edge. */
static bool verify_edge(pages_t *pages, uint64_t number, bool right)
{
    page_t page;
    node_t node = {.child = number};
    for (unsigned level = 0; level < pages->version.records.depth; level++) {
        if (!page_open(pages, node.child, &page)) {
            return false;
        }
        if (page.is_leaf) {
            return true;
        }
        if (!page_node(pages, &page, right ? page.nodes - 1 : 0, &node)) {
            return false;
        }
    }
    return pages_fail(pages, number, MALFORMED);
}

static bool verify_siblings(pages_t *pages, const page_t *branch, size_t index)
{
    for (size_t i = index < SIBLINGS ? 0 : index - SIBLINGS;
         i <= index + SIBLINGS && i < branch->nodes; i++) {
        node_t node;
        if (!page_node(pages, branch, i, &node) || !verify_edge(pages, node.child, false) ||
            !verify_edge(pages, node.child, true)) {
            return false;
        }
    }
    return true;
}

/* Narrows the range to the child before `after`, and gives its page. */
static bool descend(pages_t *pages, const page_t *branch, size_t after, key_range_t *range,
                    uint64_t *child)
{
    node_t node;
    if (after < branch->nodes) {
        if (!keyed_node(pages, branch, after, &node)) {
            return false;
        }
        range->high = node.key;
    }
    if (!(after > 1 ? keyed_node : page_node)(pages, branch, after - 1, &node)) {
        return false;
    }
    range->low = after > 1 ? node.key : range->low;
    *child = node.child;
    return true;
}

bool pages_find(pages_t *pages, const uint8_t *key, bool siblings, place_t *place)
{
    uint64_t number = pages->version.records.root;
    *place = (place_t){0};
    for (unsigned level = 0; level < pages->version.records.depth; level++) {
        page_t *page = &place->leaf;
        if (!page_open(pages, number, page) || !search(pages, page, key, &place->index)) {
            return false;
        }
        if (page->is_leaf) {
            return true;
        }
        if ((siblings && !verify_siblings(pages, page, place->index - 1)) ||
            !descend(pages, page, place->index, &place->range, &number)) {
            return false;
        }
    }
    return pages_fail(pages, number, MALFORMED);
}
