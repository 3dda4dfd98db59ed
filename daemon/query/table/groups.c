#include "daemon/query/table/groups.h"

#define XXH_INLINE_ALL
#include <xxhash.h>
#define HASH_FUNCTION(key, size, hash) ((hash) = (unsigned)((const XXH128_hash_t *)(key))->low64)
#include <uthash.h>

struct group {
    UT_hash_handle hh;
    XXH128_hash_t digest; /* of the key */
    partial_row_t key_cells;
    max_align_t state[];
};

static XXH128_hash_t digest_of(const buffer_t *key)
{
    require_memory(!key->failed);
    return XXH3_128bits(buffer_text(key), key->length);
}

void *groups_find(groups_t *groups)
{
    XXH128_hash_t digest = digest_of(&groups->key);
    group_t *group;
    HASH_FIND(hh, groups->table, &digest, sizeof digest, group);
    return group ? group->state : NULL;
}

void *groups_add(groups_t *groups)
{
    group_t *group = arena_alloc(groups->answer->arena, sizeof *group + groups->state_size);
    group->digest = digest_of(&groups->key);
    group->key_cells = answer_set_row_aside(groups->answer);
    HASH_ADD(hh, groups->table, digest, sizeof group->digest, group);
    return group->state;
}

void *groups_take_row(groups_t *groups)
{
    buffer_clear(&groups->key);
    answer_append_row_key(groups->answer, &groups->key);
    void *state = groups_find(groups);
    if (state) {
        answer_drop_row(groups->answer);
    }
    return state ? state : groups_add(groups);
}

void groups_finish(groups_t *groups, void (*finish)(void *state, answer_t *answer, void *context),
                   void *context)
{
    for (group_t *group = groups->table; group; group = group->hh.next) {
        answer_resume_row(groups->answer, group->key_cells);
        finish(group->state, groups->answer, context);
        answer_end_row(groups->answer);
    }
    groups_free(groups);
}

void groups_free(groups_t *groups)
{
    HASH_CLEAR(hh, groups->table);
    buffer_free(&groups->key);
}

bool groups_parse_keys(const Track__Request *request, const char *const *names, bool *by,
                       failure_t *failure)
{
    for (size_t i = 0; i < request->n_by; i++) {
        size_t key = 0;
        while (names[key] && strcmp(names[key], request->by[i]) != 0) {
            key++;
        }
        if (!names[key]) {
            buffer_t list = {0};
            for (key = 0; names[key]; key++) {
                buffer_printf(&list, "%s%s", key ? ", " : "", names[key]);
            }
            failure_set(failure, true, "cannot group by '%.100s'; choose from %s", request->by[i],
                        buffer_text(&list));
            buffer_free(&list);
            return false;
        }
        by[key] = true;
    }
    return true;
}
