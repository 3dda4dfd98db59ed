#include "shim/gpu/cuda/calibration.h"

#include "proto/base/system.h"
#include "proto/rounds.h"
#include "shim/gpu/cuda/brackets.h"
#include "shim/host/lock.h"
#include "shim/record/definitions.h"
#include "shim/record/sampling/sampler.h"

enum { ENOUGH_ROUNDS = 5 };

/* If true, each sample is added as pending, and one more settlement follows them all. */
static bool begin(context_t *context)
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

static void add_pending(context_t *context)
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

/* The reference that needs no shift: the daemon's constant, plus the empty kernel's own run. That
 * run comes from the second fastest rounds, since all but a few can be late. It sorts them. */
static uint32_t reference_ns(const Track__Calibration *rounds)
{
    double constant_ns = rounds_stamps_constant_ns(rounds);
    double run_ns = ((double)rounds->stamped_kernel_ns[1] - (double)rounds->stamp_pair_ns[1]) / 2;
    return (uint32_t)(uint64_t)(constant_ns + run_ns);
}

static bool has_enough(const calibration_t *calibration, sample_kind_t kind)
{
    return calibration->taken[kind] >= ENOUGH_ROUNDS;
}

#define LEND_ROUNDS(message, field, calibration, kind)                                             \
    ((message)->n_##field = (calibration)->taken[kind],                                            \
     (message)->field = (calibration)->raw_ns[kind])

void calibration_settle(context_t *context)
{
    calibration_t *calibration = &context->calibration;
    shim_lock();
    if (--calibration->under_way == 0 && !context->device->calibrated &&
        has_enough(calibration, SAMPLE_EMPTY_PAIR) &&
        has_enough(calibration, SAMPLE_EMPTY_KERNEL)) {
        Track__Calibration message = TRACK__CALIBRATION__INIT;
        message.device = context->device->number;
        LEND_ROUNDS(&message, empty_pair_ns, calibration, SAMPLE_EMPTY_PAIR);
        LEND_ROUNDS(&message, empty_kernel_ns, calibration, SAMPLE_EMPTY_KERNEL);
        if (has_enough(calibration, SAMPLE_WIDE_KERNEL)) {
            LEND_ROUNDS(&message, wide_kernel_ns, calibration, SAMPLE_WIDE_KERNEL);
            SET_FIELD(&message, wide_kernel_bytes, WIDE_KERNEL_BYTES);
        }
        bool has_queued = has_enough(calibration, SAMPLE_QUEUED_PAIR) &&
                          has_enough(calibration, SAMPLE_QUEUED_KERNEL);
        if (has_queued) {
            LEND_ROUNDS(&message, queued_pair_ns, calibration, SAMPLE_QUEUED_PAIR);
            LEND_ROUNDS(&message, queued_kernel_ns, calibration, SAMPLE_QUEUED_KERNEL);
        }
        bool has_stamped = has_enough(calibration, SAMPLE_STAMP_PAIR) &&
                           has_enough(calibration, SAMPLE_STAMPED_KERNEL);
        if (has_stamped) {
            LEND_ROUNDS(&message, stamp_pair_ns, calibration, SAMPLE_STAMP_PAIR);
            LEND_ROUNDS(&message, stamped_kernel_ns, calibration, SAMPLE_STAMPED_KERNEL);
            context->device->reference_ns = reference_ns(&message);
        }
        context->device->calibrated_for_stamps = has_stamped;
        context->device->calibrated_for_backlog = has_queued;
        context->device->calibrated = definitions_add(DEFINED_CALIBRATION, message.device, 0,
                                                      BATCH_OF(calibrations, &message));
    }
    shim_unlock();
}

static bool measure_nothing(context_t *context, CUstream stream, sample_kind_t kind)
{
    bool is_queued = kind == SAMPLE_QUEUED_PAIR || kind == SAMPLE_QUEUED_KERNEL;
    bool is_pair =
        kind == SAMPLE_EMPTY_PAIR || kind == SAMPLE_QUEUED_PAIR || kind == SAMPLE_STAMP_PAIR;
    sample_t *sample = brackets_open(context, stream, NULL,
                                     is_queued ? TRACK__TIMING_METHOD__QUEUED_EVENTS
                                               : TRACK__TIMING_METHOD__GATED_EVENTS,
                                     kind == SAMPLE_STAMP_PAIR || kind == SAMPLE_STAMPED_KERNEL);
    if (!sample) {
        return false;
    }
    sample->kind = (uint8_t)kind;
    add_pending(context);
    bool launched = is_pair || brackets_launch_empty(context, stream, kind == SAMPLE_WIDE_KERNEL);
    return brackets_close(sample, launched) != CLOSED_AFTER_STALL && context->gate;
}

/* The backlog is a kernel behind a gate. */
static bool measure_nothing_queued(context_t *context, CUstream stream)
{
    if (!brackets_close_gate(context, stream)) {
        return false;
    }
    bool going = brackets_launch_empty(context, stream, false) &&
                 measure_nothing(context, stream, SAMPLE_QUEUED_KERNEL) &&
                 measure_nothing(context, stream, SAMPLE_QUEUED_PAIR);
    if (!gate_open(context->gate)) {
        sampler_back_off(GATE_LONGEST_NS);
        return false;
    }
    return going;
}

static bool measure_round(context_t *context, CUstream stream)
{
    return measure_nothing(context, stream, SAMPLE_EMPTY_PAIR) &&
           measure_nothing(context, stream, SAMPLE_EMPTY_KERNEL) &&
           measure_nothing(context, stream, SAMPLE_WIDE_KERNEL) &&
           measure_nothing_queued(context, stream) &&
           (!context->has_stamps || (measure_nothing(context, stream, SAMPLE_STAMP_PAIR) &&
                                     measure_nothing(context, stream, SAMPLE_STAMPED_KERNEL)));
}

/* The first try may lose one round, as when the thread is preempted: a short program would be gone
 * before the second. */
bool calibration_queue(context_t *context, CUstream stream)
{
    if (!begin(context)) {
        return true;
    }
    uint64_t began = monotonic_ns();
    /* A first launch is never gated. */
    bool going = brackets_launch_empty(context, stream, false) &&
                 brackets_launch_empty(context, stream, true);
    int spare_rounds = context->prepared ? 0 : 1;
    for (int round = 0; going && round < CALIBRATION_ROUNDS; round++) {
        going = measure_round(context, stream) || (context->gate && spare_rounds-- > 0);
    }
    calibration_settle(context);
    if (going && context->prepared) {
        sampler_back_off(monotonic_ns() - began); /* a second try is not free */
    }
    return going;
}
