#include "daemon/query/summary/pace.h"

#include <math.h>

#include "daemon/model/timing/newest_runs.h"
#include "proto/base/system.h"

enum { LAUNCHES_READ = 30000, GAPS_MIN = 16 };
static const uint64_t PAUSE_NS = 2 * NS_PER_MS;

typedef struct {
    size_t read;
    size_t gaps;
    double gaps_ns;
} reading_t;

static bool add_gaps(void *context, const Track__TimelineRun *run)
{
    reading_t *reading = context;
    for (size_t i = 1; i < run->n_deltas; i++) {
        double ns = (double)run->deltas[i] * run->unit_ns;
        if (ns < (double)PAUSE_NS) {
            reading->gaps++;
            reading->gaps_ns += ns;
        }
    }
    reading->read += 1 + run->n_deltas;
    return reading->read < LAUNCHES_READ;
}

double pace_ns(const walk_t *walk)
{
    reading_t reading = {0};
    newest_runs_read(walk->query->reader.transaction, walk->session->number, walk->process->number,
                     add_gaps, &reading);
    return reading.gaps < GAPS_MIN ? NAN : reading.gaps_ns / (double)reading.gaps;
}
