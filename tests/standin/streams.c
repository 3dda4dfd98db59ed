/* Streams and events: the order of the work, and what holds it up. */
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "tests/standin/standin.h"

enum { POLL_US = 50 };

struct CUevent_st {
    CUcontext context;
    unsigned generation;
    uint64_t at_ns;
    const _Atomic uint32_t *gate;
    uint32_t ticket;
    unsigned hold; /* the hold during which it was recorded, or 0 */
    bool stuck;
    unsigned spin;
};

static _Thread_local struct CUstream_st per_thread_stream;
static _Thread_local CUstreamCaptureMode capture_mode;
static _Atomic unsigned global_captures, blocking_captures, gates_queued;
static _Atomic bool capture_invalidated, launches_block, freeing, host_blocked, torn_down,
    refuses_waits;
static _Atomic unsigned hold, launch_delay;
static _Atomic int launches_until_delay;
static _Atomic(CUstream) last_gated;

static void tear_down(void)
{
    torn_down = true;
    usleep(1000); /* long enough for a thread that still polls to be caught */
}

CUresult cuInit(unsigned flags)
{
    (void)flags;
    static _Atomic bool initialised;
    if (!atomic_exchange(&initialised, true)) {
        atexit(tear_down);
    }
    return CUDA_SUCCESS;
}

void standin_hold_device(int held, unsigned launch_delay_us)
{
    static unsigned holds;
    hold = held ? ++holds : 0;
    launch_delay = launch_delay_us;
    release_held_objects();
    write_due_marks();
}

void standin_delay_one_launch(int nth)
{
    launches_until_delay = nth;
}

bool device_is_held(void)
{
    return hold;
}

bool stream_is_held(CUstream stream)
{
    return hold && stream->busy_in_hold == hold;
}

bool context_is_busy(CUcontext context)
{
    return hold && (context->primary ? context->primary : context)->busy_in_hold == hold;
}

void standin_refuse_waits(void)
{
    refuses_waits = true;
}

void standin_make_launches_block(void)
{
    launches_block = true;
}

int standin_host_is_blocked(void)
{
    return host_blocked;
}

void standin_unblock_host(void)
{
    host_blocked = false;
}

unsigned standin_gates_queued(void)
{
    return gates_queued;
}

CUstream resolve(CUstream stream, bool per_thread)
{
    CUcontext context = current_context();
    if (stream == CU_STREAM_PER_THREAD || (!stream && per_thread)) {
        per_thread_stream.context = context;
        return context ? &per_thread_stream : NULL;
    }
    if (!stream || stream == CU_STREAM_LEGACY) {
        return context ? &context->legacy_stream : NULL;
    }
    if (stream->is_destroyed) {
        violation("a stream was used after it was destroyed");
    }
    return stream;
}

static bool is_shut(const _Atomic uint32_t *gate, uint32_t ticket)
{
    return gate && (int32_t)(*gate - ticket) < 0;
}

void wait_for_gate(CUstream stream)
{
    while (stream && is_shut(stream->gate, stream->ticket)) {
        usleep(POLL_US);
    }
}

/* What a capture in global mode does not survive, unless the calling thread is relaxed. */
CUresult unsafe_call(void)
{
    if (global_captures > 0 && capture_mode != CU_STREAM_CAPTURE_MODE_RELAXED) {
        capture_invalidated = true;
        return CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED;
    }
    return CUDA_SUCCESS;
}

void invalidate_capture(void)
{
    capture_invalidated = true;
}

bool waits_for_a_capture(CUstream stream)
{
    return blocking_captures > 0 && stream == &stream->context->legacy_stream;
}

/* It waits for the device, and holds up every launch meanwhile. */
CUresult cuMemFree(CUdeviceptr pointer)
{
    cuMemUnmap(pointer, 0);
    freeing = true;
    usleep(POLL_US);
    wait_for_gate(last_gated);
    freeing = false;
    return CUDA_SUCCESS;
}

CUresult cuMemHostRegister(void *memory, size_t size, unsigned flags)
{
    (void)memory, (void)size, (void)flags;
    return unsafe_call();
}

CUresult cuMemHostGetDevicePointer(CUdeviceptr *pointer, void *memory, unsigned flags)
{
    (void)flags;
    *pointer = (uintptr_t)memory;
    return CUDA_SUCCESS;
}

