/* Memory that is freed all at once. Running out of it ends the program, so it is not for the shim.
 */
#ifndef TRACK_PROTO_BASE_ARENA_H
#define TRACK_PROTO_BASE_ARENA_H

#include <obstack.h>

#include "proto/base/buffer.h"
#include "proto/base/memory.h"

/* Do not copy or move it. */
typedef struct {
    struct obstack stack;
    ProtobufCAllocator allocator;
} arena_t;

void arena_init(arena_t *arena);
void arena_free(arena_t *arena);

/* Frees all that it holds, and leaves it ready for more. */
void arena_clear(arena_t *arena);

/* Zeroed. */
void *arena_alloc(arena_t *arena, size_t size);
#define ARENA_ARRAY(arena, type, count) ((type *)arena_alloc((arena), (count) * sizeof(type)))

void *arena_copy(arena_t *arena, const void *bytes, size_t size);

/* A deep copy of a protobuf-c message. */
void *arena_message(arena_t *arena, const ProtobufCMessage *message);

/* NULL for NULL. */
char *arena_text(arena_t *arena, const char *text);
char *arena_printf(arena_t *arena, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* Moves a buffer's contents here, with a NUL after them, and frees the buffer. */
void *arena_adopt(arena_t *arena, buffer_t *buffer);

/* Adds an item to a repeated field of a protobuf-c message. It copies the array: for short ones. */
#define ARENA_APPEND(arena, message, field, item)                                                  \
    ((message)->field = arena_extend((arena), (message)->field, (message)->n_##field,              \
                                     sizeof(__typeof__(*(message)->field))),                       \
     (message)->field[(message)->n_##field++] = (item))
void *arena_extend(arena_t *arena, const void *items, size_t count, size_t item_size);

/* Each program defines it. */
_Noreturn void out_of_memory(void);

static inline void require_memory(bool had_memory)
{
    if (!had_memory) {
        if (memory_source.exhausted) {
            memory_source.exhausted();
        }
        out_of_memory();
    }
}

/* From memory_source, which also frees it. */
void *allocate_or_fail(size_t size);

/* Hash tables use that too, whether uthash.h comes before this file or after it. */
#undef uthash_malloc
#undef uthash_free
#define uthash_malloc(size) allocate_or_fail(size)
#define uthash_free(block, size) memory_source.release(block)

#endif
