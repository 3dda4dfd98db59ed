/* Finds a session's variants: by id, or by the binary of a function that the probe did not see. */
#ifndef TRACK_DAEMON_MODEL_VARIANT_MATCH_H
#define TRACK_DAEMON_MODEL_VARIANT_MATCH_H

#include "daemon/model/definitions.h"

/* The id of the session's one variant with the function's name and binary or, if several have
 * them, with its path too. NULL if there is none; then `*ambiguous` says whether several fit. */
const char *match_variant_by_binary(const reader_t *reader, const process_t *process,
                                    const Track__Function *function, bool *ambiguous);

/* The ranks of a job have the same variants, so each is unpacked and described once, up to 32 MiB
 * of them. The cache lives in `arena`. */
variant_cache_t *variant_cache_new(arena_t *arena);

/* The variant, which lasts at least as long as `arena`; NULL if it has not arrived. */
const Track__Variant *variant_read(const reader_t *reader, const process_t *process, const char *id,
                                   const char *binary_digest, arena_t *arena);

/* kernel_of_variant, of that. */
kernel_t variant_read_kernel(const reader_t *reader, const process_t *process, const char *id,
                             const char *binary_digest, arena_t *arena);

#endif
