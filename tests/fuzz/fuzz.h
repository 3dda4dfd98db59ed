#ifndef TRACK_TESTS_FUZZ_FUZZ_H
#define TRACK_TESTS_FUZZ_FUZZ_H

#include <stdio.h>
#include <stdlib.h>

#include "proto/base/arena.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);

/* For a target that links nothing else with one. */
__attribute__((weak)) void out_of_memory(void)
{
    abort();
}

#define MUST_HOLD(condition)                                                                       \
    ((condition) ? (void)0 : (fputs("broken: " #condition "\n", stderr), abort()))

#endif
