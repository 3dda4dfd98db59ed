#include "daemon/store/file/salvage.h"

#include <stdlib.h>
#include <string.h>

#include "daemon/store/file/sums.h"
#include "daemon/store/file/walk.h"

enum { IS_VISITED = 1, IS_IN_TREE = 2, IS_FREE = 4 };

typedef struct {
    packed_key_t first;
    uint32_t age; /* the latest commit among its records */
    uint32_t page;
} leaf_t;

typedef struct {
    page_t page;
    size_t next;
    uint32_t age;
    packed_key_t key;
    record_t record;
} cursor_t;

static walk_step_t visit_once(tree_walk_t *walk, uint64_t page)
{
    uint8_t *mark = &((salvage_t *)walk->context)->marks[page];
    bool is_new = !(*mark & IS_VISITED);
    *mark |= IS_VISITED;
    return is_new ? WALK_ON : WALK_AROUND;
}

static bool mark_leaf(tree_walk_t *walk, const page_t *leaf, const node_t *node)
{
    (void)node;
    ((salvage_t *)walk->context)->marks[leaf->number] |= IS_IN_TREE;
    return true;
}

static void note_hidden(tree_walk_t *walk, key_range_t range)
{
    buffer_append(&((salvage_t *)walk->context)->hidden, &range, sizeof range);
}

static bool mark_free(tree_walk_t *walk, const page_t *leaf, const node_t *list)
{
    (void)leaf;
    salvage_t *salvage = walk->context;
    salvage->last_freeing_commit = free_list_commit(list);
    for (uint64_t i = 0; i < free_list_length(list); i++) {
        if (free_list_page(list, i) < salvage->pages.count) {
            salvage->marks[free_list_page(list, i)] |= IS_FREE;
        }
    }
    return true;
}

/* Returns false if the lists of free pages show that its number has been changed. */
static bool take_version(salvage_t *salvage, const image_t *image, const version_t *version)
{
    pages_init(&salvage->pages, image->map, image->size, version, NULL);
    salvage->pages.count = image->size / image->heads.page_size;
    memset(salvage->marks, 0, salvage->pages.count);
    salvage->last_freeing_commit = 0;
    tree_walk_t walk = {&salvage->pages, salvage, visit_once, mark_free, NULL, {0}};
    bool whole = walk_free_lists(&walk) && walk_counted_all(&walk, &version->free);
    bool is_own = version->commit <= 1 || salvage->last_freeing_commit == version->commit;
    salvage->search_is_exact = whole && is_own;
    for (uint64_t page = 0; page < salvage->pages.count; page++) {
        bool is_free = salvage->marks[page] & IS_FREE || page > version->last_page;
        salvage->marks[page] = salvage->search_is_exact && is_free ? IS_FREE : 0;
    }
    return !whole || is_own;
}

static void choose_version(salvage_t *salvage, const image_t *image)
{
    const heads_t *heads = &image->heads;
    bool has_seal = heads->seal.format != 0;
    salvage->may_be_outdated = !has_seal && heads->fault;
    for (size_t i = 0; i < heads->count; i++) {
        const version_t *version = &heads->versions[i];
        bool is_last_hope = !has_seal && i + 1 == heads->count;
        if ((!has_seal || version->commit > heads->seal.version.commit) &&
            (take_version(salvage, image, version) || is_last_hope)) {
            return;
        }
    }
    version_t unknown = {.free.page_size = (uint32_t)heads->page_size, .last_page = UINT32_MAX};
    take_version(salvage, image, has_seal ? &heads->seal.version : &unknown);
    salvage->is_sealed = has_seal;
}

/* They say which pages are in use even when neither tree can be read. */
static void consult_sums(salvage_t *salvage, const seal_t *seal, const char *path)
{
    sums_t sums;
    sums_init(&sums, seal->version.last_page + 1);
    if (sums_load(&sums, path, seal)) {
        salvage->search_is_exact = true;
        for (uint64_t page = 0; page < salvage->pages.count; page++) {
            salvage->marks[page] =
                page <= seal->version.last_page && sums_in_use(&sums, page) ? 0 : IS_FREE;
        }
    }
    sums_free(&sums);
}

