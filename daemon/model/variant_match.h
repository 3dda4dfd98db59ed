/* Ties a function that was loaded out of the probe's sight to a variant, by its binary. */
#ifndef TRACK_DAEMON_MODEL_VARIANT_MATCH_H
#define TRACK_DAEMON_MODEL_VARIANT_MATCH_H

#include "daemon/model/session.h"

/* The id of the session's one variant with the function's name and binary or, if several have
 * them, with its path too. NULL if there is none; then `*ambiguous` says whether several fit. */
const char *match_variant_by_binary(const reader_t *reader, const process_t *process,
                                    const Track__Function *function, bool *ambiguous);

#endif
