/* Finds the launches that took each other's place: a new grid, a new autotune winner, or the
 * only ones of their function. */
#include "daemon/query/compare/sides.h"

/* Among more leftovers of one kernel and label, nothing is plain. */
enum { LEFTOVERS_MAX = 64 };

static int by_label_and_kernel(const void *left, const void *right)
{
    const item_t *a = *(item_t *const *)left;
    const item_t *b = *(item_t *const *)right;
    int order = strcmp(a->label, b->label);
    return order ? order : strcmp(a->kernel, b->kernel);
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
    SAME_FAMILY,
    REASONS
} reason_t;

static bool differ(const char *a, const char *b)
{
    return (a || b) && !is_same(a, b);
}

static bool has_reason(const comparison_t *comparison, const item_t *old, const item_t *now,
                       reason_t reason)
{
    const item_side_t *a = &old->sides[BASELINE];
    const item_side_t *b = &now->sides[CANDIDATE];
    if (!a->present || old->sides[CANDIDATE].present || !b->present ||
        now->sides[BASELINE].present) {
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
            now->is_new_winner =
                has_reason(comparison, items[old], now, NEW_WINNER) && reason != SAME_VARIANT;
            now->pairing = now->is_new_winner
                               ? "a new autotune winner, against the old"
                               : what_changed(&items[old]->sides[BASELINE], &now->sides[CANDIDATE],
                                              &comparison->query->arena);
            now->sides[BASELINE] = items[old]->sides[BASELINE];
            items[old]->sides[BASELINE].present = false;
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

static void pair_in_groups(comparison_t *comparison, item_t *table,
                           int (*order)(const void *, const void *))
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
        for (reason_t reason = 0; reason < REASONS && end - first <= LEFTOVERS_MAX; reason++) {
            if (order != by_label || (reason == SAME_CONSTEXPRS_AND_GRID &&
                                      could_be_renamed(items + first, end - first))) {
                pair_among(comparison, items + first, end - first, reason);
            }
        }
    }
}

void comparison_pair_leftovers(comparison_t *comparison)
{
    pair_in_groups(comparison, comparison->launches, by_label_and_kernel);
    pair_in_groups(comparison, comparison->launches, by_label);
    pair_in_groups(comparison, comparison->variants, by_label_and_kernel);
}
