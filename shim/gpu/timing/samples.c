#include "shim/gpu/timing/samples.h"

#include "proto/base/system.h"
#include "shim/gpu/timing/collector.h"
#include "shim/host/lock.h"
#include "shim/record/launch_cache.h"

bool samples_claim(sample_pool_t *pool)
{
    if (!collector_admit()) {
        return false;
    }
    bool is_taken = atomic_exchange(&pool->claimed, true);
    if (is_taken) {
        collector_dismiss();
    }
    return !is_taken;
}

void samples_release(sample_pool_t *pool)
{
    pool->claimed = false;
    collector_dismiss();
}

static sample_t *new_sample(sample_pool_t *pool)
{
    if (pool->made == SAMPLES_PER_POOL_MAX) {
        return NULL;
    }
    unsigned index = pool->made++;
    sample_t *sample = calloc(1, sizeof *sample);
    if (!sample || !pool->driver->create(&sample->start) || !pool->driver->create(&sample->end)) {
        free(sample);
        return NULL;
    }
    sample->index = index;
    return sample;
}

sample_t *samples_open(sample_pool_t *pool, void *stream, row_t *row, Track__TimingMethod method)
{
    if (collector_has_stopped()) {
        return NULL;
    }
    shim_lock();
    sample_t *sample = pool->spare;
    pool->spare = sample ? sample->next : NULL;
    shim_unlock();
    if (!sample && !(sample = new_sample(pool))) {
        return NULL;
    }
    *sample = (sample_t){.start = sample->start,
                         .end = sample->end,
                         .index = sample->index,
                         .pool = pool,
                         .stream = stream,
                         .row = row,
                         .method = method,
                         .stream_handle = stream == PER_THREAD_STREAM ? own_launch_cache : stream,
                         .began_ticks = timeline_ticks(),
                         .phase = pool->phase + 1};
    collector_expect(sample);
    pool->phase++;
    sample->began_ns = monotonic_ns();
    return sample;
}

void samples_record(sample_t *sample, void *event)
{
    if (collector_has_stopped() || !sample->pool->driver->record(event, sample->stream)) {
        sample->spoiled = true;
    }
}

void samples_close(sample_t *sample, bool launched)
{
    sample->unused = !launched;
    sample->pool->phase++;
    sample->queued = true;
}

/* The legacy stream waits for other streams, and they for it. */
static bool may_interleave(const void *a, const void *b)
{
    return a == LEGACY_STREAM || b == LEGACY_STREAM || (a == b && a != PER_THREAD_STREAM);
}

void samples_spoil_overlapping(sample_pool_t *pool, const void *stream, uint32_t first,
                               uint32_t last)
{
    shim_lock();
    sample_t *oldest = pool->pending;
    for (sample_t *sample = oldest ? oldest->prev : NULL;
         sample && (int32_t)(sample->phase - first) >= 0;
         sample = sample == oldest ? NULL : sample->prev) {
        if ((int32_t)(last - sample->phase) >= 0 && may_interleave(stream, sample->stream)) {
            sample->spoiled = true;
        }
    }
    shim_unlock();
}
