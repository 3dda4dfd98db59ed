#include "daemon/store/compressed.h"

#include <zstd.h>

enum { COMPRESSION_LEVEL = 1, PACKED_MAX_SIZE = 64 << 20 };

size_t compressed_put(transaction_t *transaction, fact_key_t key, const buffer_t *packed)
{
    buffer_t value = {0};
    require_memory(!packed->failed && buffer_extend(&value, ZSTD_compressBound(packed->length)));
    size_t size =
        ZSTD_compress(value.data, value.length, packed->data, packed->length, COMPRESSION_LEVEL);
    require_memory(!ZSTD_isError(size));
    store_put_bytes(transaction, key, (ProtobufCBinaryData){size, value.data});
    buffer_free(&value);
    return size;
}

size_t compressed_put_message(transaction_t *transaction, fact_key_t key,
                              const ProtobufCMessage *message)
{
    buffer_t packed = {0};
    buffer_append_message(&packed, message);
    size_t size = compressed_put(transaction, key, &packed);
    buffer_free(&packed);
    return size;
}

bool record_append_packed(fact_kind_t kind, ProtobufCBinaryData value, buffer_t *packed)
{
    if (!record_kind(kind)->compressed) {
        buffer_append(packed, value.data, value.len);
        require_memory(!packed->failed);
        return true;
    }
    unsigned long long size = ZSTD_getFrameContentSize(value.data, value.len);
    if (size > PACKED_MAX_SIZE) {
        return false;
    }
    void *room = buffer_extend(packed, size);
    require_memory(!packed->failed);
    bool is_whole = ZSTD_decompress(room, size, value.data, value.len) == size;
    buffer_truncate(packed, packed->length - (is_whole ? 0 : size));
    return is_whole;
}

void *record_unpack(fact_kind_t kind, ProtobufCBinaryData value, arena_t *arena)
{
    const record_kind_t *facts = record_kind(kind);
    if (!facts->compressed) {
        return protobuf_c_message_unpack(facts->message, &arena->allocator, value.len, value.data);
    }
    buffer_t packed = {0};
    void *message = record_append_packed(kind, value, &packed)
                        ? protobuf_c_message_unpack(facts->compressed, &arena->allocator,
                                                    packed.length, packed.data)
                        : NULL;
    buffer_free(&packed);
    return message;
}
