/* What may be a secret, and so is never stored. docs/usage.md states the rule. */
#ifndef TRACK_PROTO_ENV_SECRETS_H
#define TRACK_PROTO_ENV_SECRETS_H

#include <stdbool.h>
#include <stddef.h>

#define SECRET_MASK "***"

/* Whether the name or the value of NAME=VALUE hints at a secret. */
bool variable_may_be_secret(const char *assignment);

/* A copy of the `count` words, with SECRET_MASK in place of each value that may be a secret, and a
 * NULL after them. Masking twice changes nothing. The copy is one block, which the caller frees.
 * NULL when out of memory. */
char **command_mask_secrets(char *const *words, size_t count);

#endif
