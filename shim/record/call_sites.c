#include "shim/record/call_sites.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "proto/frame.h"
#include "shim/host/lock.h"
#include "shim/host/problems.h"

enum { NODES_MAX = UINT16_MAX, NAME_MAX_SIZE = 1024 };

/* It has no padding, and is hashed as bytes. */
typedef struct {
    uint64_t text_digest;
    uint32_t parent;
    uint32_t label; /* of a root, so that calls are counted for each label */
    uint32_t line;
    uint32_t kind;
} node_key_t;

enum { LINE, TORCH_OPERATOR, TRITON_KERNEL };

typedef struct node {
    UT_hash_handle hh;
    node_key_t key;
    uint32_t number;
    uint64_t calls;
    uint32_t used_in; /* a generation */
    bool changed;
    struct node *next_changed;
    char text[]; /* a file, or an operator's name */
} node_t;

static node_t *nodes;
static uint32_t generation = 1; /* goes up with each fork */
static buffer_t used;           /* node_t *: those that this process has launched under */
static node_t *changes;         /* the oldest first, so a node comes after its parent */
static node_t **end_of_changes = &changes;

static void note_change(node_t *node)
{
    if (!node->changed) {
        node->changed = true;
        node->next_changed = NULL;
        *end_of_changes = node;
        end_of_changes = &node->next_changed;
    }
}

/* NULL when there is no room. */
static node_t *find_or_add(node_key_t key, const char *text)
{
    size_t length = strnlen(text, NAME_MAX_SIZE);
    key.text_digest = XXH3_64bits(text, length);
    node_t *node;
    HASH_FIND(hh, nodes, &key, sizeof key, node);
    if (node || HASH_COUNT(nodes) == NODES_MAX || !(node = calloc(1, sizeof *node + length + 1))) {
        return node;
    }
    node->key = key;
    node->number = HASH_COUNT(nodes) + 1;
    memcpy(node->text, text, length);
    HASH_ADD(hh, nodes, key, sizeof key, node);
    if (!node->hh.tbl) {
        free(node);
        return NULL;
    }
    return node;
}

/* A child says only those of its parent's nodes that it uses, and counts from 0. */
static node_t *intern(node_key_t key, const char *text)
{
    node_t *node = find_or_add(key, text);
    if (node && node->used_in != generation) {
        BUFFER_PUSH(&used, node_t *, node);
        used.failed = false;
        node->used_in = generation;
        node->calls = 0;
        node->changed = false;
        note_change(node);
    }
    return node;
}

static void count_call(node_t *node)
{
    node->calls++;
    note_change(node);
}

uint32_t call_sites_count_launch(source_line_t place, operator_call_t *operators, size_t depth,
                                 const function_t *function, uint32_t label)
{
    shim_lock();
    node_t *node =
        intern((node_key_t){.label = label, .line = place.line}, place.file ? place.file : "");
    for (size_t i = 0; node && i < depth; i++) {
        operator_call_t *under_way = &operators[i];
        node =
            intern((node_key_t){.parent = node->number, .kind = TORCH_OPERATOR}, under_way->name);
        if (node && node->number != under_way->counted_in) {
            under_way->counted_in = node->number;
            count_call(node);
        }
    }
    if (node && function && function->is_triton &&
        (node =
             intern((node_key_t){.parent = node->number, .kind = TRITON_KERNEL}, function->name))) {
        count_call(node);
    }
    if (!node) {
        problem_count_locked(PROBLEM_CAPTURE_SKIPPED, 1,
                             "callsites: a process has more than 65535");
    }
    shim_unlock();
    return node ? node->number : 0;
}

static void append_node(node_t *node, buffer_t *batch)
{
    Track__StackFrame frame = TRACK__STACK_FRAME__INIT;
    frame.file = node->text;
    SET_FIELD(&frame, line, node->key.line);
    Track__CallSite message = TRACK__CALL_SITE__INIT;
    message.number = node->number;
    if (node->key.kind == LINE) {
        message.frame = node->text[0] ? &frame : NULL;
    } else {
        message.operator_name = node->text;
        message.backend = node->key.kind == TRITON_KERNEL ? "triton" : "torch";
        SET_FIELD(&message, parent, node->key.parent);
        SET_FIELD(&message, calls, node->calls);
    }
    Track__Batch piece = TRACK__BATCH__INIT;
    piece.n_call_sites = 1;
    piece.call_sites = (Track__CallSite *[]){&message};
    buffer_append_message(batch, &piece.base);
}

bool call_sites_take_changed(buffer_t *batch, size_t limit)
{
    for (; changes && batch->length < limit; changes = changes->next_changed) {
        changes->changed = false;
        append_node(changes, batch);
    }
    end_of_changes = changes ? end_of_changes : &changes;
    return !changes;
}

bool call_sites_take_all(uint32_t *place, buffer_t *batch, size_t limit)
{
    while (*place < BUFFER_COUNT(&used, node_t *) && batch->length < limit) {
        append_node(BUFFER_ITEMS(&used, node_t *)[(*place)++], batch);
    }
    return *place >= BUFFER_COUNT(&used, node_t *);
}

void call_sites_reset_in_child(void)
{
    generation++;
    buffer_clear(&used);
    changes = NULL;
    end_of_changes = &changes;
}
