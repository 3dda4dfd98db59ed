#include "daemon/model/timing/calibration.h"

#include <math.h>

#include "proto/rounds.h"

/* A round can be held up, and never hastened. The rounds take a millisecond of a job's start, so
 * a busy moment can hold up most of them, and that says nothing of the samples that come later.
 * Otherwise, the median is at most this much above the fastest. */
static const double USUAL_DELAY_NS = 200;

/* As seen between identical jobs. It is less on a device whose rounds agree more closely. */
static const double DEVIATION_NS = 80;

typedef struct {
    double least_ns;
    double median_ns;
    double most_ns;
} series_t;

/* NaN if it has no rounds. */
static series_t series_of(uint64_t *ns, size_t count)
{
    if (count == 0) {
        return (series_t){NAN, NAN, NAN};
    }
    rounds_sort(ns, count);
    size_t below = (count - 1) / 2;
    size_t above = count / 2;
    return (series_t){(double)ns[0], ((double)ns[below] + (double)ns[above]) / 2,
                      (double)ns[count - 1]};
}

static overhead_t overhead_of(double ns)
{
    return isnan(ns) ? (overhead_t){0} : (overhead_t){true, ns};
}

/* An empty pair is too short by a launch's latency, and an empty kernel too long by its own run. */
static overhead_t midway(series_t pair, series_t kernel, double most_delay_ns)
{
    return overhead_of(fmin((pair.median_ns + kernel.median_ns) / 2,
                            (pair.least_ns + kernel.least_ns) / 2 + most_delay_ns));
}

calibration_t calibration_of(const Track__Calibration *rounds, bool by_medians)
{
    double most_delay_ns = by_medians ? INFINITY : USUAL_DELAY_NS;
    series_t kernel = series_of(rounds->empty_kernel_ns, rounds->n_empty_kernel_ns);
    series_t queued = series_of(rounds->queued_kernel_ns, rounds->n_queued_kernel_ns);
    series_t wide = series_of(rounds->wide_kernel_ns, rounds->n_wide_kernel_ns);
    series_t stamp_pair = series_of(rounds->stamp_pair_ns, rounds->n_stamp_pair_ns);
    series_t stamped = series_of(rounds->stamped_kernel_ns, rounds->n_stamped_kernel_ns);
    double wider_ns =
        by_medians ? wide.median_ns - kernel.median_ns : wide.least_ns - kernel.least_ns;
    double spread_ns = kernel.most_ns - kernel.least_ns;
    return (calibration_t){
        .gated = midway(series_of(rounds->empty_pair_ns, rounds->n_empty_pair_ns), kernel,
                        most_delay_ns),
        .queued = midway(series_of(rounds->queued_pair_ns, rounds->n_queued_pair_ns), queued,
                         most_delay_ns),
        .stamped = overhead_of(rounds_stamps_constant_ns(rounds)),
        .fastest_stamp_pair_ns = stamp_pair.least_ns,
        .parameter_byte_ns = wider_ns > 0 && rounds->wide_kernel_bytes > 0
                                 ? wider_ns / rounds->wide_kernel_bytes
                                 : 0,
        .deviation_ns = spread_ns > 0 ? fmin(spread_ns, DEVIATION_NS) : 0,
        .queued_rounds_vary = queued.most_ns > queued.least_ns,
        .stamped_rounds_vary = stamped.most_ns > stamped.least_ns,
    };
}

/* A device can leave a longer gap before each node. There are two gaps between a node's stamps, and
 * only one from stamp to stamp. Less than the least is a lower clock, and more than the most is the
 * fence of --capture progress. */
double calibration_in_graph_ns(const calibration_t *calibration, double stamp_ns)
{
    static const double LEAST_GAP_NS = 160;
    static const double MOST_GAP_NS = 500;
    double gap_ns = stamp_ns - calibration->fastest_stamp_pair_ns;
    bool is_longer = calibration->stamped.is_known && gap_ns > LEAST_GAP_NS && gap_ns < MOST_GAP_NS;
    return stamp_ns + (is_longer ? gap_ns : 0);
}
