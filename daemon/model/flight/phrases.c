#include "daemon/model/flight/phrases.h"

#include <inttypes.h>
#include <string.h>

#include "proto/base/short_name.h"

enum { NAME_MAX_SIZE = 60, KERNELS_NAMED = 2 };

const char *phrase_duration(int64_t ns, arena_t *arena)
{
    double seconds = (double)ns / 1e9;
    return seconds < 120    ? arena_printf(arena, "%.1f s", seconds)
           : seconds < 7200 ? arena_printf(arena, "%.0f min", seconds / 60)
                            : arena_printf(arena, "%.1f h", seconds / 3600);
}

const char *phrase_kernel(definitions_t *definitions, uint32_t row)
{
    const char *whole = flight_row(definitions, row).kernel->name;
    buffer_t name = {0};
    append_short_name(&name, whole ? whole : "unknown");
    if (name.length > NAME_MAX_SIZE) {
        size_t length = NAME_MAX_SIZE;
        while (length > 0 && (name.data[length] & 0xc0) == 0x80) {
            length--;
        }
        buffer_truncate(&name, length);
        buffer_append_text(&name, "..");
    }
    return arena_adopt(&definitions->arena, &name);
}

/* The distinct ones, until there is one more than a sentence names. */
static size_t list_names(definitions_t *definitions, const uint32_t *rows, size_t count,
                         const char **names)
{
    size_t found = 0;
    for (size_t i = 0; i < count && found <= KERNELS_NAMED; i++) {
        if (i > 0 && rows[i] == rows[i - 1]) {
            continue;
        }
        names[found] = phrase_kernel(definitions, rows[i]);
        size_t at = 0;
        while (strcmp(names[at], names[found]) != 0) {
            at++;
        }
        found += at == found;
    }
    return found;
}

static const char *describe(definitions_t *definitions, const Track__StreamState *stream,
                            arena_t *arena)
{
    const uint32_t *rows = stream->rows + stream->finished;
    const char *first = phrase_kernel(definitions, rows[0]);
    if (stream->has_node_row) {
        return arena_printf(arena, "%s, a node of %s", phrase_kernel(definitions, stream->node_row),
                            first);
    }
    uint64_t count = stream->suspects + stream->suspects_left_out;
    if (count == 1) {
        return arena_text(arena, first);
    }
    if (stream->suspects_left_out > 0) {
        return arena_printf(arena, "one of %" PRIu64 " or more launches, up to %s", count,
                            phrase_kernel(definitions, rows[stream->suspects - 1]));
    }
    const char *names[KERNELS_NAMED + 1];
    size_t kernels = list_names(definitions, rows, stream->suspects, names);
    const char *which = kernels == 1   ? arena_printf(arena, " of %s", names[0])
                        : kernels == 2 ? arena_printf(arena, " of %s and %s", names[0], names[1])
                        : stream->has_collective_row
                            ? arena_printf(arena, ", among them %s",
                                           phrase_kernel(definitions, stream->collective_row))
                            : "";
    return arena_printf(arena, "one of %" PRIu64 " launches%s", count, which);
}

const char *phrase_suspects(const reader_t *reader, const flight_t *flight,
                            const Track__StreamState *stream, arena_t *arena)
{
    definitions_t definitions;
    definitions_open(&definitions, reader, flight->process);
    const char *phrase = describe(&definitions, stream, arena);
    definitions_close(&definitions);
    return phrase;
}

const char *phrase_stream(const Track__StreamState *stream, arena_t *arena)
{
    return stream->has_handle   ? arena_printf(arena, "%#" PRIx64, stream->handle)
           : stream->has_thread ? arena_printf(arena, "default of thread %u", stream->thread)
                                : "default";
}
