/* Every option of every command: what the parser accepts and the help lists. */
#ifndef TRACK_CLIENT_CLI_OPTIONS_H
#define TRACK_CLIENT_CLI_OPTIONS_H

#include "client/cli/command.h"

typedef struct option_spec option_t;

/* Reads `value` into `member`, which is the option's own member of arguments_t. */
typedef bool option_reader_t(const option_t *option, char *value, void *member, failure_t *failure);

struct option_spec {
    unsigned group;
    const char *name;
    const char *value; /* the name of its value in the help; NULL if it takes none */
    option_reader_t *read;
    size_t member; /* an offset in arguments_t */
    const char *help;
    const char *choices; /* for completion: the words that its value is made of, or NULL */
};

enum { OPTIONS_MAX = 64 };

/* Ends with a NULL name. */
extern const option_t OPTIONS[];

#endif
