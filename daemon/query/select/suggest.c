#include "daemon/query/select/suggest.h"

#include <stdio.h>
#include <string.h>

static size_t least(size_t a, size_t b)
{
    return a < b ? a : b;
}

/* Levenshtein's. `name` is shorter than NEAREST_NAME_SIZE. */
static size_t edit_distance(const char *wanted, const char *name)
{
    size_t length = strlen(name);
    size_t row[NEAREST_NAME_SIZE];
    for (size_t j = 0; j <= length; j++) {
        row[j] = j;
    }
    for (size_t i = 0; wanted[i] && i < NEAREST_NAME_SIZE; i++) {
        size_t diagonal = row[0]++;
        for (size_t j = 1; j <= length; j++) {
            size_t above = row[j];
            row[j] = least(least(above, row[j - 1]) + 1, diagonal + (wanted[i] != name[j - 1]));
            diagonal = above;
        }
    }
    return row[length];
}

void suggest_consider(suggestions_t *nearest, const char *name)
{
    if (!name) {
        return;
    }
    char shortened[NEAREST_NAME_SIZE];
    snprintf(shortened, sizeof shortened, "%s", name);
    size_t distance =
        strcasestr(name, nearest->wanted) ? 0 : edit_distance(nearest->wanted, shortened);
    size_t place = 0;
    for (size_t i = 0; i < nearest->count; i++) {
        if (strcmp(nearest->best[i].name, shortened) == 0) {
            return;
        }
        place += nearest->best[i].distance <= distance;
    }
    if (place < NEAREST_KEPT) {
        nearest->count = least(nearest->count + 1, NEAREST_KEPT);
        memmove(&nearest->best[place + 1], &nearest->best[place],
                (nearest->count - 1 - place) * sizeof nearest->best[0]);
        memcpy(nearest->best[place].name, shortened, sizeof shortened);
        nearest->best[place].distance = distance;
    }
}

const char *suggest_list(const suggestions_t *nearest, arena_t *arena)
{
    buffer_t list = {0};
    for (size_t i = 0; i < nearest->count; i++) {
        buffer_printf(&list, "%s'%s'", i ? ", " : "", nearest->best[i].name);
    }
    return arena_adopt(arena, &list);
}