CUresult cuStreamCreate(CUstream *stream, unsigned flags)
{
    static struct CUstream_st streams[POOL_SIZE];
    static _Atomic unsigned made;
    *stream = &streams[made++];
    (*stream)->context = current_context();
    (*stream)->non_blocking = flags & CU_STREAM_NON_BLOCKING;
    return CUDA_SUCCESS;
}

CUresult cuStreamDestroy(CUstream stream)
{
    stream->is_destroyed = true;
    return CUDA_SUCCESS;
}

CUresult cuStreamGetCtx(CUstream stream, CUcontext *context)
{
    stream = resolve(stream, false);
    *context = stream ? stream->context : NULL;
    return stream ? CUDA_SUCCESS : CUDA_ERROR_INVALID_CONTEXT;
}

CUresult cuThreadExchangeStreamCaptureMode(CUstreamCaptureMode *mode)
{
    CUstreamCaptureMode previous = capture_mode;
    capture_mode = *mode;
    *mode = previous;
    return CUDA_SUCCESS;
}

CUresult cuStreamBeginCapture(CUstream stream, CUstreamCaptureMode mode)
{
    global_captures += mode == CU_STREAM_CAPTURE_MODE_GLOBAL;
    blocking_captures += !stream->non_blocking;
    stream->last_captured = NULL;
    return cuGraphCreate(&stream->capture, 0);
}

CUresult cuStreamEndCapture(CUstream stream, CUgraph *graph)
{
    global_captures = blocking_captures = 0;
    *graph = stream->capture;
    stream->capture = NULL;
    return atomic_exchange(&capture_invalidated, false) ? CUDA_ERROR_STREAM_CAPTURE_INVALIDATED
                                                        : CUDA_SUCCESS;
}

CUresult cuStreamIsCapturing(CUstream stream, CUstreamCaptureStatus *status)
{
    stream = resolve(stream, false);
    if (!stream) {
        return CUDA_ERROR_INVALID_CONTEXT;
    }
    *status = stream->capture ? CU_STREAM_CAPTURE_STATUS_ACTIVE : CU_STREAM_CAPTURE_STATUS_NONE;
    return waits_for_a_capture(stream) ? CUDA_ERROR_STREAM_CAPTURE_IMPLICIT : CUDA_SUCCESS;
}

CUresult cuStreamGetCaptureInfo_v3(CUstream stream, CUstreamCaptureStatus *status, cuuint64_t *id,
                                   CUgraph *graph, const CUgraphNode **newest,
                                   const CUgraphEdgeData **edges, size_t *count)
{
    (void)id, (void)graph, (void)edges;
    *newest = &resolve(stream, false)->last_captured;
    *count = **newest != NULL;
    return cuStreamIsCapturing(stream, status);
}

CUresult cuStreamGetGreenCtx(CUstream stream, CUgreenCtx *green)
{
    CUcontext context;
    CUresult result = cuStreamGetCtx(stream, &context);
    *green = context && context->primary ? (CUgreenCtx)context : NULL;
    return result;
}

/* Only the shim queues waits and events here, and none of them belongs in a graph. */
static CUstream resolve_for_timing(CUstream stream)
{
    stream = resolve(stream, false);
    if (stream->capture || waits_for_a_capture(stream)) {
        violation("a wait or an event went into a capture");
    }
    return stream;
}

#ifndef STANDIN_WITHOUT_WAITS
CUresult cuStreamWaitValue32(CUstream stream, CUdeviceptr address, cuuint32_t value, unsigned flags)
{
    (void)flags;
    if (refuses_waits) {
        return CUDA_ERROR_NOT_SUPPORTED;
    }
    stream = resolve_for_timing(stream);
    stream->ticket = value;
    stream->gate = (const _Atomic uint32_t *)address; // NOLINT(performance-no-int-to-ptr)
    last_gated = stream == &per_thread_stream ? NULL : stream;
    stream->just_gated = true;
    if (!stream_is_held(stream)) {
        stream->launches_since_work = LATE_LAUNCHES;
    }
    gates_queued++;
    return CUDA_SUCCESS;
}
#endif

void check_event(CUevent event)
{
    if (torn_down || !event->context || !event->context->live ||
        event->generation != event->context->generation) {
        violation("an event was used after its context, or the driver, had gone");
    }
}

