/* Chooses which launches to time, and keeps their cost within a share of the wall time.
 * docs/timing.md explains the rules. */
#ifndef TRACK_SHIM_RECORD_SAMPLER_H
#define TRACK_SHIM_RECORD_SAMPLER_H

#include "shim/record/rows.h"

/* What a timed launch is taken to cost the host or the device, whichever is the bottleneck. */
#define SAMPLE_COST_NS 12000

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

/* How many launches this one stands for if it is timed, or 0 if it should not be. */
float sampler_choose(tally_t *tally);

/* A chosen launch was not timed after all: the row's next sample stands for it too. */
void sampler_carry(tally_t *tally, float weight);

/* Pays for a launch of `row` that was timed. */
void sampler_charge(row_t *row, uint64_t cost_ns);

/* A sample of `row` has been read. */
void sampler_learn(row_t *row, uint64_t raw_ns);

/* The host was held up for `stall_ns`. Nothing is timed until the budget has covered that. */
void sampler_back_off(uint64_t stall_ns);

#endif
