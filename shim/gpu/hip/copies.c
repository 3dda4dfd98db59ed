/* Copies and fills: what each moves, between which kinds of memory, and how long the host waited.
 */
#include "shim/gpu/hip/entry_points.h"
#include "shim/gpu/hip/streams.h"
#include "shim/gpu/hip/timing.h"
#include "shim/gpu/hip/waits.h"
#include "shim/host/settings.h"
#include "shim/python/operators.h"
#include "shim/record/calls.h"
#include "shim/record/sampling/sampler.h"

/* Events around a smaller one would mostly time the host. */
enum { TIMED_LEAST_SIZE = 256 << 10 };
enum { ON_DEVICE = TRACK__ROW__MEMORY__DEVICE_MEMORY };

typedef struct {
    const void *from; /* an address that is NULL stands for a device's memory */
    const void *to;
    uint64_t bytes; /* 0 for a call that is not counted */
    bool is_fill;
    bool is_peer;
    bool waits; /* its stream has finished when it returns, if it writes to the host */
    int direction;
    void *stream;

    hip_device_t *device;
    call_kind_t kind;
    known_call_t known;
    sample_t *sample;
    uint32_t phase;
    uint64_t entered;
} transfer_t;

typedef struct {
    uint8_t memory;
    int ordinal; /* of a device's memory, or -1 */
} side_t;

static side_t side_of(const void *address, bool is_said_on_device)
{
    if (!address || runtime_keeps_error() || !runtime.hipPointerGetAttributes) {
        return (side_t){
            !address || is_said_on_device ? ON_DEVICE : TRACK__ROW__MEMORY__UNKNOWN_MEMORY, -1};
    }
    /* Before HIP 6, the call fails for pageable memory, and the types are one lower. */
    bool is_old = runtime_version() < HIP_6;
    hipPointerAttribute_t facts = {0};
    if (!ASK(hipPointerGetAttributes, &facts, address)) {
        return (side_t){is_old ? TRACK__ROW__MEMORY__PAGEABLE : TRACK__ROW__MEMORY__UNKNOWN_MEMORY,
                        -1};
    }
    if (facts.isManaged) {
        return (side_t){TRACK__ROW__MEMORY__MANAGED, -1};
    }
    switch (facts.type + is_old) {
    case hipMemoryTypeUnregistered:
        return (side_t){TRACK__ROW__MEMORY__PAGEABLE, -1};
    case hipMemoryTypeHost:
        return (side_t){TRACK__ROW__MEMORY__PINNED, -1};
    case hipMemoryTypeDevice:
        return (side_t){ON_DEVICE, facts.device};
    default:
        return (side_t){TRACK__ROW__MEMORY__UNKNOWN_MEMORY, -1};
    }
}

static call_kind_t kind_of(const transfer_t *transfer)
{
    uint8_t size_class = calls_size_class(transfer->bytes);
    if (transfer->is_fill) {
        return (call_kind_t){{TRACK__ROW__KIND__FILL, 0, ON_DEVICE, size_class}};
    }
    bool within = transfer->direction == hipMemcpyDeviceToDevice;
    side_t from = side_of(transfer->from, within || transfer->direction == hipMemcpyDeviceToHost);
    side_t to = side_of(transfer->to, within || transfer->direction == hipMemcpyHostToDevice);
    bool is_peer =
        transfer->is_peer || (from.ordinal >= 0 && to.ordinal >= 0 && from.ordinal != to.ordinal);
    return (call_kind_t){{TRACK__ROW__KIND__COPY, from.memory,
                          is_peer ? TRACK__ROW__MEMORY__PEER : to.memory, size_class}};
}

static void identify(transfer_t *transfer)
{
    if (transfer->device) {
        transfer->kind = kind_of(transfer);
        transfer->known =
            calls_find(transfer->kind, transfer->device->pool.context, transfer->device->number,
                       settings.captures & CAPTURE_CALLSITES ? operators_line() : 0);
    }
}

/* For a call that could not be looked at beforehand, and has succeeded. */
static void count_afterwards(transfer_t *transfer, uint64_t ticks)
{
    if (transfer->bytes > 0 && !hip_was_captured(transfer->stream)) {
        transfer->device = hip_devices_get(hip_ordinal_of(transfer->stream));
        identify(transfer);
    }
    if (transfer->known.tally) {
        calls_count(transfer->known, transfer->bytes, ticks);
    }
}

