#include "client/output/layout/parts.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "client/output/terminal.h"

typedef struct {
    parts_t *parts;
    const char *shape; /* its keys and separators */
} peer_t;

static size_t end_of_part(const char *text, size_t from, bool is_label)
{
    size_t to = from + strcspn(text + from, is_label ? "/,- " : " ");
    /* The sign in lr=1e-3 belongs to the value. */
    while (text[to] == '-' && isdigit((unsigned char)text[to + 1]) &&
           memchr(text + from, '=', to - from)) {
        to += 1 + strcspn(text + to + 1, "/,- ");
    }
    return to;
}

static peer_t split(parts_t *parts, const char *text, bool is_label, arena_t *arena)
{
    buffer_t items = {0};
    buffer_t shape = {0};
    for (size_t from = 0, to = 0; text[to]; from = to + 1) {
        to = end_of_part(text, from, is_label);
        BUFFER_PUSH(&items, part_t, ((part_t){from, to, SHARED}));
        const char *equals = memchr(text + from, '=', to - from);
        buffer_append(&shape, text + from, equals ? (size_t)(equals - text) - from : 0);
        buffer_append(&shape, text[to] ? text + to : "\n", 1);
    }
    require_memory(!items.failed);
    *parts = (parts_t){text, arena_copy(arena, buffer_text(&items), items.length),
                       BUFFER_COUNT(&items, part_t)};
    buffer_free(&items);
    return (peer_t){parts, arena_adopt(arena, &shape)};
}

static int by_shape_and_text(const void *left, const void *right)
{
    const peer_t *a = left;
    const peer_t *b = right;
    int order = strcmp(a->shape, b->shape);
    return order ? order : strcmp(a->parts->text, b->parts->text);
}

/* Raises the worth of `marks` where two peers differ. */
static void mark_differences(const parts_t *a, const parts_t *b, part_t *marks)
{
    worth_t worth = TELLS_APART;
    for (size_t i = 0; i < a->count; i++) {
        size_t length = a->items[i].to - a->items[i].from;
        if (length != b->items[i].to - b->items[i].from ||
            memcmp(a->text + a->items[i].from, b->text + b->items[i].from, length) != 0) {
            marks[i].worth = worth > marks[i].worth ? worth : marks[i].worth;
            worth = VARIES;
        }
    }
}

parts_t *split_into_parts(const char *const *texts, size_t count, text_kind_t kind, arena_t *arena)
{
    parts_t *rows = ARENA_ARRAY(arena, parts_t, count);
    peer_t *peers = ARENA_ARRAY(arena, peer_t, count);
    for (size_t row = 0; row < count; row++) {
        peers[row] = split(&rows[row], texts[row], kind == LABEL_TEXTS, arena);
    }
    if (kind == PLAIN_TEXTS) {
        return rows;
    }
    qsort(peers, count, sizeof *peers, by_shape_and_text);
    for (size_t first = 0, end = 1; first < count; first = end++) {
        part_t *marks = peers[first].parts->items;
        for (; end < count && strcmp(peers[end].shape, peers[first].shape) == 0; end++) {
            mark_differences(peers[end - 1].parts, peers[end].parts, marks);
        }
        for (size_t peer = first + 1; peer < end; peer++) {
            for (size_t i = 0; i < peers[peer].parts->count; i++) {
                peers[peer].parts->items[i].worth = marks[i].worth;
            }
        }
    }
    return rows;
}

size_t parts_width(const parts_t *parts, text_kind_t kind)
{
    worth_t least = kind == KEY_TEXTS ? TELLS_APART : kind == LABEL_TEXTS ? VARIES : SHARED;
    buffer_t kept = {0};
    size_t end = 0;
    for (const part_t *part = parts->items; part < parts->items + parts->count; part++) {
        if (part->worth >= least) {
            size_t from = part->from - end > strlen(CUT_MARK) ? part->from : end;
            buffer_append_text(&kept, from > end ? CUT_MARK : "");
            buffer_append(&kept, parts->text + from, part->to - from);
            end = part->to;
        }
    }
    buffer_append_text(&kept, end > 0 && parts->text[end] ? CUT_MARK : "");
    size_t width = text_width(buffer_text(&kept));
    buffer_free(&kept);
    return width;
}