static bool open_leaf(salvage_t *salvage, route_t route, uint64_t number, page_t *page)
{
    uint8_t mark = salvage->marks[number];
    bool is_wanted = route == BY_SEARCH
                         ? !(mark & IS_FREE)
                         : mark & IS_IN_TREE && (salvage->tree_is_whole || !(mark & IS_FREE));
    node_t first;
    return is_wanted && page_open(&salvage->pages, number, page) && page->is_leaf &&
           (!page_node(&salvage->pages, page, 0, &first) || first.key_size != sizeof(uint64_t));
}

/* Only a lost branch hides more than one leaf. */
static bool search_finds_every_leaf(salvage_t *salvage, uint64_t leaves_in_tree)
{
    uint64_t leaves = 0;
    for (uint64_t number = META_PAGES; number < salvage->pages.count; number++) {
        leaves += open_leaf(salvage, BY_SEARCH, number, &(page_t){0});
    }
    return salvage->search_is_exact && leaves == salvage->pages.version.records.leaf_pages &&
           BUFFER_COUNT(&salvage->hidden, key_range_t) == 1 && leaves > leaves_in_tree + 1;
}

void salvage_init(salvage_t *salvage, const image_t *image, const char *sums_path)
{
    *salvage = (salvage_t){.format = image->format,
                           .marks = calloc(image->size / image->heads.page_size + 1, 1)};
    require_memory(salvage->marks);
    choose_version(salvage, image);
    if (salvage->is_sealed) {
        consult_sums(salvage, &image->heads.seal, sums_path);
    }
    tree_walk_t walk = {&salvage->pages, salvage, visit_once, mark_leaf, note_hidden, {0}};
    salvage->tree_is_whole = walk_records(&walk);
    salvage->search_is_of_use =
        salvage->format > 1 || search_finds_every_leaf(salvage, walk.counted.leaf_pages);
    /* Records are missing, and nothing says whose. */
    salvage->may_be_outdated |= salvage->format == 1 && salvage->tree_is_whole &&
                                !walk_counted_all(&walk, &salvage->pages.version.records);
    require_memory(!salvage->hidden.failed);
}

void salvage_free(salvage_t *salvage)
{
    free(salvage->marks);
    buffer_free(&salvage->hidden);
    buffer_free(&salvage->unreadable);
}

/* To the leaf's next undamaged record. False at its end. */
static bool advance(salvage_t *salvage, cursor_t *cursor)
{
    while (cursor->next < cursor->page.nodes) {
        size_t index = cursor->next++;
        if (record_at(&salvage->pages, &cursor->page, index, salvage->format, &cursor->record)) {
            cursor->key = pack_key(cursor->record.key);
            return true;
        }
        node_t node;
        if (salvage->format == 1 && page_node(&salvage->pages, &cursor->page, index, &node) &&
            node.key_size == KEY_SIZE) {
            buffer_append(&salvage->unreadable, &(key_range_t){node.key, node.key},
                          sizeof(key_range_t));
        }
    }
    return false;
}

static int compare_keys(const void *a, const void *b)
{
    return memcmp(a, b, KEY_SIZE);
}

static buffer_t list_leaves(salvage_t *salvage, route_t route)
{
    buffer_t leaves = {0};
    for (uint64_t number = META_PAGES; number < salvage->pages.count; number++) {
        cursor_t cursor = {0};
        if (open_leaf(salvage, route, number, &cursor.page) && advance(salvage, &cursor)) {
            leaf_t leaf = {cursor.key, cursor.record.commit, (uint32_t)number};
            while (advance(salvage, &cursor)) {
                leaf.age = cursor.record.commit > leaf.age ? cursor.record.commit : leaf.age;
            }
            buffer_append(&leaves, &leaf, sizeof leaf);
        }
    }
    require_memory(!leaves.failed);
    if (leaves.length > 0) {
        qsort(leaves.data, BUFFER_COUNT(&leaves, leaf_t), sizeof(leaf_t), compare_keys);
    }
    return leaves;
}

