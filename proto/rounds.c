#include "proto/rounds.h"

#include <math.h>
#include <stdlib.h>

static int ascending(const void *left, const void *right)
{
    return (*(const uint64_t *)left > *(const uint64_t *)right) -
           (*(const uint64_t *)left < *(const uint64_t *)right);
}

void rounds_sort(uint64_t *ns, size_t count)
{
    qsort(ns, count, sizeof *ns, ascending);
}

/* Midway between the rounds that are a fifth of the way up. On a real device, where rounds vary, a
 * usual launch starts a little later than that. */
double rounds_stamps_constant_ns(const Track__Calibration *rounds)
{
    static const double USUALLY_LATER_NS = 100;
    uint64_t *pair_ns = rounds->stamp_pair_ns;
    uint64_t *kernel_ns = rounds->stamped_kernel_ns;
    size_t pairs = rounds->n_stamp_pair_ns;
    size_t kernels = rounds->n_stamped_kernel_ns;
    if (pairs == 0 || kernels == 0) {
        return NAN;
    }
    rounds_sort(pair_ns, pairs);
    rounds_sort(kernel_ns, kernels);
    size_t fifth_of_pairs = pairs / 5;
    size_t fifth_of_kernels = kernels / 5;
    return ((double)pair_ns[fifth_of_pairs] + (double)kernel_ns[fifth_of_kernels]) / 2 +
           (kernel_ns[kernels - 1] > kernel_ns[0] ? USUALLY_LATER_NS : 0);
}
