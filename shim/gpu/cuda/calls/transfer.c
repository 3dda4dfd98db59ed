#include "shim/gpu/cuda/calls/transfer.h"

#include "shim/gpu/cuda/stream_context.h"
#include "shim/gpu/cuda/timing.h"
#include "shim/host/settings.h"
#include "shim/python/operators.h"
#include "shim/record/sampling/sampler.h"
#include "shim/send/sender.h"

/* Up to the first, CUDA promises that a copy from pageable memory does not wait for its stream.
 * From the second on, a copy takes much longer than the host needs to start it; from the third,
 * longer than the driver needs to stage the first piece of pageable memory. */
enum { INLINE_MAX_SIZE = 64 << 10, LONG_LEAST_SIZE = 1 << 20, LONG_PAGEABLE_LEAST_SIZE = 2 << 20 };

void transfer_identify(transfer_t *transfer, const call_t *call)
{
    transfer->stream = stream_meant(call, transfer->stream);
    CUcontext handle = NULL;
    if (transfer->bytes == 0 || !stream_context(transfer->stream, &handle) || !handle) {
        return;
    }
    transfer->context = contexts_find(handle);
    if (UNLIKELY(!transfer->context)) {
        sender_start();
        transfer->context = contexts_get(handle, transfer->stream);
    }
    if (LIKELY(transfer->context)) {
        transfer->kind.size_class = calls_size_class(transfer->bytes);
        transfer->known =
            calls_find(transfer->kind, handle, transfer->context->device->number,
                       UNLIKELY(settings.captures & CAPTURE_CALLSITES) ? operators_line() : 0);
    }
}

static bool is_on_device(uint8_t memory)
{
    return memory == TRACK__ROW__MEMORY__DEVICE_MEMORY;
}

/* A gate would hold up a call that waits for its stream. */
static bool returns_at_once(const transfer_t *transfer)
{
    uint8_t from = transfer->kind.source;
    uint8_t to = transfer->kind.destination;
    if (is_on_device(to) && (transfer->kind.kind == TRACK__ROW__KIND__FILL || is_on_device(from))) {
        return true;
    }
    bool is_pinned = (from == TRACK__ROW__MEMORY__PINNED && is_on_device(to)) ||
                     (to == TRACK__ROW__MEMORY__PINNED && is_on_device(from));
    bool is_inline = from == TRACK__ROW__MEMORY__PAGEABLE && is_on_device(to) &&
                     transfer->bytes < INLINE_MAX_SIZE;
    return transfer->is_async && (is_pinned || is_inline);
}

RARE static void begin_timing(transfer_t *transfer)
{
    tally_t *tally = transfer->known.tally;
    /* The first of a kind may have the driver load a kernel of its own, which waits too. */
    uint64_t kind = UINT64_C(1) << (8 * transfer->kind.source + transfer->kind.destination);
    bool is_first = !(atomic_fetch_or(&transfer->context->transfers_seen, kind) & kind);
    bool may_gate = returns_at_once(transfer) && !is_first;
    bool is_pageable = transfer->kind.source == TRACK__ROW__MEMORY__PAGEABLE ||
                       transfer->kind.destination == TRACK__ROW__MEMORY__PAGEABLE;
    bool is_long =
        transfer->bytes >= (is_pageable ? LONG_PAGEABLE_LEAST_SIZE : LONG_LEAST_SIZE) &&
        transfer->kind.kind == TRACK__ROW__KIND__COPY &&
        !(is_on_device(transfer->kind.source) && is_on_device(transfer->kind.destination));
    timing_prepare(transfer->context, transfer->stream);
    if (may_gate) {
        transfer->sample = timing_begin(transfer->context, transfer->stream, tally, WORK_OTHER);
    } else if (is_long) {
        transfer->sample = timing_begin(transfer->context, transfer->stream, tally, WORK_MAY_BLOCK);
    } else {
        sampler_put_off(tally, returns_at_once(transfer) ? 1 : UINT16_MAX);
    }
}

void transfer_begin(transfer_t *transfer, const call_t *call)
{
    transfer_identify(transfer, call);
    if (LIKELY(transfer->known.tally)) {
        if (UNLIKELY(sampler_is_due(transfer->known.tally))) {
            begin_timing(transfer);
        }
        transfer->phase = transfer->context->pool.phase;
        transfer->entered = calls_enter(transfer->known);
    }
}

CUresult transfer_end(transfer_t *transfer, CUresult result)
{
    if (UNLIKELY(!transfer->known.tally)) {
        return result;
    }
    uint64_t ticks = calls_leave(transfer->entered);
    if (UNLIKELY(transfer->sample)) {
        timing_end(transfer->sample, result == CUDA_SUCCESS);
    } else {
        samples_check_overlap(&transfer->context->pool, transfer->stream, transfer->phase);
    }
    if (LIKELY(result == CUDA_SUCCESS)) {
        calls_count(transfer->known, transfer->bytes, ticks);
    }
    return result;
}
