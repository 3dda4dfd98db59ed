#include "shim/record/launch_cache.h"

#include "shim/host/lock.h"

#include <pthread.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { FIRST_SLOTS = 64, SLOTS_MAX = 1 << 14, TIMELINE_PER_BATCH_MAX_SIZE = 1 << 20 };

THREAD_LOCAL recorder_t *own_recorder;
_Atomic uint32_t handle_generation;

static recorder_t *_Atomic recorders; /* only ever prepended to, so the sender walks it unlocked */
static pthread_key_t release_key;
static bool has_release_key;

static void release(void *recorder)
{
    shim_lock();
    ((recorder_t *)recorder)->in_use = false;
    shim_unlock();
    own_recorder = NULL;
}

static recorder_t *new_recorder(void)
{
    /* So large that calloc maps it, and a thread pays only for the part of its ring that it uses.
     */
    recorder_t *recorder = calloc(1, sizeof *recorder);
    if (!recorder || !(recorder->slots = calloc(FIRST_SLOTS, sizeof *recorder->slots))) {
        free(recorder);
        return NULL;
    }
    recorder->slot_mask = FIRST_SLOTS - 1;
    return recorder;
}

static recorder_t *claim_unused(void)
{
    shim_lock();
    if (!has_release_key) {
        has_release_key = pthread_key_create(&release_key, release) == 0;
    }
    recorder_t *recorder;
    LL_SEARCH_SCALAR(atomic_load(&recorders), recorder, in_use, false);
    if (recorder) {
        recorder->in_use = true;
    }
    shim_unlock();
    return recorder;
}

static recorder_t *adopt(void)
{
    recorder_t *recorder = claim_unused();
    if (recorder) {
        /* What the last owner left in the ring will be sent with ours, so no thread is named. */
        bool drained = recorder->ring.taken == recorder->ring.appended;
        recorder->thread_id = drained ? (uint32_t)syscall(SYS_gettid) : 0;
    } else if ((recorder = new_recorder())) {
        recorder->thread_id = (uint32_t)syscall(SYS_gettid);
        recorder->in_use = true;
        shim_lock();
        recorder->next = recorders;
        recorders = recorder;
        shim_unlock();
    }
    if (recorder && has_release_key) {
        pthread_setspecific(release_key, recorder);
    }
    return recorder;
}

static void clear_slots(recorder_t *recorder)
{
    memset(recorder->slots, 0, (recorder->slot_mask + 1) * sizeof *recorder->slots);
    recorder->slots_used = 0;
}

static bool double_slots(recorder_t *recorder)
{
    size_t old_count = recorder->slot_mask + 1;
    known_launch_t *old = recorder->slots;
    known_launch_t *slots = old_count < SLOTS_MAX ? calloc(2 * old_count, sizeof *slots) : NULL;
    if (!slots) {
        return false;
    }
    recorder->slots = slots;
    recorder->slot_mask = (uint32_t)(2 * old_count - 1);
    for (size_t i = 0; i < old_count; i++) {
        if (old[i].key.handle) {
            *recorder_slot(recorder, &old[i].key) = old[i];
        }
    }
    free(old);
    return true;
}

bool recorder_prepare(void)
{
    if (!own_recorder) {
        own_recorder = adopt();
    }
    recorder_t *recorder = own_recorder;
    if (!recorder) {
        return false;
    }
    uint32_t generation = handle_generation;
    if (recorder->generation != generation ||
        (recorder->slots_used > recorder->slot_mask / 2 && !double_slots(recorder))) {
        clear_slots(recorder);
        recorder->generation = generation;
    }
    return true;
}

const known_launch_t *recorder_remember(const launch_key_t *key, row_t *row, void *context_state)
{
    tally_t *tally = row ? rows_tally(row, own_recorder) : NULL;
    if (row && !tally) {
        return NULL;
    }
    known_launch_t *slot = recorder_slot(own_recorder, key);
    *slot = (known_launch_t){*key, tally, context_state};
    own_recorder->slots_used++;
    return slot;
}

void recorder_forget_handles(void)
{
    handle_generation++;
}

bool recorder_has_news(void)
{
    bool news = false;
    for (recorder_t *recorder = recorders; recorder; recorder = recorder->next) {
        uint64_t launches = recorder->ring.appended + recorder->ring.missed;
        news |= launches != recorder->launches_at_last_look;
        recorder->launches_at_last_look = launches;
    }
    return news;
}

void recorder_take_timelines(bool keep, buffer_t *batch)
{
    size_t limit = batch->length + TIMELINE_PER_BATCH_MAX_SIZE;
    for (recorder_t *recorder = recorders; recorder; recorder = recorder->next) {
        timeline_take(&recorder->ring, recorder->thread_id, keep && batch->length < limit, batch);
    }
}

void recorder_reset_in_child(void)
{
    /* Another thread may have been growing its table, so no recorder of the parent is used. */
    ABANDON(recorders);
    recorders = NULL;
    own_recorder = NULL;
    if (has_release_key) {
        pthread_setspecific(release_key, NULL);
    }
}
