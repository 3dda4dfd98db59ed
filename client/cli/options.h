/* Every option of every command: what the parser accepts and the help lists. */
#ifndef TRACK_CLIENT_CLI_OPTIONS_H
#define TRACK_CLIENT_CLI_OPTIONS_H

#include "client/cli/command.h"

typedef enum {
    OPTION_OUTPUT = 'o',
    OPTION_LABEL = 256,
    OPTION_SESSION,
    OPTION_TAG,
    OPTION_KERNEL,
    OPTION_TIMING,
    OPTION_QUIET,
    OPTION_RANK,
    OPTION_SINCE,
    OPTION_UNTIL,
    OPTION_ALL,
    OPTION_BY,
    OPTION_SORT,
    OPTION_LIMIT,
    OPTION_FORMAT,
    OPTION_CAPTURE,
    OPTION_COLD,
    OPTION_DETAILS,
    OPTION_IR,
    OPTION_OWN_FORMAT,
    OPTION_METRIC,
    OPTION_FAIL_ABOVE,
    OPTION_BACKEND,
    OPTION_OPERATOR,
    OPTION_INTERVAL,
    OPTION_FRAMES,
    OPTION_USER,
    OPTION_CHROME_TRACE,
    OPTION_CUTRACER_TRACE,
    OPTION_CUTRACER_LOG,
    OPTION_KERNEL_HASH,
} option_id_t;

typedef struct {
    unsigned group;
    option_id_t id;
    const char *name;
    const char *value; /* NULL if it takes none */
    const char *help;
} option_t;

enum { OPTIONS_MAX = 64 };

/* Ends with a NULL name. */
extern const option_t OPTIONS[];

#endif
