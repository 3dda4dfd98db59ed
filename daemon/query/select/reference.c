#include "daemon/query/select/reference.h"

#include <string.h>

#include "proto/base/system.h"

static bool parse_ages(const char *text, reference_t *reference, arena_t *arena)
{
    char *first = arena_text(arena, text);
    char *dots = strstr(first, "..");
    uint64_t back;
    uint64_t furthest;
    if (dots) {
        *dots = 0;
    }
    if (!parse_unsigned(first, UINT32_MAX, &back) ||
        !parse_unsigned(dots ? dots + 2 : first, UINT32_MAX, &furthest) || furthest < back) {
        return false;
    }
    reference->back = back;
    reference->further = furthest - back;
    return true;
}

void reference_parse(const char *text, reference_t *reference, arena_t *arena)
{
    char *label = arena_text(arena, text);
    for (bool cut = true; cut;) {
        char *tilde = strrchr(label, '~');
        char *at = strrchr(label, '@');
        cut = tilde && !reference->has_back && parse_ages(tilde + 1, reference, arena);
        if (cut) {
            reference->has_back = true;
            *tilde = 0;
        } else if ((cut = at && pair_list_set_assignment(&reference->tags, at + 1))) {
            *at = 0;
        }
    }
    size_t length = strlen(label);
    if (length > 1 && label[length - 1] == '/') {
        label[length - 1] = 0;
    }
    reference->filter.pattern = label;
}
