#include "daemon/query/compiles/causes.h"

#include <string.h>

void cause_finder_init(cause_finder_t *finder)
{
    *finder = (cause_finder_t){0};
    lineage_init(&finder->lineage);
}

void cause_finder_free(cause_finder_t *finder)
{
    buffer_free(&finder->causes);
    lineage_free(&finder->lineage);
}

/* NULL if the cause lies in how it differs from earlier variants. */
static const char *plain_cause(const attempt_t *attempt)
{
    if (!attempt->compile) {
        return "no compile seen";
    }
    if (attempt->entry.for_tuning) {
        return "autotune";
    }
    if (attempt->compile->outcome == TRACK__COMPILE__OUTCOME__CACHED) {
        return "cache load";
    }
    return attempt->variant ? NULL : "unknown";
}

/* A rebuild adds flags for the same input. `last` is the build before, and becomes this one. */
static difference_t cause_of_build(const Track__Compile *compile, const Track__Compile **last,
                                   arena_t *arena)
{
    const Track__Compile *before = *last;
    *last = arena_message(arena, &compile->base);
    if (before && before->binary_digest && compile->binary_digest &&
        strcmp(before->binary_digest, compile->binary_digest) == 0 && before->build->flags &&
        compile->build->flags && strlen(compile->build->flags) > strlen(before->build->flags)) {
        return (difference_t){"flags", "module rebuild", before->build->flags,
                              compile->build->flags};
    }
    return (difference_t){.change = "module build"};
}

const buffer_t *cause_finder_explain(cause_finder_t *finder, const attempt_t *attempt)
{
    difference_t plain = {.change = plain_cause(attempt)};
    if (attempt_build(attempt)) {
        plain = cause_of_build(attempt->compile, &finder->last_build, &finder->lineage.arena);
    }
    buffer_clear(&finder->causes);
    if (plain.change) {
        buffer_append(&finder->causes, &plain, sizeof plain);
    }
    if (attempt->variant && !attempt_build(attempt)) {
        lineage_add(&finder->lineage, attempt->variant,
                    attempt->selected && !plain.change ? &finder->causes : NULL);
    }
    return &finder->causes;
}
