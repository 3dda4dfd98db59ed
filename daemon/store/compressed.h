/* Records whose value is a message that zstd has compressed. */
#ifndef TRACK_DAEMON_STORE_COMPRESSED_H
#define TRACK_DAEMON_STORE_COMPRESSED_H

#include "daemon/store/store.h"

/* `packed` is the message's bytes. Returns the size of the value. */
size_t compressed_put(transaction_t *transaction, fact_key_t key, const buffer_t *packed);
size_t compressed_put_message(transaction_t *transaction, fact_key_t key,
                              const ProtobufCMessage *message);

/* Appends the bytes of the message in a record, compressed or not. False if it is malformed. */
bool record_append_packed(fact_kind_t kind, ProtobufCBinaryData value, buffer_t *packed);

/* That message, in `arena`. NULL if it is malformed. */
void *record_unpack(fact_kind_t kind, ProtobufCBinaryData value, arena_t *arena);

#endif
