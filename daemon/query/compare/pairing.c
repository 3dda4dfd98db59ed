/* Finds the launches that took each other's place: a new grid, a new autotune winner, or the
 * only or the nearest ones of their function. */
#include <ctype.h>
#include <limits.h>

#include "daemon/query/compare/sides.h"
#include "proto/base/text.h"

/* Among more leftovers of one kernel and label, nothing is plain. */
enum { LEFTOVERS_MAX = 64 };

static int by_label_and_kernel(const void *left, const void *right)
{
    const item_t *a = *(item_t *const *)left;
    const item_t *b = *(item_t *const *)right;
    int order = strcmp(a->label, b->label);
    return order ? order : strcmp(a->kernel, b->kernel);
}

size_t item_stem_length(const item_t *item)
{
    const char *name = item->kernel;
    size_t length = strlen(name);
    size_t stem = length;
    while (stem > 0 && isdigit((unsigned char)name[stem - 1])) {
        stem--;
    }
    return text_starts_with(name, "triton_") && name[stem - 1] == '_' ? stem : length;
}

int items_by_label_and_stem(const item_t *a, const item_t *b)
{
    size_t a_length = item_stem_length(a);
    size_t b_length = item_stem_length(b);
    int order = strcmp(a->label, b->label);
    order = order ? order : (a_length > b_length) - (a_length < b_length);
    return order ? order : strncmp(a->kernel, b->kernel, a_length);
}

static int by_label_and_stem(const void *left, const void *right)
{
    return items_by_label_and_stem(*(item_t *const *)left, *(item_t *const *)right);
}

static bool is_same(const char *a, const char *b)
{
    return a && b && strcmp(a, b) == 0;
}

/* The better reasons come first. */
typedef enum {
    SAME_VARIANT,
    NEW_WINNER,
    SAME_CONSTEXPRS_AND_GRID,
    SAME_CONSTEXPRS,
    NEAREST,
    SAME_FAMILY,
    REASONS
} reason_t;

static bool differ(const char *a, const char *b)
{
    return (a || b) && !is_same(a, b);
}

bool sides_are_alike(const item_side_t *a, const item_side_t *b)
{
    return !differ(a->kernel.constexprs, b->kernel.constexprs) &&
           !differ(a->kernel.signature, b->kernel.signature) && !differ(a->grid, b->grid) &&
           !differ(a->shape, b->shape);
}

static bool are_opposite(const item_t *old, const item_t *now)
{
    return old->sides[BASELINE].present && !old->sides[CANDIDATE].present &&
           now->sides[CANDIDATE].present && !now->sides[BASELINE].present;
}

static bool has_reason(const comparison_t *comparison, const item_t *old, const item_t *now,
                       reason_t reason)
{
    const item_side_t *a = &old->sides[BASELINE];
    const item_side_t *b = &now->sides[CANDIDATE];
    if (!are_opposite(old, now)) {
        return false;
    }
    for (const winner_t *winner = comparison->winners; reason == NEW_WINNER && winner;
         winner = winner->hh.next) {
        if (is_same(winner->sides[BASELINE].variant, a->kernel.variant) &&
            is_same(winner->sides[CANDIDATE].variant, b->kernel.variant)) {
            return true;
        }
    }
    bool same_constexprs = !differ(a->kernel.constexprs, b->kernel.constexprs);
    return reason == SAME_VARIANT ? strcmp(old->variant_key, now->variant_key) == 0
           : reason == SAME_CONSTEXPRS_AND_GRID
               ? same_constexprs && !differ(a->grid, b->grid) && !differ(a->shape, b->shape)
           : reason == SAME_CONSTEXPRS ? same_constexprs
                                       : reason == SAME_FAMILY;
}

