#include "shim/gpu/cuda/stamps/stamps.h"

#include "shim/gpu/cuda/stamps/profilers.h"
#include "shim/gpu/cuda/stamps/proton.h"
#include "shim/host/settings.h"
#include "shim/record/pending.h"

static bool launch_stamp(const context_t *context, CUstream stream, size_t place)
{
    bool is_closing = place % STAMPS_PER_SAMPLE == CLOSING_STAMP;
    CUlaunchAttribute dependent = {.id = CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION,
                                   .value.programmaticStreamSerializationAllowed = 1};
    CUlaunchConfig config = {1, 1, 1, 1, 1, 1, 0, stream, &dependent, is_closing};
    CUdeviceptr address = context->stamps.device + place * sizeof(uint64_t);
    launching_own_kernel = true;
    CUresult result =
        DRIVER(cuLaunchKernelEx, &config,
               is_closing ? context->setup->closing_stamp : context->setup->opening_stamp,
               (void *[]){&address}, NULL);
    launching_own_kernel = false;
    return result == CUDA_SUCCESS;
}

void stamps_prepare(context_t *context, CUstream stream)
{
    enum { SPARE = STAMPS_PER_SAMPLE * SAMPLES_PER_POOL_MAX };
    if (!context->setup->closing_stamp || !settings.stream_stamps) {
        return;
    }
    context->stamps =
        setup_map_memory(context->setup, (SPARE + STAMPS_PER_SAMPLE) * sizeof(uint64_t));
    /* A kernel's first launch may wait for the device, so it must not come behind a gate. */
    context->has_stamps = context->stamps.host &&
                          launch_stamp(context, stream, SPARE + OPENING_STAMP) &&
                          launch_stamp(context, stream, SPARE + CLOSING_STAMP);
}

bool stamps_are_usable(const context_t *context)
{
    return context->has_stamps && context->device->calibrated_for_stamps &&
           !profilers_may_be_tracing() && !(pending_unwanted & CAN_TIME_BY_STREAM_STAMPS);
}

static bool queue(sample_t *sample, size_t which)
{
    context_t *context = context_of(sample->pool);
    if (launch_stamp(context, sample->stream, (size_t)STAMPS_PER_SAMPLE * sample->index + which)) {
        return true;
    }
    context->has_stamps = false;
    sample->spoiled = true;
    return false;
}

void stamps_open(sample_t *sample)
{
    _Atomic uint64_t *all = context_of(sample->pool)->stamps.host;
    sample->stamps = all + (size_t)STAMPS_PER_SAMPLE * sample->index;
    sample->stamps[OPENING_STAMP] = sample->stamps[CLOSING_STAMP] = 0;
    queue(sample, OPENING_STAMP);
}

/* Until a calibration has shown that stamps arrive, an event tells when to stop waiting. */
void stamps_close(sample_t *sample)
{
    sample->ends_with_stamp =
        queue(sample, CLOSING_STAMP) && context_of(sample->pool)->device->calibrated_for_stamps;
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
