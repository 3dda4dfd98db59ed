#include "shim/gpu/cuda/stamps/stamps.h"

#include "shim/gpu/cuda/stamps/profilers.h"
#include "shim/gpu/cuda/stamps/proton.h"
#include "shim/host/settings.h"
#include "shim/record/pending.h"
#include "shim/record/sampling/sampler.h"

static bool launch(CUfunction kernel, CUstream stream, bool is_dependent, void **arguments)
{
    CUlaunchAttribute dependent = {.id = CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION,
                                   .value.programmaticStreamSerializationAllowed = 1};
    CUlaunchConfig config = {1, 1, 1, 1, 1, 1, 0, stream, &dependent, is_dependent};
    launching_own_kernel = true;
    CUresult result = DRIVER(cuLaunchKernelEx, &config, kernel, arguments, NULL);
    launching_own_kernel = false;
    return result == CUDA_SUCCESS;
}

static bool launch_stamp(const context_t *context, CUstream stream, size_t place, bool is_dependent)
{
    CUdeviceptr address = context->stamps.device + place * sizeof(uint64_t);
    return launch(is_dependent ? context->setup->dependent_stamp : context->setup->plain_stamp,
                  stream, is_dependent, (void *[]){&address});
}

/* After a kernel that writes much memory, the second or third launch often starts 1 us late. These
 * two and the stamp make the timed one the fourth. That helps only if the first is a plain launch.
 * The others are dependent ones, which take half the time. */
static bool launch_spacers(const context_t *context, CUstream stream)
{
    return launch(context->setup->empty_kernel, stream, false, NULL) &&
           launch(context->setup->dependent_spacer, stream, true, NULL);
}

void stamps_prepare(context_t *context, CUstream stream)
{
    enum { SPARE = STAMPS_PER_SAMPLE * SAMPLES_PER_POOL_MAX };
    if (!context->setup->dependent_stamp || !settings.stream_stamps) {
        return;
    }
    context->stamps =
        setup_map_memory(context->setup, (SPARE + STAMPS_PER_SAMPLE) * sizeof(uint64_t));
    /* A kernel's first launch may wait for the device, so it must not come behind a gate. */
    context->has_stamps = context->stamps.host && launch_spacers(context, stream) &&
                          launch_stamp(context, stream, SPARE + OPENING_STAMP, false) &&
                          launch_stamp(context, stream, SPARE + CLOSING_STAMP, true);
}

bool stamps_are_usable(const context_t *context)
{
    return context->has_stamps && context->device->calibrated_for_stamps &&
           !profilers_may_be_tracing() && !(pending_unwanted & CAN_TIME_BY_STREAM_STAMPS);
}

static size_t place_of(const sample_t *sample, size_t which)
{
    return (size_t)STAMPS_PER_SAMPLE * sample->index + which;
}

static void give_up(sample_t *sample)
{
    context_of(sample->pool)->has_stamps = false;
    sample->spoiled = true;
}

/* Behind a gate the device is mostly idle, and spacers would cost the budget more than they gain.
 * But do_bench's flush is often still running when the gate opens. */
void stamps_open(sample_t *sample)
{
    const context_t *context = context_of(sample->pool);
    _Atomic uint64_t *all = context->stamps.host;
    sample->stamps = all + place_of(sample, 0);
    sample->stamps[OPENING_STAMP] = sample->stamps[CLOSING_STAMP] = 0;
    bool is_spaced = !sample->gated || sampler_is_in_benchmark();
    if ((is_spaced && !launch_spacers(context, sample->stream)) ||
        !launch_stamp(context, sample->stream, place_of(sample, OPENING_STAMP), is_spaced)) {
        give_up(sample);
    }
}

/* Until a calibration has shown that stamps arrive, an event tells when to stop waiting. */
void stamps_close(sample_t *sample)
{
    const context_t *context = context_of(sample->pool);
    bool is_queued = launch_stamp(context, sample->stream, place_of(sample, CLOSING_STAMP), true);
    if (!is_queued) {
        give_up(sample);
    }
    sample->ends_with_stamp = is_queued && context->device->calibrated_for_stamps;
    if (!sample->ends_with_stamp) {
        samples_record(sample, sample->end);
    }
}

bool stamps_suit(const CUlaunchConfig *config)
{
    for (unsigned i = 0; config && config->attrs && i < config->numAttrs; i++) {
        const CUlaunchAttribute *attribute = &config->attrs[i];
        if (attribute->id == CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION &&
            attribute->value.programmaticStreamSerializationAllowed) {
            return false;
        }
    }
    return true;
}
