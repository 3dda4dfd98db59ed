#include "tests/unit/simulated_job.h"

#include <math.h>

#include "proto/base/system.h"
#include "shim/host/settings.h"
#include "shim/record/labels.h"
#include "shim/record/sampling/sampler.h"
#include "tests/unit/unit.h"

enum { LAYERS_MAX = 8, LAUNCHES = 20000, SAMPLE_COST_NS = 6000 };

settings_t settings = {.timing = TIMING_SAMPLED};
THREAD_LOCAL uint32_t own_roles;
static uint64_t now_ns;

uint64_t fake_clock(void) __asm__("__wrap_monotonic_ns");
uint64_t fake_clock(void)
{
    return now_ns;
}

static double uniform(double least, double most)
{
    return least + (most - least) * (double)test_random() / 0x1p32;
}

static uint32_t below(uint32_t end)
{
    return (uint32_t)uniform(0, end);
}

typedef struct {
    time_history_t history;
    uint32_t layers;                 /* its launches in a step */
    double layer_ns[LAYERS_MAX];     /* some functions serve several shapes with one grid */
    double noise, drift, size_power; /* time goes with the grid to that power */
} function_t;

static function_t random_function(void)
{
    function_t function = {.layers = 1 + below(LAYERS_MAX)};
    function.noise = uniform(0.01, 0.1);
    function.drift = below(2) ? uniform(-0.4, 1) : 0;
    function.size_power = uniform(0, 1);
    double usual_ns = exp(uniform(log(2000), log(500000)));
    double spread = below(3) == 0;
    for (size_t layer = 0; layer < LAYERS_MAX; layer++) {
        function.layer_ns[layer] = usual_ns * exp(spread * uniform(-1, 1));
    }
    return function;
}

typedef struct {
    row_t row;
    tally_t tally;
} slot_t;

static void define_row(job_t *job, arena_t *arena, slot_t *slot, function_t *function,
                       Track__Row like)
{
    *slot = (slot_t){{.history = &function->history}, {.countdown = 1, .row = &slot->row}};
    like.number = slot->row.number = (uint32_t)job->batch.n_rows + 1;
    like.grid = arena_copy(arena, like.grid, sizeof(uint64_t[3]));
    job->batch.rows[job->batch.n_rows++] = arena_copy(arena, &like, sizeof like);
    job->batch.counts->rows[job->batch.counts->n_rows++] = like.number;
    job->batch.counts->n_launches++;
}

static void launch(job_t *job, slot_t *slot, double ns)
{
    now_ns += (uint64_t)ns + 2000;
    float weight = sampler_is_due(&slot->tally) ? sampler_choose(&slot->tally) : 0;
    job->batch.counts->launches[slot->row.number - 1] = ++slot->tally.launches;
    if (weight > 0) {
        sampler_charge(&slot->row, SAMPLE_COST_NS);
        sampler_learn(&slot->row, (uint64_t)ns);
        Track__Samples *samples = job->batch.samples;
        samples->rows[samples->n_rows++] = slot->row.number;
        samples->raw_ns[samples->n_raw_ns++] = (uint64_t)ns;
        samples->weights[samples->n_weights++] = weight;
        samples->methods[samples->n_methods++] = TRACK__TIMING_METHOD__TIMESTAMPS;
    }
}

static job_t *empty_job(arena_t *arena)
{
    job_t *job = ARENA_ARRAY(arena, job_t, 1);
    Track__Batch *batch = &job->batch;
    track__batch__init(batch);
    SET_FIELD(batch, number, 1);
    batch->rows = ARENA_ARRAY(arena, Track__Row *, LAUNCHES);
    track__counts__init(batch->counts = ARENA_ARRAY(arena, Track__Counts, 1));
    batch->counts->rows = ARENA_ARRAY(arena, uint32_t, LAUNCHES);
    batch->counts->launches = ARENA_ARRAY(arena, uint64_t, LAUNCHES);
    track__samples__init(batch->samples = ARENA_ARRAY(arena, Track__Samples, 1));
    batch->samples->rows = ARENA_ARRAY(arena, uint32_t, LAUNCHES);
    batch->samples->raw_ns = ARENA_ARRAY(arena, uint64_t, LAUNCHES);
    batch->samples->weights = ARENA_ARRAY(arena, float, LAUNCHES);
    batch->samples->methods = ARENA_ARRAY(arena, uint32_t, LAUNCHES);
    return job;
}

/* A third of the jobs have a label for each step, and a third have many batch sizes. */
job_t *simulate_job(arena_t *arena)
{
    now_ns += 10000 * NS_PER_S; /* every budget is full again */
    job_t *job = empty_job(arena);
    function_t functions[FUNCTIONS_MAX];
    uint32_t count = 5 + below(FUNCTIONS_MAX - 4);
    uint32_t steps = LAUNCHES / LAYERS_MAX / count;
    uint32_t kind = below(3);
    uint32_t sizes = kind == 2 ? 2 + below(steps) : 1;
    slot_t *slots = ARENA_ARRAY(arena, slot_t, (size_t)count * (steps + 2));
    for (uint32_t i = 0; i < count; i++) {
        functions[i] = random_function();
    }
    for (uint32_t step = 0; step < steps; step++) {
        uint32_t size = below(sizes);
        for (uint32_t i = 0; i < count; i++) {
            function_t *function = &functions[i];
            slot_t *slot = &slots[(size_t)(kind == 1 ? step : size) * count + i];
            Track__Row like = TRACK__ROW__INIT;
            SET_FIELD(&like, function, i + 1);
            SET_FIELD(&like, label, kind == 1 ? step : 0);
            like.n_grid = 3;
            like.grid = (uint64_t[]){size + 1, 1, 1};
            if (!slot->row.number) {
                define_row(job, arena, slot, function, like);
            }
            for (uint32_t layer = 0; layer < function->layers; layer++) {
                double ns = function->layer_ns[layer] *
                            pow((size + 1.0) / sizes, function->size_power) *
                            (1 + function->drift * step / steps) *
                            (1 + function->noise * uniform(-1.7, 1.7));
                job->true_ns[0] += floor(ns);
                job->true_ns[i + 1] += floor(ns);
                launch(job, slot, ns);
            }
        }
    }
    return job;
}
