/* Chooses which launches to time, and keeps their cost within a share of the wall time.
 * docs/timing.md explains the rules. */
#ifndef TRACK_SHIM_RECORD_SAMPLING_SAMPLER_H
#define TRACK_SHIM_RECORD_SAMPLING_SAMPLER_H

#include "shim/record/rows.h"

/* What a timed launch is taken to cost where that is not measured. */
#define USUAL_SAMPLE_COST_NS 12000

/* Call it for each launch. Only when it is true need sampler_choose be asked. */
static inline bool sampler_is_due(tally_t *tally)
{
    return --tally->countdown == 0;
}

/* Takes the place of sampler_is_due if that would be false. Otherwise it does nothing. */
static inline bool sampler_passes_over(tally_t *tally)
{
    return tally->countdown != 1 && !sampler_is_due(tally);
}

/* Takes the place of sampler_choose for a launch that cannot be timed. */
static inline void sampler_put_off(tally_t *tally, uint16_t launches)
{
    tally->countdown = launches;
}

/* How many launches this one stands for if it is timed, or 0 if it should not be. It sets
 * `may_gate`. */
float sampler_choose(tally_t *tally);

/* do_bench is about to flush the cache, before a call that it times. */
void sampler_note_flush(void);

/* Whether do_bench is in its loop of flushes and calls. An autotuner's trials do not count. */
bool sampler_is_in_benchmark(void);

/* A chosen launch was not timed after all: the row's next sample stands for it too. */
void sampler_carry(tally_t *tally, float weight);

/* Pays for a launch of `row` that was timed: what it cost the host or the device, whichever the
 * program waits for. */
void sampler_charge(row_t *row, uint64_t cost_ns);

/* A sample of `row` has been read. */
void sampler_learn(row_t *row, uint64_t raw_ns);

/* A gate held the host up for `stall_ns`. Only first samples are gated until that is paid for. */
void sampler_back_off(uint64_t stall_ns);

/* As sampler_choose, for a replay whose twin is ready and would take `cost_ns` longer. It
 * pays for a replay that it chooses. The caller holds shim_lock. */
float sampler_choose_twin(const tally_t *tally, uint64_t cost_ns);

/* That much time has passed, and earns no samples. */
void sampler_skip_time(uint64_t ns);

/* Evenly spread, and not for secrets. */
uint32_t sampler_random(void);

#endif
