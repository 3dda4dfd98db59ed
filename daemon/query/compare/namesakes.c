/* Different variants can have equal descriptions: an opaque constexpr, a global that the kernel
 * reads, or two builds with no compile seen. They are told apart by their order. */
#include "daemon/query/compare/sides.h"

/* Further ones share the last place. */
enum { PLACES_MAX = 64, KNOWN_MAX = 256 };

typedef struct known {
    const char *id;
    unsigned place;
    struct known *next;
} known_t;

struct namesakes {
    UT_hash_handle hh;
    known_t *known; /* the latest first */
    const process_t *process;
    uint64_t taken;   /* a bit for each place that this process has used */
    known_t *earlier; /* the first of `known` that is another process's */
};

static const known_t *find(const known_t *known, const known_t *end, const char *id)
{
    for (size_t i = 0; known != end && i < KNOWN_MAX; known = known->next, i++) {
        if (strcmp(known->id, id) == 0) {
            return known;
        }
    }
    return NULL;
}

unsigned namesakes_place(comparison_t *comparison, const walk_t *walk, const buffer_t *description,
                         const kernel_t *kernel)
{
    arena_t *arena = &comparison->query->arena;
    const char *id =
        kernel->variant && !kernel->overridden ? kernel->variant : kernel->binary_digest;
    if (!id) {
        return 0;
    }
    namesakes_t *group;
    HASH_FIND(hh, comparison->namesakes, description->data, description->length, group);
    if (!group) {
        group = ARENA_ARRAY(arena, namesakes_t, 1);
        const void *key = arena_copy(arena, description->data, description->length);
        HASH_ADD_KEYPTR(hh, comparison->namesakes, key, description->length, group);
    }
    if (group->process != walk->process) {
        group->process = walk->process;
        group->taken = 0;
        group->earlier = group->known;
    }
    const known_t *own = find(group->known, group->earlier, id);
    if (own || group->taken == UINT64_MAX) {
        return own ? own->place : PLACES_MAX - 1;
    }
    const known_t *before = find(group->earlier, NULL, id);
    unsigned place = before && !(group->taken >> before->place & 1)
                         ? before->place
                         : (unsigned)__builtin_ctzll(~group->taken);
    group->taken |= UINT64_C(1) << place;
    group->known =
        arena_copy(arena, &(known_t){arena_text(arena, id), place, group->known}, sizeof(known_t));
    return place;
}

void namesakes_free(comparison_t *comparison)
{
    HASH_CLEAR(hh, comparison->namesakes);
}
