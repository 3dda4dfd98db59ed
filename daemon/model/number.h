/* The unknown is never shown as 0, so a number says whether it is known. */
#ifndef TRACK_DAEMON_MODEL_NUMBER_H
#define TRACK_DAEMON_MODEL_NUMBER_H

#include <stdbool.h>
#include <stdint.h>

/* All zeros is unknown. */
typedef struct {
    bool known;
    int64_t value;
} number_t;

#define KNOWN(value) ((number_t){true, (int64_t)(value)})
#define KNOWN_IF(condition, value) ((condition) ? KNOWN(value) : (number_t){0})

/* Unknown only if both are. */
static inline number_t number_sum(number_t a, number_t b)
{
    return (number_t){a.known || b.known, (int64_t)((uint64_t)a.value + (uint64_t)b.value)};
}

#endif
