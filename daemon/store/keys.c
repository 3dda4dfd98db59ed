#include "daemon/store/keys.h"

#include <string.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

static fact_key_t hashed_key(uint64_t session, fact_kind_t kind, const void *name, size_t size)
{
    XXH128_hash_t hash = XXH3_128bits(name, size);
    return (fact_key_t){session, kind, (uint32_t)hash.high64, hash.low64};
}

fact_key_t session_key(uint64_t session)
{
    return (fact_key_t){WHOLE_STORE, FACT_SESSION, 0, session};
}

fact_key_t session_name_key(uid_t owner, const char *id)
{
    fact_key_t key = hashed_key(WHOLE_STORE, FACT_SESSION_NAME, id, strlen(id));
    key.process = owner;
    return key;
}

fact_key_t progress_key(uint64_t session, ProtobufCBinaryData process_id)
{
    return hashed_key(session, FACT_PROGRESS, process_id.data, process_id.len);
}

fact_key_t text_key(uid_t owner, const char *digest)
{
    return (fact_key_t){WHOLE_STORE, FACT_TEXT, owner, XXH3_64bits(digest, strlen(digest))};
}

fact_key_t variant_key(uint64_t session, const char *id, const char *binary_digest)
{
    fact_key_t key = hashed_key(session, FACT_VARIANT, id, strlen(id));
    key.number ^= binary_digest ? XXH3_64bits(binary_digest, strlen(binary_digest)) : 0;
    return key;
}
