/* Walks a whole tree in the order of its keys, and checks its structure. */
#ifndef TRACK_DAEMON_STORE_FILE_WALK_H
#define TRACK_DAEMON_STORE_FILE_WALK_H

#include "daemon/store/file/pages.h"

typedef enum { WALK_ON, WALK_AROUND, WALK_STOP } walk_step_t;

typedef struct tree_walk tree_walk_t;

/* Any of the functions may be NULL. One that stops the walk for damage calls pages_fail. */
struct tree_walk {
    pages_t *pages;
    void *context;

    /* Before each page is read. WALK_AROUND leaves out the page and all that hangs on it. */
    walk_step_t (*on_page)(tree_walk_t *walk, uint64_t number);

    /* For each node of a leaf, with its value. False stops the walk. */
    bool (*on_record)(tree_walk_t *walk, const page_t *leaf, const node_t *node);

    /* With it, the walk goes on after damage, which hides the keys of `range`. */
    void (*on_damage)(tree_walk_t *walk, key_range_t range);

    tree_t counted; /* its pages and entries so far */
};

/* Both are false if the walk was stopped or met damage. */
bool walk_records(tree_walk_t *walk);
bool walk_free_lists(tree_walk_t *walk);

/* Whether a walk that left nothing out found what the meta page says of the tree. */
bool walk_counted_all(const tree_walk_t *walk, const tree_t *tree);

/* A record of the tree of free pages. The walk has checked its size. */
uint64_t free_list_commit(const node_t *node);
uint64_t free_list_length(const node_t *node);
uint64_t free_list_page(const node_t *node, uint64_t index);

#endif
