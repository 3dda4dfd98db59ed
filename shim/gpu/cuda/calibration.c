#include "shim/gpu/cuda/calibration.h"

#include "shim/host/lock.h"
#include "shim/record/definitions.h"

enum { ENOUGH_ROUNDS = 5 };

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
        if (calibration->taken[SAMPLE_WIDE_KERNEL] >= ENOUGH_ROUNDS) {
            message.n_wide_kernel_ns = calibration->taken[SAMPLE_WIDE_KERNEL];
            message.wide_kernel_ns = calibration->raw_ns[SAMPLE_WIDE_KERNEL];
            SET_FIELD(&message, wide_kernel_bytes, WIDE_KERNEL_BYTES);
        }
        bool has_queued = calibration->taken[SAMPLE_QUEUED_PAIR] >= ENOUGH_ROUNDS &&
                          calibration->taken[SAMPLE_QUEUED_KERNEL] >= ENOUGH_ROUNDS;
        if (has_queued) {
            message.n_queued_pair_ns = calibration->taken[SAMPLE_QUEUED_PAIR];
            message.queued_pair_ns = calibration->raw_ns[SAMPLE_QUEUED_PAIR];
            message.n_queued_kernel_ns = calibration->taken[SAMPLE_QUEUED_KERNEL];
            message.queued_kernel_ns = calibration->raw_ns[SAMPLE_QUEUED_KERNEL];
        }
        context->device->calibrated_for_backlog = has_queued;
        context->device->calibrated = definitions_add(DEFINED_CALIBRATION, message.device, 0,
                                                      BATCH_OF(calibrations, &message));
    }
    shim_unlock();
}
