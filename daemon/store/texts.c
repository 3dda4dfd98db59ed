#include "daemon/store/texts.h"

#include <string.h>
#include <zstd.h>

#include "proto/frame.h"

enum { COMPRESSION_LEVEL = 3 };

/* Returns how many sessions have the text afterwards. */
static uint64_t change_users(transaction_t *transaction, fact_key_t key, int change, arena_t *arena)
{
    key.kind = FACT_TEXT_USERS;
    const Track__StoredTextUsers *before = store_read(transaction, key, arena);
    Track__StoredTextUsers after = TRACK__STORED_TEXT_USERS__INIT;
    after.sessions = before ? before->sessions + (uint64_t)change : change > 0;
    if (after.sessions > 0) {
        store_put(transaction, key, &after.base);
    } else {
        store_delete(transaction, key);
    }
    return after.sessions;
}

void texts_add(transaction_t *transaction, uid_t owner, uint64_t session, const Track__Text *text)
{
    fact_key_t key = text_key(owner, text->digest);
    fact_key_t use = {session, FACT_TEXT_USE, 0, key.number};
    ProtobufCBinaryData unused;
    if (store_get(transaction, use, &unused)) {
        return;
    }
    store_put_bytes(transaction, use,
                    (ProtobufCBinaryData){strlen(text->digest), (uint8_t *)text->digest});
    arena_t arena;
    arena_init(&arena);
    if (change_users(transaction, key, 1, &arena) == 1) {
        size_t room = ZSTD_compressBound(strlen(text->content));
        uint8_t *packed = arena_alloc(&arena, room);
        size_t size =
            ZSTD_compress(packed, room, text->content, strlen(text->content), COMPRESSION_LEVEL);
        require_memory(!ZSTD_isError(size));
        store_put_bytes(transaction, key, (ProtobufCBinaryData){size, packed});
    }
    arena_free(&arena);
}

const char *texts_read(transaction_t *transaction, uid_t owner, const char *digest, arena_t *arena)
{
    ProtobufCBinaryData packed;
    if (!store_get(transaction, text_key(owner, digest), &packed)) {
        return NULL;
    }
    unsigned long long size = ZSTD_getFrameContentSize(packed.data, packed.len);
    char *text = size <= FRAME_MAX_SIZE ? arena_alloc(arena, size + 1) : NULL;
    return text && ZSTD_decompress(text, size, packed.data, packed.len) == size ? text : NULL;
}

void texts_release(transaction_t *transaction, uid_t owner, uint64_t session)
{
    arena_t arena;
    arena_init(&arena);
    scan_t scan = scan_kind(session, FACT_TEXT_USE);
    while (store_next(transaction, &scan)) {
        fact_key_t key = {WHOLE_STORE, FACT_TEXT, owner, scan.key.number};
        if (change_users(transaction, key, -1, &arena) == 0) {
            store_delete(transaction, key);
        }
    }
    arena_free(&arena);
}
