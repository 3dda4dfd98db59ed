#include "shim/gpu/cuda/calibration.h"

#include "shim/host/lock.h"
#include "shim/record/pending.h"

enum { ENOUGH_ROUNDS = 5 };

#define EMPTY_KERNEL_NAME "trackd_calibration"

/* PTX runs on every GPU. The driver compiles it once, and keeps the result in its cache. */
static const char EMPTY_KERNEL[] = ".version 6.0\n"
                                   ".target sm_50\n"
                                   ".address_size 64\n"
                                   ".visible .entry " EMPTY_KERNEL_NAME "()\n"
                                   "{\n"
                                   "ret;\n"
                                   "}\n";

CUfunction calibration_load_kernel(void)
{
    CUmodule module = NULL;
    CUfunction function = NULL;
    bool loaded = DRIVER(cuModuleLoadData, &module, EMPTY_KERNEL) == CUDA_SUCCESS &&
                  DRIVER(cuModuleGetFunction, &function, module, EMPTY_KERNEL_NAME) == CUDA_SUCCESS;
    return loaded ? function : NULL;
}

bool calibration_begin(context_t *context)
{
    if (context->device->calibrated) {
        return false;
    }
    shim_lock();
    bool needed = context->calibration.under_way == 0;
    context->calibration.under_way += needed;
    shim_unlock();
    return needed;
}

void calibration_add_pending(context_t *context)
{
    shim_lock();
    context->calibration.under_way++;
    shim_unlock();
}

void calibration_record(context_t *context, sample_kind_t kind, uint64_t raw_ns)
{
    calibration_t *calibration = &context->calibration;
    shim_lock();
    if (calibration->taken[kind] < CALIBRATION_ROUNDS) {
        calibration->raw_ns[kind][calibration->taken[kind]++] = raw_ns;
    }
    shim_unlock();
}

void calibration_settle(context_t *context)
{
    calibration_t *calibration = &context->calibration;
    shim_lock();
    if (--calibration->under_way == 0 && !context->device->calibrated &&
        calibration->taken[SAMPLE_EMPTY_PAIR] >= ENOUGH_ROUNDS &&
        calibration->taken[SAMPLE_EMPTY_KERNEL] >= ENOUGH_ROUNDS) {
        Track__Calibration message = TRACK__CALIBRATION__INIT;
        message.device = context->device->number;
        message.n_empty_pair_ns = calibration->taken[SAMPLE_EMPTY_PAIR];
        message.empty_pair_ns = calibration->raw_ns[SAMPLE_EMPTY_PAIR];
        message.n_empty_kernel_ns = calibration->taken[SAMPLE_EMPTY_KERNEL];
        message.empty_kernel_ns = calibration->raw_ns[SAMPLE_EMPTY_KERNEL];
        context->device->calibrated = PENDING_DEFINE(calibrations, &message);
    }
    shim_unlock();
}
