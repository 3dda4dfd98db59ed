/* The keys of records that are found by a name or an id instead of a number. */
#ifndef TRACK_DAEMON_STORE_KEYS_H
#define TRACK_DAEMON_STORE_KEYS_H

#include <sys/types.h>

#include "daemon/store/store.h"

fact_key_t session_key(uint64_t session);
fact_key_t session_name_key(uid_t owner, const char *id);
fact_key_t progress_key(uint64_t session, ProtobufCBinaryData process_id);
fact_key_t text_key(uid_t owner, const char *digest);

/* `binary_digest` may be NULL. */
fact_key_t variant_key(uint64_t session, const char *id, const char *binary_digest);

#endif
