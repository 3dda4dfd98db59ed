/* A kernel's parameters, as the probe lists them for --capture arguments: "p8 x,i4 n,u8 seed". Each
 * has i for a signed integer, u for an unsigned one or p for anything else; its size; and its name.
 */
#ifndef TRACK_SHIM_RECORD_PARAMETERS_H
#define TRACK_SHIM_RECORD_PARAMETERS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { PARAMETERS_MAX = 64, ARGUMENTS_MAX = 24, PARAMETER_NAME_MAX = 128 };

typedef struct {
    const char *name; /* in the list, with no NUL after it */
    uint8_t name_length;
    uint8_t size;
    bool is_integer;
    bool is_signed;
} parameter_t;

/* Returns how many it read. It stops at one that is malformed, or after ARGUMENTS_MAX integers.
 * `list` may be NULL. */
size_t parameters_parse(const char *list, parameter_t parameters[PARAMETERS_MAX]);

/* The value of an integer parameter. */
int64_t parameter_read(const parameter_t *parameter, const void *bytes);

#endif
