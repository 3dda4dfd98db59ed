/* A driver's build of a module is shown as a compile. */
#ifndef TRACK_DAEMON_MODEL_BUILDS_H
#define TRACK_DAEMON_MODEL_BUILDS_H

#include "daemon/model/session.h"

/* The variant whose binary it built, or else only a name; with the format and the flags among its
 * options, so that two builds of one binary stay apart. It lives in `arena`. */
const Track__Variant *variant_of_build(query_t *query, const process_t *process,
                                       const Track__Compile *compile, arena_t *arena);

#endif
