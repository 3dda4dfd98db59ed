/* IRs and sources. Each is stored once for its owner, under zstd, while any session has it. */
#ifndef TRACK_DAEMON_STORE_TEXTS_H
#define TRACK_DAEMON_STORE_TEXTS_H

#include "daemon/store/keys.h"

void texts_add(transaction_t *transaction, uid_t owner, uint64_t session, const Track__Text *text);

/* In `arena`. NULL if it is missing or damaged. */
const char *texts_read(transaction_t *transaction, uid_t owner, const char *digest, arena_t *arena);

/* Call it before the session's own records are deleted. */
void texts_release(transaction_t *transaction, uid_t owner, uint64_t session);

#endif