CUresult cuEventCreate(CUevent *event, unsigned flags)
{
    static struct CUevent_st events[4 * POOL_SIZE];
    static _Atomic unsigned made;
    (void)flags;
    *event = &events[made++];
    (*event)->context = current_context();
    (*event)->generation = current_context()->generation;
    return CUDA_SUCCESS;
}

CUresult cuEventDestroy(CUevent event)
{
    check_event(event);
    event->context = NULL;
    return CUDA_SUCCESS;
}

CUresult cuStreamWaitEvent(CUstream stream, CUevent event, unsigned flags)
{
    (void)flags;
    check_event(event);
    stream = resolve_for_timing(stream);
    stream->clock_ns = stream->clock_ns > event->at_ns ? stream->clock_ns : event->at_ns;
    return CUDA_SUCCESS;
}

CUresult cuEventRecord(CUevent event, CUstream stream)
{
    check_event(event);
    stream = resolve_for_timing(stream);
    if (stream->context != event->context) {
        violation("an event was recorded in another context");
    }
    stream->just_stamped = false;
    stream->clock_ns += EVENT_NS;
    uint64_t at_ns = stream->clock_ns;
    *event = (struct CUevent_st){event->context, event->generation, at_ns,
                                 stream->gate,   stream->ticket,    hold,
                                 stream->stuck,  stream->spin};
    return CUDA_SUCCESS;
}

CUresult cuEventQuery(CUevent event)
{
    check_event(event);
    CUresult refusal = unsafe_call();
    refusal = refusal || !event->stuck ? refusal : learn_of_fault(event->context);
    bool pending = event->stuck || is_spinning(event->spin) ||
                   (event->hold && event->hold == hold) || is_shut(event->gate, event->ticket);
    return refusal ? refusal : pending ? CUDA_ERROR_NOT_READY : CUDA_SUCCESS;
}

#undef cuEventElapsedTime
CUresult cuEventElapsedTime(float *ms, CUevent start, CUevent end)
{
    *ms = (float)(end->at_ns - start->at_ns) / 1e6F;
    return cuEventQuery(end);
}

static void hold_up_the_host(CUstream stream, CUfunction function)
{
    if (function && function->blocks_host) {
        host_blocked = true;
    }
    while (freeing || (function && function->blocks_host && host_blocked)) {
        usleep(POLL_US);
    }
    if (launches_until_delay > 0 && --launches_until_delay == 0) {
        usleep(50000);
    }
    if (launch_delay) {
        usleep(launch_delay);
    }
    if (launches_block) {
        wait_for_gate(stream);
    }
}

CUresult begin_work(CUstream *given, bool per_thread, CUfunction function)
{
    CUstream stream = *given = resolve(*given, per_thread);
    if (!stream) {
        return CUDA_ERROR_INVALID_CONTEXT;
    }
    if (waits_for_a_capture(stream)) {
        capture_invalidated = true;
        return CUDA_ERROR_STREAM_CAPTURE_IMPLICIT;
    }
    if (stream->context->is_fault_known) {
        return CUDA_ERROR_ILLEGAL_ADDRESS;
    }
    hold_up_the_host(stream, function);
    /* An idle device waits for the host, which is what makes a plain event pair too long. */
    bool was_idle = !hold && !is_shut(stream->gate, stream->ticket);
    stream->clock_ns += LAUNCH_LATENCY_NS + (was_idle ? IDLE_GAP_NS : 0);
    if (!function ||
        (!function->is_transfer && strncmp(function->name, "trackd_", strlen("trackd_")) != 0)) {
        static _Thread_local CUfunction last;
        bool is_behind_work = stream->just_gated ? stream_is_held(stream) : hold;
        stream->clock_ns += function && function != last && !stream->just_stamped
                                ? (is_behind_work ? COLD_BEHIND_WORK_NS : COLD_NS)
                                : 0;
        last = function;
    }
    atomic_store_explicit(&stream->just_gated, false, memory_order_relaxed);
    atomic_store_explicit(&stream->just_stamped, false, memory_order_relaxed);
    if (hold) {
        (stream->context->primary ? stream->context->primary : stream->context)->busy_in_hold =
            hold;
        stream->busy_in_hold = hold;
    }
    if (function) {
        apply_fate(stream, function);
    }
    return CUDA_SUCCESS;
}
