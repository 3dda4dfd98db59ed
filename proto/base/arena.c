#include "proto/base/arena.h"

#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { CHUNK_SIZE = 32 << 10 };

void *allocate_or_fail(size_t size)
{
    void *block = memory_source.resize(NULL, size);
    require_memory(block);
    return block;
}

static void *allocate_chunk(long size)
{
    return allocate_or_fail((size_t)size);
}

static void *allocate_for_protobuf(void *arena, size_t size)
{
    return obstack_alloc(&((arena_t *)arena)->stack, (int)size);
}

static void free_for_protobuf(void *arena, void *memory)
{
    (void)arena;
    (void)memory;
}

void arena_init(arena_t *arena)
{
    obstack_specify_allocation(&arena->stack, CHUNK_SIZE, 0, allocate_chunk, memory_source.release);
    arena->allocator = (ProtobufCAllocator){allocate_for_protobuf, free_for_protobuf, arena};
}

void arena_free(arena_t *arena)
{
    obstack_free(&arena->stack, NULL);
}

void arena_clear(arena_t *arena)
{
    arena_free(arena);
    arena_init(arena);
}

void *arena_alloc(arena_t *arena, size_t size)
{
    require_memory(size < INT_MAX);
    return memset(allocate_for_protobuf(arena, size), 0, size);
}

static void *copy_with_room(arena_t *arena, const void *bytes, size_t size, size_t room)
{
    void *copy = arena_alloc(arena, size + room);
    return size > 0 ? memcpy(copy, bytes, size) : copy;
}

void *arena_copy(arena_t *arena, const void *bytes, size_t size)
{
    return copy_with_room(arena, bytes, size, 0);
}

void *arena_extend(arena_t *arena, const void *items, size_t count, size_t item_size)
{
    return copy_with_room(arena, items, count * item_size, item_size);
}

void *arena_message(arena_t *arena, const ProtobufCMessage *message)
{
    size_t size = protobuf_c_message_get_packed_size(message);
    uint8_t *packed = arena_alloc(arena, size);
    protobuf_c_message_pack(message, packed);
    return protobuf_c_message_unpack(message->descriptor, &arena->allocator, size, packed);
}

char *arena_text(arena_t *arena, const char *text)
{
    return text ? arena_copy(arena, text, strlen(text) + 1) : NULL;
}

char *arena_printf(arena_t *arena, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    obstack_vprintf(&arena->stack, format, arguments);
    va_end(arguments);
    obstack_1grow(&arena->stack, 0);
    return obstack_finish(&arena->stack);
}

void *arena_adopt(arena_t *arena, buffer_t *buffer)
{
    require_memory(!buffer->failed);
    void *copy = copy_with_room(arena, buffer->data, buffer->length, 1);
    buffer_free(buffer);
    return copy;
}
