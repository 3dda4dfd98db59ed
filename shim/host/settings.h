/* The environment as the process found it. It is read once, before main: the host may change it
 * later from any thread, and getenv is not safe against that. */
#ifndef TRACK_SHIM_HOST_SETTINGS_H
#define TRACK_SHIM_HOST_SETTINGS_H

#include "proto/env/launchers.h"
#include "proto/env/location.h"
#include "proto/env/option_lists.h"
#include "proto/env/process_identity.h"
#include "shim/host/compiler.h"

typedef enum { TIMING_OFF, TIMING_SAMPLED, TIMING_ALL } timing_mode_t;

typedef struct {
    char session[SESSION_ID_MAX + 1];
    bool made_session;
    char *label;         /* NULL if none was given */
    char *kernels;       /* globs, or NULL for all */
    char *collectives;   /* globs, or NULL */
    size_t graph_memory; /* in bytes, for timing the kernels inside graphs */
    size_t spool_size;   /* in bytes, for this process's files */
    pair_list_t tags;
    pair_list_t compiler_variables;
    places_t places;
    timing_mode_t timing;
    bool timing_was_asked_for; /* it is neither auto nor off */
    unsigned captures;
    bool launches_block; /* CUDA_LAUNCH_BLOCKING */
    bool stream_stamps;  /* launches may be timed by kernels of the shim's own */
    bool debug;
    location_hints_t location;
    Track__ClockAnchor started;
} settings_t;

extern HIDDEN settings_t settings;

/* Fills `settings`, and exports a new session id if there is none. A bad value is replaced by the
 * default and counted as a problem. */
void settings_read(void);

const char *timing_mode_name(timing_mode_t mode);

#endif
