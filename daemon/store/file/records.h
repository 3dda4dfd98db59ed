/* How a record lies in the file: its key's bytes, its checksum, and its session's ledger. */
#ifndef TRACK_DAEMON_STORE_FILE_RECORDS_H
#define TRACK_DAEMON_STORE_FILE_RECORDS_H

#include "daemon/store/file/pages.h"
#include "daemon/store/store.h"

enum { KIND_AT = 8, PROCESS_AT = 9, NUMBER_AT = 13 };

/* From format 2 on, a value is followed by the number of its commit and by its checksum. Only the
 * format's own record is bare, so that every release can read it. */
enum { TRAILER_SIZE = 8 };

/* A session's last record, which callers of the store never see: the digest of all the others, and
 * then a copy of its StoredSession. So a session can be shown to be whole from its own records. */
enum { LEDGER_KIND = 255, LEDGER_DIGEST_SIZE = 8 };

typedef struct {
    uint8_t bytes[KEY_SIZE];
} packed_key_t;

packed_key_t pack_key(fact_key_t key);
fact_key_t unpack_key(const uint8_t *bytes);

fact_key_t ledger_key(uint64_t session);
bool is_ledger(fact_key_t key);
bool is_format_key(fact_key_t key);

typedef struct {
    fact_key_t key;
    ProtobufCBinaryData value;
    uint32_t commit; /* the low bits */
    uint64_t digest; /* what it adds to its session's: a count, and its checksum */
} record_t;

/* False if it does not match its checksum or, in format 1, is not its kind's message. */
bool record_open(const uint8_t *key, ProtobufCBinaryData stored, uint64_t format, record_t *record);

size_t record_stored_size(fact_key_t key, size_t value_size);

/* Writes the trailer after a value. Returns the record's digest. */
uint64_t record_close(fact_key_t key, uint8_t *value, size_t value_size, uint64_t commit);

/* Looks a record up. `record->value.data` is NULL if there is none. False on damage. */
bool record_find(pages_t *pages, fact_key_t key, uint64_t format, record_t *record);

/* False, with pages->fault set, on damage. */
bool record_at(pages_t *pages, const page_t *leaf, size_t index, uint64_t format, record_t *record);

typedef struct {
    uint64_t digest;
    ProtobufCBinaryData session; /* empty once its removal has begun */
} ledger_t;

ledger_t ledger_read(ProtobufCBinaryData value);
void ledger_write(const ledger_t *ledger, uint8_t *room);

bool values_are_equal(ProtobufCBinaryData a, ProtobufCBinaryData b);

#endif
