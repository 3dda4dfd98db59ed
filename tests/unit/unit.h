/* cmocka, after the headers that it needs. */
#ifndef TRACK_TESTS_UNIT_H
#define TRACK_TESTS_UNIT_H

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "proto/base/buffer.h"

/* Checks what `append(&buffer, input)` gives. */
#define assert_appends(append, input, expected)                                                    \
    do {                                                                                           \
        buffer_t appended = {0};                                                                   \
        append(&appended, input);                                                                  \
        assert_string_equal(buffer_text(&appended), expected);                                     \
        buffer_free(&appended);                                                                    \
    } while (0)

#define assert_within(value, expected, fraction)                                                   \
    assert_float_equal((float)(value), (float)(expected), (float)((expected) * (fraction)))

/* The same in every run, so a failure can be repeated. */
static inline uint32_t test_random(void)
{
    static uint64_t state = 1;
    state = state * UINT64_C(6364136223846793005) + 1;
    return (uint32_t)(state >> 32);
}

#endif
