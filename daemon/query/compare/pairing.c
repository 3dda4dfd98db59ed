/* Finds the launches that took each other's place: a new autotune winner, or a new grid. */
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

/* NULL if there is no reason to think so. */
static const char *reason_to_pair(const comparison_t *comparison, const item_t *old,
                                  const item_t *now)
{
    if (!old->sides[BASELINE].present || !now->sides[CANDIDATE].present) {
        return NULL;
    }
    if (strcmp(old->variant_key, now->variant_key) == 0) {
        return now->sides[CANDIDATE].grid ? "the grid changed" : "the graph changed";
    }
    for (const winner_t *winner = comparison->winners; winner; winner = winner->hh.next) {
        if (is_same(winner->sides[BASELINE].variant, old->sides[BASELINE].kernel.variant) &&
            is_same(winner->sides[CANDIDATE].variant, now->sides[CANDIDATE].kernel.variant)) {
            return "a new autotune winner, against the old";
        }
    }
    return NULL;
}

static void pair_among(const comparison_t *comparison, item_t **items, size_t count)
{
    size_t suitors[LEFTOVERS_MAX] = {0};
    size_t partner[LEFTOVERS_MAX] = {0};
    for (size_t old = 0; old < count; old++) {
        for (size_t now = 0; now < count; now++) {
            if (reason_to_pair(comparison, items[old], items[now])) {
                suitors[old]++;
                suitors[now]++;
                partner[old] = now;
            }
        }
    }
    for (size_t old = 0; old < count; old++) {
        item_t *now = items[partner[old]];
        if (!items[old]->sides[CANDIDATE].present && items[old]->sides[BASELINE].present &&
            suitors[old] == 1 && suitors[partner[old]] == 1) {
            now->pairing = reason_to_pair(comparison, items[old], now);
            now->sides[BASELINE] = items[old]->sides[BASELINE];
            items[old]->sides[BASELINE].present = false;
        }
    }
}

void comparison_pair_leftovers(comparison_t *comparison)
{
    buffer_t leftovers = {0};
    for (item_t *item = comparison->launches; item; item = item->hh.next) {
        if (item->sides[BASELINE].present != item->sides[CANDIDATE].present) {
            BUFFER_PUSH(&leftovers, item_t *, item);
        }
    }
    size_t count = BUFFER_COUNT(&leftovers, item_t *);
    item_t **items = arena_adopt(&comparison->query->arena, &leftovers);
    qsort(items, count, sizeof(item_t *), by_label_and_kernel);
    for (size_t first = 0, end = 0; first < count; first = end) {
        while (end < count && by_label_and_kernel(&items[first], &items[end]) == 0) {
            end++;
        }
        if (end - first <= LEFTOVERS_MAX) {
            pair_among(comparison, items + first, end - first);
        }
    }
}
