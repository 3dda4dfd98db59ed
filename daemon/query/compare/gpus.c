/* Times on different kinds of GPU are not comparable, and their spread would pass for noise. */
#include "daemon/model/gpu_conditions.h"
#include "daemon/query/compare/sides.h"

static bool is_on(query_t *query, const session_t *session, const char *gpu)
{
    const char *own = session_gpu_name(&query->reader, session);
    return own && gpu && strcmp(own, gpu) == 0;
}

/* That of the latest session whose GPU is known and is not `but`; or NULL. */
static const char *first_gpu(query_t *query, const selected_t *side, const char *but)
{
    for (size_t i = 0; i < side->count; i++) {
        const char *own = session_gpu_name(&query->reader, &side->sessions[i]);
        if (own && !(but && strcmp(own, but) == 0)) {
            return own;
        }
    }
    return NULL;
}

bool gpus_leave_out(const comparison_t *comparison, const session_t *session)
{
    if (comparison->side != BASELINE || !comparison->baseline_gpu) {
        return false;
    }
    const char *own = session_gpu_name(&comparison->query->reader, session);
    return own && strcmp(own, comparison->baseline_gpu) != 0;
}

void gpus_choose(comparison_t *comparison, const selected_t sides[SIDES])
{
    query_t *query = comparison->query;
    const char *gpu = first_gpu(query, &sides[CANDIDATE], NULL);
    bool has_one = !first_gpu(query, &sides[CANDIDATE], gpu);
    for (size_t i = 0; i < sides[BASELINE].count && has_one; i++) {
        if (is_on(query, &sides[BASELINE].sessions[i], gpu)) {
            comparison->baseline_gpu = gpu;
        }
    }
    size_t left_out = 0;
    for (size_t i = 0; i < sides[BASELINE].count; i++) {
        left_out += gpus_leave_out(comparison, &sides[BASELINE].sessions[i]);
    }
    if (left_out == 0) {
        comparison->baseline_gpu = NULL;
    } else {
        answer_note(&query->answer,
                    arena_printf(&query->arena,
                                 "sessions on other GPUs, such as %s, are left out: %zu; the "
                                 "baseline is those on B's %s",
                                 first_gpu(query, &sides[BASELINE], gpu), left_out, gpu));
    }
    for (int side = 0; side < SIDES && !comparison->baseline_gpu; side++) {
        const char *one = first_gpu(query, &sides[side], NULL);
        const char *other = first_gpu(query, &sides[side], one);
        if (other) {
            answer_note(&query->answer,
                        arena_printf(&query->arena,
                                     "side %c mixes kinds of GPU, such as %s and %s; their "
                                     "difference counts as noise, so choose sessions on one",
                                     "AB"[side], one, other));
        }
    }
}
