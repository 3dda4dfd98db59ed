/* What torchrun, MPI and Slurm tell a process about its place in a job. docs/distributed.md has the
 * rules. */
#ifndef TRACK_PROTO_ENV_LAUNCHERS_H
#define TRACK_PROTO_ENV_LAUNCHERS_H

#include "proto/env/process_identity.h"

/* Gives NULL for a variable that is unset or empty. */
typedef const char *variable_reader_t(const char *name);

typedef struct {
    bool has_rank;
    uint32_t rank;
    uint32_t ranks;       /* 0 if unknown */
    const char *rejected; /* the first variable that should have held a rank and did not */
} place_t;

place_t launcher_place(variable_reader_t *variable);

/* An id that every rank of this launch derives, and no other launch. False without a launcher. */
bool launcher_session_id(variable_reader_t *variable, char id[NEW_SESSION_ID_SIZE]);

#endif