static const char *what_changed(const item_side_t *a, const item_side_t *b, arena_t *arena)
{
    const struct {
        const char *name;
        bool changed;
    } parts[] = {
        {b->grid || b->kernel.variant ? "name" : "graph", differ(a->kernel.name, b->kernel.name)},
        {"constexprs", differ(a->kernel.constexprs, b->kernel.constexprs)},
        {"specialized arguments", differ(a->kernel.specialized, b->kernel.specialized)},
        {"signature", differ(a->kernel.signature, b->kernel.signature)},
        {"attributes", differ(a->kernel.attributes, b->kernel.attributes)},
        {"options", differ(a->kernel.tuning_options, b->kernel.tuning_options)},
        {"grid", differ(a->grid, b->grid)},
        {"shape", differ(a->shape, b->shape)},
    };
    buffer_t text = {0};
    for (size_t i = 0; i < COUNT_OF(parts); i++) {
        if (parts[i].changed) {
            buffer_printf(&text, "%s%s", text.length ? ", " : "the ", parts[i].name);
        }
    }
    buffer_append_text(&text, text.length ? " changed" : "the binary changed");
    return arena_adopt(arena, &text);
}

static void join(const comparison_t *comparison, item_t *old, item_t *now, reason_t reason)
{
    now->is_new_winner = has_reason(comparison, old, now, NEW_WINNER) && reason != SAME_VARIANT;
    now->pairing = now->is_new_winner ? "a new autotune winner, against the old"
                                      : what_changed(&old->sides[BASELINE], &now->sides[CANDIDATE],
                                                     &comparison->query->arena);
    now->sides[BASELINE] = old->sides[BASELINE];
    old->sides[BASELINE].present = false;
}

/* Of two JSON objects of one function, whose members come in the same order. */
static unsigned count_differences(const char *a, const char *b)
{
    unsigned count = 0;
    for (a = a ? a : "", b = b ? b : ""; *a || *b;) {
        size_t a_length = strcspn(a, ",");
        size_t b_length = strcspn(b, ",");
        count += a_length != b_length || strncmp(a, b, a_length) != 0;
        a += a_length + (a[a_length] != 0);
        b += b_length + (b[b_length] != 0);
    }
    return count;
}

/* The grid and the shape only settle a tie. */
static unsigned distance_between(const item_side_t *a, const item_side_t *b)
{
    unsigned values = count_differences(a->kernel.constexprs, b->kernel.constexprs) +
                      count_differences(a->kernel.specialized, b->kernel.specialized) +
                      count_differences(a->kernel.signature, b->kernel.signature) +
                      count_differences(a->kernel.attributes, b->kernel.attributes) +
                      count_differences(a->kernel.tuning_options, b->kernel.tuning_options);
    return 3 * values + differ(a->grid, b->grid) + differ(a->shape, b->shape);
}

/* On the other side. Returns `own` if there is none, or several. */
static size_t nearest_to(item_t *const *items, size_t count, size_t own)
{
    bool is_old = items[own]->sides[BASELINE].present;
    unsigned least = UINT_MAX;
    size_t nearest = own;
    for (size_t other = 0; other < count; other++) {
        const item_t *old = items[is_old ? own : other];
        const item_t *now = items[is_old ? other : own];
        if (!are_opposite(old, now)) {
            continue;
        }
        unsigned distance = distance_between(&old->sides[BASELINE], &now->sides[CANDIDATE]);
        if (distance <= least) {
            nearest = distance < least ? other : own;
            least = distance;
        }
    }
    return nearest;
}

/* Variants that changed together: each must be nearer to the other than to any third. */
static void pair_nearest(const comparison_t *comparison, item_t **items, size_t count)
{
    size_t nearest[LEFTOVERS_MAX];
    for (size_t own = 0; own < count; own++) {
        nearest[own] = nearest_to(items, count, own);
    }
    for (size_t old = 0; old < count; old++) {
        item_t *now = items[nearest[old]];
        /* One variant's many sizes say nothing of which took another's place. */
        if (nearest[nearest[old]] == old && are_opposite(items[old], now) &&
            !has_reason(comparison, items[old], now, SAME_VARIANT)) {
            join(comparison, items[old], now, NEAREST);
        }
    }
}

