/* The variant of a compile. A driver's build of a module is shown as a compile too. */
#ifndef TRACK_DAEMON_MODEL_BUILDS_H
#define TRACK_DAEMON_MODEL_BUILDS_H

#include "daemon/model/session.h"

/* In `arena`. NULL if it has not arrived. */
const Track__Variant *variant_of_compile(const reader_t *reader, const process_t *process,
                                         const Track__Compile *compile, arena_t *arena);

#endif
