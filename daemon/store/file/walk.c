#include "daemon/store/file/walk.h"

#include <string.h>

enum { DEPTH_MAX = 32 };

typedef struct {
    page_t page;
    size_t next;
    key_range_t range;
} level_t;

typedef struct {
    tree_walk_t *walk;
    const tree_t *tree;
    bool of_free_lists;
    level_t levels[DEPTH_MAX];
    unsigned depth;
    bool stopped;
    bool damaged;
} descent_t;

static uint64_t word_at(const uint8_t *bytes, uint64_t index)
{
    uint64_t word;
    memcpy(&word, bytes + index * sizeof word, sizeof word);
    return word;
}

uint64_t free_list_commit(const node_t *node)
{
    return word_at(node->key, 0);
}

uint64_t free_list_length(const node_t *node)
{
    return word_at(node->value.data, 0);
}

uint64_t free_list_page(const node_t *node, uint64_t index)
{
    return word_at(node->value.data, 1 + index);
}

static bool is_below(const descent_t *descent, const uint8_t *a, const uint8_t *b)
{
    return descent->of_free_lists ? word_at(a, 0) < word_at(b, 0) : memcmp(a, b, KEY_SIZE) < 0;
}

static void meet_damage(descent_t *descent, key_range_t range)
{
    descent->damaged = true;
    if (descent->walk->on_damage) {
        descent->walk->on_damage(descent->walk, range);
    } else {
        descent->stopped = true;
    }
}

static bool wants(descent_t *descent, uint64_t number, key_range_t range)
{
    tree_walk_t *walk = descent->walk;
    if (number < META_PAGES || number >= walk->pages->count) {
        page_verify(walk->pages, number); /* for its reason */
        meet_damage(descent, range);
        return false;
    }
    walk_step_t step = walk->on_page ? walk->on_page(walk, number) : WALK_ON;
    descent->stopped |= step == WALK_STOP;
    return step == WALK_ON;
}

static bool is_in_order(const descent_t *descent, const page_t *page, key_range_t range)
{
    pages_t *pages = descent->walk->pages;
    const uint8_t *before = NULL;
    for (size_t i = 0; i < page->nodes; i++) {
        node_t node;
        if (!page_node(pages, page, i, &node)) {
            return false;
        }
        if (i == 0 && !page->is_leaf) {
            continue;
        }
        if (node.key_size != (descent->of_free_lists ? sizeof(uint64_t) : KEY_SIZE) ||
            (before && !is_below(descent, before, node.key)) ||
            (range.low && is_below(descent, node.key, range.low)) ||
            (range.high && !is_below(descent, node.key, range.high))) {
            return pages_fail(pages, page->number, "has keys that do not belong there");
        }
        before = node.key;
    }
    return true;
}

static void enter(descent_t *descent, uint64_t number, key_range_t range)
{
    tree_walk_t *walk = descent->walk;
    page_t page;
    if (!wants(descent, number, range)) {
        return;
    }
    if (page_open(walk->pages, number, &page) &&
        ((descent->depth < DEPTH_MAX &&
          page.is_leaf == (descent->depth + 1 == descent->tree->depth)) ||
         pages_fail(walk->pages, number, "is at the wrong level of the tree")) &&
        is_in_order(descent, &page, range)) {
        ++*(page.is_leaf ? &walk->counted.leaf_pages : &walk->counted.branch_pages);
        descent->levels[descent->depth++] = (level_t){page, 0, range};
    } else {
        meet_damage(descent, range);
    }
}

static void take_record(descent_t *descent, const page_t *leaf, node_t *node)
{
    tree_walk_t *walk = descent->walk;
    key_range_t range = {node->key, node->key};
    uint64_t count = 0;
    walk->counted.entries++;
    if (node->child != 0 && !wants(descent, node->child, range)) {
        return;
    }
    if (node->child != 0 && !overflow_open(walk->pages, node, &count)) {
        meet_damage(descent, range);
        return;
    }
    walk->counted.overflow_pages += count;
    for (uint64_t i = 1; i < count && !descent->stopped; i++) {
        wants(descent, node->child + i, range);
    }
    size_t words = node->value.len / sizeof(uint64_t);
    if (!node_read_value(walk->pages, node) ||
        (descent->of_free_lists && (words == 0 || free_list_length(node) >= words) &&
         !pages_fail(walk->pages, leaf->number, "has a malformed list of free pages"))) {
        meet_damage(descent, range);
    } else if (!descent->stopped && walk->on_record) {
        descent->stopped = !walk->on_record(walk, leaf, node);
    }
}

static void step(descent_t *descent, level_t *level)
{
    pages_t *pages = descent->walk->pages;
    size_t index = level->next++;
    bool has_next = !level->page.is_leaf && level->next < level->page.nodes;
    node_t node;
    node_t next = {.key = level->range.high};
    if (!page_node(pages, &level->page, index, &node) ||
        (has_next && !page_node(pages, &level->page, index + 1, &next))) {
        meet_damage(descent, level->range);
    } else if (level->page.is_leaf) {
        take_record(descent, &level->page, &node);
    } else {
        enter(descent, node.child,
              (key_range_t){index > 0 ? node.key : level->range.low, next.key});
    }
}

static bool walk_tree(tree_walk_t *walk, const tree_t *tree, bool of_free_lists)
{
    descent_t descent = {.walk = walk, .tree = tree, .of_free_lists = of_free_lists};
    walk->counted = (tree_t){0};
    if (tree->root != UINT64_MAX) {
        enter(&descent, tree->root, (key_range_t){0});
    }
    while (descent.depth > 0 && !descent.stopped) {
        level_t *level = &descent.levels[descent.depth - 1];
        if (level->next < level->page.nodes) {
            step(&descent, level);
        } else {
            descent.depth--;
        }
    }
    return !descent.stopped && !descent.damaged;
}

bool walk_records(tree_walk_t *walk)
{
    return walk_tree(walk, &walk->pages->version.records, false);
}

bool walk_free_lists(tree_walk_t *walk)
{
    return walk_tree(walk, &walk->pages->version.free, true);
}

bool walk_counted_all(const tree_walk_t *walk, const tree_t *tree)
{
    return walk->counted.entries == tree->entries && walk->counted.leaf_pages == tree->leaf_pages &&
           walk->counted.branch_pages == tree->branch_pages &&
           walk->counted.overflow_pages == tree->overflow_pages;
}
