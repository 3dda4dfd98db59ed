#include "daemon/store/file/records.h"

#include <endian.h>
#include <string.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

typedef struct {
    uint32_t commit;
    uint32_t checksum;
} trailer_t;

static const uint64_t ONE_RECORD = UINT64_C(1) << 32;

/* Big-endian, so that byte order is numeric order. */
packed_key_t pack_key(fact_key_t key)
{
    packed_key_t packed;
    memcpy(packed.bytes, &(uint64_t){htobe64(key.session)}, sizeof key.session);
    packed.bytes[KIND_AT] = (uint8_t)key.kind;
    memcpy(packed.bytes + PROCESS_AT, &(uint32_t){htobe32(key.process)}, sizeof key.process);
    memcpy(packed.bytes + NUMBER_AT, &(uint64_t){htobe64(key.number)}, sizeof key.number);
    return packed;
}

fact_key_t unpack_key(const uint8_t *bytes)
{
    fact_key_t key;
    memcpy(&key.session, bytes, sizeof key.session);
    memcpy(&key.process, bytes + PROCESS_AT, sizeof key.process);
    memcpy(&key.number, bytes + NUMBER_AT, sizeof key.number);
    return (fact_key_t){be64toh(key.session), bytes[KIND_AT], be32toh(key.process),
                        be64toh(key.number)};
}

fact_key_t ledger_key(uint64_t session)
{
    return (fact_key_t){session, (fact_kind_t)LEDGER_KIND, 0, 0};
}

bool is_ledger(fact_key_t key)
{
    return key.kind == (fact_kind_t)LEDGER_KIND;
}

bool is_format_key(fact_key_t key)
{
    return key.session == WHOLE_STORE && key.kind == FACT_SETTING && key.process == 0 &&
           key.number == COUNTER_FORMAT;
}

static uint32_t checksum(const uint8_t *key, const uint8_t *value, size_t size)
{
    return (uint32_t)XXH3_64bits_withSeed(value, size, XXH3_64bits(key, KEY_SIZE));
}

/* All that can be checked without a checksum. */
static bool is_of_its_kind(const record_t *record)
{
    const record_kind_t *kind = record_kind(record->key.kind);
    if (!kind || !kind->message) {
        return kind != NULL;
    }
    ProtobufCMessage *message =
        protobuf_c_message_unpack(kind->message, NULL, record->value.len, record->value.data);
    protobuf_c_message_free_unpacked(message, NULL);
    return message != NULL;
}

bool record_open(const uint8_t *key, ProtobufCBinaryData stored, uint64_t format, record_t *record)
{
    *record = (record_t){.key = unpack_key(key), .value = stored};
    if (is_format_key(record->key)) {
        return stored.len == sizeof(uint64_t);
    }
    if (format < 2) {
        return is_of_its_kind(record);
    }
    trailer_t trailer;
    if (stored.len < sizeof trailer + (is_ledger(record->key) ? LEDGER_DIGEST_SIZE : 0)) {
        return false;
    }
    record->value.len -= sizeof trailer;
    memcpy(&trailer, stored.data + record->value.len, sizeof trailer);
    record->commit = trailer.commit;
    record->digest = ONE_RECORD + trailer.checksum;
    return trailer.checksum == checksum(key, stored.data, record->value.len);
}

size_t record_stored_size(fact_key_t key, size_t value_size)
{
    return value_size + (is_format_key(key) ? 0 : TRAILER_SIZE);
}

uint64_t record_close(fact_key_t key, uint8_t *value, size_t value_size, uint64_t commit)
{
    if (is_format_key(key)) {
        return 0;
    }
    packed_key_t packed = pack_key(key);
    trailer_t trailer = {(uint32_t)commit, checksum(packed.bytes, value, value_size)};
    memcpy(value + value_size, &trailer, sizeof trailer);
    return ONE_RECORD + trailer.checksum;
}

bool record_at(pages_t *pages, const page_t *leaf, size_t index, uint64_t format, record_t *record)
{
    node_t node;
    return page_node(pages, leaf, index, &node) && node_read_value(pages, &node) &&
           ((node.key_size == KEY_SIZE && record_open(node.key, node.value, format, record)) ||
            pages_fail(pages, leaf->number, "has a damaged record"));
}

bool record_find(pages_t *pages, fact_key_t key, uint64_t format, record_t *record)
{
    packed_key_t packed = pack_key(key);
    place_t place;
    node_t node = {0};
    *record = (record_t){0};
    if (!pages_find(pages, packed.bytes, false, &place) ||
        (place.index < place.leaf.nodes && !page_node(pages, &place.leaf, place.index, &node))) {
        return false;
    }
    return node.key_size != KEY_SIZE || memcmp(node.key, packed.bytes, KEY_SIZE) != 0 ||
           record_at(pages, &place.leaf, place.index, format, record);
}

ledger_t ledger_read(ProtobufCBinaryData value)
{
    ledger_t ledger = {
        .session = {value.len - LEDGER_DIGEST_SIZE, value.data + LEDGER_DIGEST_SIZE}};
    memcpy(&ledger.digest, value.data, LEDGER_DIGEST_SIZE);
    return ledger;
}

void ledger_write(const ledger_t *ledger, uint8_t *room)
{
    memcpy(room, &ledger->digest, LEDGER_DIGEST_SIZE);
    if (ledger->session.len > 0) {
        memcpy(room + LEDGER_DIGEST_SIZE, ledger->session.data, ledger->session.len);
    }
}

bool values_are_equal(ProtobufCBinaryData a, ProtobufCBinaryData b)
{
    return a.len == b.len && (a.len == 0 || memcmp(a.data, b.data, a.len) == 0);
}
