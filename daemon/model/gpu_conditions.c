#include "daemon/model/gpu_conditions.h"

#include <string.h>

enum { MATTERS_FROM_ONE_IN = 10, SHARED_SECONDS_MIN = 2 };

static size_t count_users(const reader_t *reader, const session_t *session, const char *uuid)
{
    size_t users = 0;
    arena_t scratch;
    arena_init(&scratch);
    scan_t scan = scan_kind(session->number, FACT_DEVICE);
    for (const Track__Device *device;
         (device = store_read_next(reader->transaction, &scan, &scratch)); arena_clear(&scratch)) {
        users += uuid && device->uuid && strcmp(device->uuid, uuid) == 0;
    }
    arena_free(&scratch);
    return users;
}

gpu_conditions_t gpu_conditions_of(const reader_t *reader, const session_t *session)
{
    gpu_conditions_t worst = {0};
    scan_t scan = scan_kind(session->number, FACT_GPU_HISTORY);
    for (const Track__GpuHistory *history;
         (history = store_read_next(reader->transaction, &scan, reader->arena));) {
        size_t users = count_users(reader, session, history->uuid);
        if (users == 0) {
            continue;
        }
        /* More processes than the session ever had there cannot all be its own. */
        uint64_t shared = history->shared_seconds;
        for (size_t count = users + 1; count < history->n_seconds_by_unidentified; count++) {
            shared += history->seconds_by_unidentified[count];
        }
        if (!worst.is_known || shared > worst.shared_seconds) {
            worst.shared_seconds = shared;
            worst.most_shared = history;
            worst.was_shared = shared >= SHARED_SECONDS_MIN ||
                               (shared > 0 && shared >= history->seconds / MATTERS_FROM_ONE_IN);
        }
        if (!worst.is_known || history->throttled_seconds > worst.throttled_seconds) {
            worst.throttled_seconds = history->throttled_seconds;
            worst.most_throttled = history;
            worst.was_throttled =
                history->throttled_seconds > history->seconds / MATTERS_FROM_ONE_IN;
        }
        worst.is_known = true;
    }
    return worst;
}

const char *gpu_conditions_in_a_word(const reader_t *reader, const session_t *session)
{
    gpu_conditions_t conditions = gpu_conditions_of(reader, session);
    return conditions.was_shared      ? "that run shared its GPU"
           : conditions.was_throttled ? "that run was throttled"
                                      : NULL;
}

const char *throttle_reasons_text(uint64_t reasons, arena_t *arena)
{
    static const struct {
        uint64_t bits;
        const char *name;
    } NAMES[] = {{0x84, "power"},
                 {0x60, "heat"},
                 {0x08, "a hardware slowdown"},
                 {0x10, "another GPU's clocks"}};
    buffer_t text = {0};
    for (size_t i = 0; i < COUNT_OF(NAMES); i++) {
        if (reasons & NAMES[i].bits) {
            buffer_printf(&text, "%s%s", text.length ? ", " : "", NAMES[i].name);
        }
    }
    buffer_append_text(&text, text.length ? "" : "an unknown cause");
    return arena_adopt(arena, &text);
}

const char *session_gpu_name(const reader_t *reader, const session_t *session)
{
    scan_t scan = scan_kind(session->number, FACT_DEVICE);
    const Track__Device *device = store_read_next(reader->transaction, &scan, reader->arena);
    return device ? device->name : NULL;
}
