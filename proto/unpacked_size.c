#include "proto/unpacked_size.h"

#include <stdbool.h>

enum {
    /* protobuf-c lists a message's fields before it parses them, the first few on the stack. */
    LISTED_FIELD_SIZE = 32,
    FIELDS_ON_STACK = 16,
    MERGED_FIELDS = 32,
};

/* More than any limit, and far from overflow. */
static const size_t ENORMOUS = SIZE_MAX / 8;

typedef struct {
    const uint8_t *at;
    const uint8_t *end;
} cursor_t;

typedef struct {
    uint64_t number;
    bool is_delimited;
    const uint8_t *contents;
    size_t size;
} field_t;

static bool read_varint(cursor_t *cursor, uint64_t *value)
{
    *value = 0;
    for (unsigned shift = 0; shift < 64 && cursor->at < cursor->end; shift += 7) {
        *value |= (uint64_t)(*cursor->at & 0x7f) << shift;
        if (*cursor->at++ < 0x80) {
            return true;
        }
    }
    return false;
}

static bool read_field(cursor_t *cursor, field_t *field)
{
    uint64_t tag;
    uint64_t size = 0;
    if (!read_varint(cursor, &tag) || tag > UINT32_MAX) {
        return false;
    }
    switch (tag & 7) {
    case PROTOBUF_C_WIRE_TYPE_VARINT:
        *field = (field_t){.number = tag >> 3};
        return read_varint(cursor, &size);
    case PROTOBUF_C_WIRE_TYPE_64BIT:
        size = sizeof(uint64_t);
        break;
    case PROTOBUF_C_WIRE_TYPE_32BIT:
        size = sizeof(uint32_t);
        break;
    default:
        if ((tag & 7) != PROTOBUF_C_WIRE_TYPE_LENGTH_PREFIXED || !read_varint(cursor, &size)) {
            return false;
        }
    }
    if (size > (size_t)(cursor->end - cursor->at)) {
        return false;
    }
    *field =
        (field_t){tag >> 3, (tag & 7) == PROTOBUF_C_WIRE_TYPE_LENGTH_PREFIXED, cursor->at, size};
    cursor->at += size;
    return true;
}

static size_t rounded(size_t size)
{
    return (size + 7) & ~(size_t)7;
}

static size_t size_of_column(ProtobufCType type, const field_t *field)
{
    if (type == PROTOBUF_C_TYPE_FLOAT || type == PROTOBUF_C_TYPE_DOUBLE) {
        return field->size;
    }
    size_t count = 0;
    for (size_t i = 0; i < field->size; i++) {
        count += field->contents[i] < 0x80;
    }
    return count * (type == PROTOBUF_C_TYPE_UINT32 ? sizeof(uint32_t) : sizeof(uint64_t));
}

// NOLINTNEXTLINE(misc-no-recursion): as deep as the schema
static size_t size_of_field(const ProtobufCFieldDescriptor *known, const field_t *field)
{
    if (!known) {
        return sizeof(ProtobufCMessageUnknownField) + rounded(field->size + 10);
    }
    bool is_repeated = known->label == PROTOBUF_C_LABEL_REPEATED;
    size_t slot = is_repeated ? sizeof(uint64_t) : 0;
    if (!field->is_delimited) {
        return slot;
    }
    if (known->type == PROTOBUF_C_TYPE_MESSAGE) {
        size_t inner = unpacked_size(known->descriptor, field->contents, field->size);
        return inner == SIZE_MAX ? inner : slot + inner;
    }
    if (known->type == PROTOBUF_C_TYPE_STRING || known->type == PROTOBUF_C_TYPE_BYTES) {
        return (known->type == PROTOBUF_C_TYPE_BYTES ? 2 * slot : slot) + rounded(field->size + 1);
    }
    return rounded(size_of_column(known->type, field));
}

// NOLINTNEXTLINE(misc-no-recursion)
size_t unpacked_size(const ProtobufCMessageDescriptor *type, const uint8_t *bytes, size_t size)
{
    size_t total = rounded(type->sizeof_message);
    size_t merged[MERGED_FIELDS] = {0};
    size_t fields = 0;
    for (cursor_t cursor = {bytes, bytes + size}; cursor.at < cursor.end && total < ENORMOUS;) {
        field_t field;
        if (!read_field(&cursor, &field)) {
            return SIZE_MAX;
        }
        const ProtobufCFieldDescriptor *known =
            protobuf_c_message_descriptor_get_field(type, (unsigned)field.number);
        size_t own = size_of_field(known, &field);
        if (own == SIZE_MAX) {
            return own;
        }
        /* A single message that comes again is merged by copying all that came before. */
        if (known && known->type == PROTOBUF_C_TYPE_MESSAGE &&
            known->label != PROTOBUF_C_LABEL_REPEATED) {
            size_t *earlier = &merged[field.number % MERGED_FIELDS];
            total += *earlier ? *earlier + own : 0;
            *earlier += own;
        }
        total += own + (++fields > FIELDS_ON_STACK ? LISTED_FIELD_SIZE : 0);
    }
    return total < ENORMOUS ? total : ENORMOUS;
}