/* The leaves that overlap at the place that has been reached. */
typedef struct {
    salvage_t *salvage;
    buffer_t cursors;
    packed_key_t taken; /* the latest key */
    bool has_taken;
} merge_t;

/* NULL if there is no cursor. */
static const packed_key_t *lowest_key(const merge_t *merge)
{
    const packed_key_t *lowest = NULL;
    FOR_EACH(cursor_t, cursor, &merge->cursors) {
        lowest = !lowest || compare_keys(&cursor->key, lowest) < 0 ? &cursor->key : lowest;
    }
    return lowest;
}

/* Of leaves that overlap, all but the youngest are old versions. So a key that it lacks is gone. */
static bool merge_key(merge_t *merge, packed_key_t key, record_t *record)
{
    cursor_t *cursors = BUFFER_ITEMS(&merge->cursors, cursor_t);
    size_t count = BUFFER_COUNT(&merge->cursors, cursor_t);
    const cursor_t *youngest = cursors;
    for (size_t i = 1; i < count; i++) {
        youngest = cursors[i].age > youngest->age ? &cursors[i] : youngest;
    }
    bool has_it = compare_keys(&youngest->key, &key) == 0 &&
                  (!merge->has_taken || compare_keys(&merge->taken, &key) < 0);
    if (has_it) {
        *record = youngest->record;
        merge->taken = key;
        merge->has_taken = true;
    }
    for (size_t i = count; i-- > 0;) {
        if (compare_keys(&cursors[i].key, &key) == 0 && !advance(merge->salvage, &cursors[i])) {
            cursors[i] = cursors[--count];
        }
    }
    buffer_truncate(&merge->cursors, count * sizeof *cursors);
    return has_it;
}

bool salvage_read(salvage_t *salvage, route_t route, bool (*take)(void *, const record_t *),
                  void *context)
{
    buffer_clear(&salvage->unreadable);
    buffer_t leaves = list_leaves(salvage, route);
    merge_t merge = {.salvage = salvage};
    bool going = true;
    for (size_t next = 0; going;) {
        const packed_key_t *lowest = lowest_key(&merge);
        const leaf_t *leaf =
            next < BUFFER_COUNT(&leaves, leaf_t) ? BUFFER_ITEMS(&leaves, leaf_t) + next : NULL;
        record_t record;
        if (leaf && (!lowest || compare_keys(&leaf->first, lowest) <= 0)) {
            cursor_t cursor = {.age = leaf->age};
            if (page_open(&salvage->pages, leaf->page, &cursor.page) && advance(salvage, &cursor)) {
                buffer_append(&merge.cursors, &cursor, sizeof cursor);
            }
            next++;
        } else if (!lowest) {
            break;
        } else if (merge_key(&merge, *lowest, &record)) {
            going = take(context, &record);
        }
    }
    require_memory(!merge.cursors.failed && !salvage->unreadable.failed);
    buffer_free(&merge.cursors);
    buffer_free(&leaves);
    return going;
}

static bool touches(const buffer_t *ranges, uint64_t session)
{
    FOR_EACH(key_range_t, range, ranges) {
        if ((!range->low || unpack_key(range->low).session <= session) &&
            (!range->high || unpack_key(range->high).session >= session)) {
            return true;
        }
    }
    return false;
}

bool salvage_may_lack(const salvage_t *salvage, route_t route, uint64_t session)
{
    return touches(&salvage->unreadable, session) ||
           (route == BY_TREE && touches(&salvage->hidden, session));
}