static void pair_among(const comparison_t *comparison, item_t **items, size_t count,
                       reason_t reason)
{
    size_t suitors[LEFTOVERS_MAX] = {0};
    size_t partner[LEFTOVERS_MAX] = {0};
    for (size_t old = 0; old < count; old++) {
        for (size_t now = 0; now < count; now++) {
            if (has_reason(comparison, items[old], items[now], reason)) {
                suitors[old]++;
                suitors[now]++;
                partner[old] = now;
            }
        }
    }
    for (size_t old = 0; old < count; old++) {
        item_t *now = items[partner[old]];
        if (suitors[old] == 1 && suitors[partner[old]] == 1 &&
            has_reason(comparison, items[old], now, reason)) {
            join(comparison, items[old], now, reason);
        }
    }
}

static int by_label(const void *left, const void *right)
{
    return strcmp((*(item_t *const *)left)->label, (*(item_t *const *)right)->label);
}

/* A renamed function is another family. It is plain only if it is all that is left of its label,
 * and is a Triton kernel that was launched as often, with the same constexprs and grid. */
static bool could_be_renamed(item_t *const *items, size_t count)
{
    if (count != 2) {
        return false;
    }
    const item_side_t *a = &items[0]->sides[items[0]->sides[CANDIDATE].present];
    const item_side_t *b = &items[1]->sides[items[1]->sides[CANDIDATE].present];
    return a->kernel.variant && b->kernel.variant &&
           a->launches * b->sessions == b->launches * a->sessions;
}

typedef void pair_t(const comparison_t *comparison, item_t **items, size_t count);

static void pair_renamed(const comparison_t *comparison, item_t **items, size_t count)
{
    if (could_be_renamed(items, count)) {
        pair_among(comparison, items, count, SAME_CONSTEXPRS_AND_GRID);
    }
}

/* If one of Inductor's numbers is on one side only, the others may be other kernels' now. */
static void pair_shifted(const comparison_t *comparison, item_t **items, size_t count)
{
    bool is_shifted = false;
    for (size_t own = 0; own < count; own++) {
        size_t namesakes = 0;
        for (size_t other = 0; other < count; other++) {
            namesakes += by_label_and_kernel(items + own, items + other) == 0;
        }
        is_shifted |= namesakes == 1;
    }
    if (is_shifted) {
        pair_among(comparison, items, count, SAME_CONSTEXPRS_AND_GRID);
    }
}

static void pair_family(const comparison_t *comparison, item_t **items, size_t count)
{
    for (reason_t reason = 0; reason < REASONS; reason++) {
        if (reason == NEAREST) {
            pair_nearest(comparison, items, count);
        } else {
            pair_among(comparison, items, count, reason);
        }
    }
}

static void pair_in_groups(comparison_t *comparison, item_t *table,
                           int (*order)(const void *, const void *), pair_t *pair)
{
    buffer_t leftovers = {0};
    for (item_t *item = table; item; item = item->hh.next) {
        if (item->sides[BASELINE].present != item->sides[CANDIDATE].present) {
            BUFFER_PUSH(&leftovers, item_t *, item);
        }
    }
    size_t count = BUFFER_COUNT(&leftovers, item_t *);
    item_t **items = arena_adopt(&comparison->query->arena, &leftovers);
    qsort(items, count, sizeof(item_t *), order);
    for (size_t first = 0, end = 0; first < count; first = end) {
        while (end < count && order(&items[first], &items[end]) == 0) {
            end++;
        }
        if (end - first <= LEFTOVERS_MAX) {
            pair(comparison, items + first, end - first);
        }
    }
}

void comparison_pair_leftovers(comparison_t *comparison)
{
    pair_in_groups(comparison, comparison->launches, by_label_and_stem, pair_shifted);
    item_t *tables[] = {comparison->launches, comparison->variants};
    for (size_t i = 0; i < COUNT_OF(tables); i++) {
        pair_in_groups(comparison, tables[i], by_label_and_kernel, pair_family);
        pair_in_groups(comparison, tables[i], by_label_and_stem, pair_family);
    }
    pair_in_groups(comparison, comparison->launches, by_label, pair_renamed);
}