static void begin(transfer_t *transfer, const call_t *call)
{
    transfer->stream = hip_stream_meant(call, transfer->stream);
    if (transfer->bytes > 0 && hip_will_run(transfer->stream)) {
        transfer->device = hip_devices_find(hip_ordinal_of(transfer->stream));
        identify(transfer);
    }
    tally_t *tally = transfer->known.tally;
    if (!tally) {
        transfer->entered = timeline_ticks();
        return;
    }
    if (settings.timing_was_asked_for && transfer->bytes >= TIMED_LEAST_SIZE &&
        sampler_is_due(tally) &&
        (transfer->sample = hip_timing_begin(transfer->device, transfer->stream, tally))) {
        hip_timing_surround(transfer->sample);
    }
    transfer->phase = transfer->device->pool.phase;
    transfer->entered = calls_enter(transfer->known);
}

static int end(transfer_t *transfer, int result)
{
    if (!transfer->known.tally) {
        if (result == hipSuccess && !transfer->device) {
            count_afterwards(transfer, timeline_ticks() - transfer->entered);
        }
        return result;
    }
    uint64_t ticks = calls_leave(transfer->entered);
    if (transfer->sample) {
        hip_timing_end(transfer->sample, false, result == hipSuccess);
    } else {
        samples_check_overlap(&transfer->device->pool, transfer->stream, transfer->phase);
    }
    if (result == hipSuccess) {
        calls_count(transfer->known, transfer->bytes, ticks);
    }
    uint8_t to = transfer->kind.destination;
    if (result == hipSuccess && transfer->waits && transfer->kind.source == ON_DEVICE &&
        (to == TRACK__ROW__MEMORY__PAGEABLE || to == TRACK__ROW__MEMORY__PINNED)) {
        hip_note_finished(transfer->stream, transfer->entered);
    }
    return result;
}

#define ONE_FORM(handler, ...)                                                                     \
    HANDLER(handler)                                                                               \
    {                                                                                              \
        transfer_t transfer = {__VA_ARGS__};                                                       \
        begin(&transfer, call);                                                                    \
        return end(&transfer, FORWARD(handler));                                                   \
    }
#define BOTH_FORMS(handler, ...)                                                                   \
    ONE_FORM(handler, __VA_ARGS__, .waits = true)                                                  \
    ONE_FORM(handler##_async, __VA_ARGS__, .stream = stream)

BOTH_FORMS(copy, .from = from, .to = to, .bytes = bytes, .direction = direction)
ONE_FORM(copy_with_stream, .from = from, .to = to, .bytes = bytes, .direction = direction,
         .waits = true, .stream = stream)
BOTH_FORMS(copy_in, .from = from, .bytes = bytes)
BOTH_FORMS(copy_out, .to = to, .bytes = bytes)
BOTH_FORMS(copy_within, .from = from, .to = to, .bytes = bytes,
           .direction = hipMemcpyDeviceToDevice)
BOTH_FORMS(copy_peer, .bytes = bytes, .is_peer = from_device != to_device)
BOTH_FORMS(copy_to_symbol, .from = from, .bytes = bytes)
BOTH_FORMS(copy_from_symbol, .to = to, .bytes = bytes)
BOTH_FORMS(copy_2d, .from = from, .to = to, .bytes = width * height, .direction = direction)

static uint64_t volume_of(hipExtent extent)
{
    return extent.width * extent.height * extent.depth;
}

/* With an array, the extent is in elements of a size that is not given. */
BOTH_FORMS(copy_3d, .from = box ? box->srcPtr.ptr : NULL, .to = box ? box->dstPtr.ptr : NULL,
           .bytes = box && !box->srcArray && !box->dstArray ? volume_of(box->extent) : 0,
           .direction = box ? box->kind : hipMemcpyDefault)

BOTH_FORMS(fill_8, .is_fill = true, .bytes = count)
BOTH_FORMS(fill_16, .is_fill = true, .bytes = 2 * count)
BOTH_FORMS(fill_32, .is_fill = true, .bytes = 4 * count)
BOTH_FORMS(fill_2d, .is_fill = true, .bytes = width * height)
BOTH_FORMS(fill_3d, .is_fill = true, .bytes = volume_of(extent))

/* They share the call's time, and are not timed themselves. */
HANDLER(copy_batch)
{
    uint64_t entered = timeline_ticks();
    int result = FORWARD(copy_batch);
    uint64_t ticks = timeline_ticks() - entered;
    for (size_t i = 0; result == hipSuccess && i < count; i++) {
        count_afterwards(&(transfer_t){from[i], to[i], sizes[i], .direction = hipMemcpyDefault,
                                       .stream = hip_stream_meant(call, stream)},
                         ticks / count);
    }
    return result;
}
