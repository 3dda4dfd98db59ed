/* TFLOP/s and GB/s of the labels that state their work. One call takes the sum of the medians of
 * the kernels that do it. */
#ifndef TRACK_DAEMON_QUERY_LAUNCHES_THROUGHPUT_H
#define TRACK_DAEMON_QUERY_LAUNCHES_THROUGHPUT_H

#include "daemon/query/launches/call_sums.h"
#include "daemon/query/select/visit.h"

typedef struct call call_t;

/* One process's calls, by label and device. All zeros is not read yet. */
typedef struct {
    bool read;
    call_t *calls;
} calls_t;

/* What the rows of one group say. All zeros is empty. */
typedef struct {
    uint64_t rows;
    const char *label;
    const char *params;
    double flops;
    double bytes;
    double call_ns_sum;
    bool untimed; /* a kernel has no median */
    bool mixed;   /* the rows disagree on the work */

    const Track__PointResult *result; /* what a benchmark returned for their label */
    const char *result_label;
    const char *result_params;
    bool results_differ;
    bool is_in_loop; /* and not only in its set-up */
} throughput_t;

/* Does nothing for a row that is not part of a call. */
void throughput_add_row(throughput_t *work, calls_t *calls, walk_t *walk, const launch_row_t *row);
/* `gemm_tflops` is shown where no label states the work. `copies` is NULL unless --kind asks for
 * such rows, whose `bytes` are all that they moved. */
void throughput_add_cells(const throughput_t *work, double gemm_tflops, const call_sums_t *copies,
                          answer_t *answer);
void throughput_add_result_cells(const throughput_t *work, answer_t *answer);
void calls_free(calls_t *calls);

#endif
