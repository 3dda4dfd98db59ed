/* Synchronisations, questions and marks, and the kernels that keep them from coming true. */
#include <unistd.h>

#include "tests/standin/standin.h"

enum { POLL_US = 200, MARKS_MAX = 1024, STAMPS_MAX = 1 << 14 };

/* The newest that has not been written, for each address. */
typedef struct {
    CUstream stream;
    _Atomic uint32_t *address;
    uint32_t value;
} mark_t;

typedef struct {
    CUstream stream;
    _Atomic uint64_t *address;
    uint64_t ns;
} stamp_t;

static pthread_mutex_t marks_lock = PTHREAD_MUTEX_INITIALIZER;
static mark_t marks[MARKS_MAX];
static stamp_t stamps[STAMPS_MAX]; /* those that have not been written, in order */
static size_t stamps_waiting;
static _Atomic unsigned spin_now = 1;
static _Atomic bool is_sparing;
static _Atomic unsigned waits, wait_us, marks_queued, stamps_queued;

unsigned standin_stamps_queued(void)
{
    return stamps_queued;
}

unsigned standin_waits(void)
{
    return waits;
}

unsigned standin_marks_queued(void)
{
    return marks_queued;
}

void standin_set_wait_us(unsigned us)
{
    wait_us = us;
}

void standin_end_spins(void)
{
    spin_now++;
    write_due_marks();
}

void standin_spare_kernels(int on)
{
    is_sparing = on;
}

bool is_spinning(unsigned spin)
{
    return spin == spin_now;
}

bool has_stopped(CUstream stream)
{
    return stream->stuck || is_spinning(stream->spin);
}

void apply_fate(CUstream stream, CUfunction function)
{
    if (is_sparing) {
        return;
    }
    if (function->never_ends || function->faults) {
        stream->stuck = true;
    }
    if (function->faults) {
        stream->context->has_faulted = true;
    }
    if (function->spins) {
        stream->spin = stream->context->spin = spin_now;
    }
}

CUresult learn_of_fault(CUcontext context)
{
    if (!context || !context->has_faulted) {
        return CUDA_SUCCESS;
    }
    context->is_fault_known = true;
    return CUDA_ERROR_ILLEGAL_ADDRESS;
}

static bool is_behind(CUstream stream)
{
    return has_stopped(stream) || stream_is_held(stream);
}

void write_due_marks(void)
{
    pthread_mutex_lock(&marks_lock);
    for (mark_t *mark = marks; mark < marks + MARKS_MAX; mark++) {
        if (mark->stream && !is_behind(mark->stream)) {
            *mark->address = mark->value;
            mark->stream = NULL;
        }
    }
    size_t kept = 0;
    for (const stamp_t *stamp = stamps; stamp < stamps + stamps_waiting; stamp++) {
        if (is_behind(stamp->stream)) {
            stamps[kept++] = *stamp;
        } else {
            *stamp->address = stamp->ns;
        }
    }
    stamps_waiting = kept;
    pthread_mutex_unlock(&marks_lock);
}

void write_stamp(CUstream stream, _Atomic uint64_t *address)
{
    stamps_queued++;
    pthread_mutex_lock(&marks_lock);
    if (!is_behind(stream)) {
        *address = stream->clock_ns;
    } else if (stamps_waiting < STAMPS_MAX) {
        stamps[stamps_waiting++] = (stamp_t){stream, address, stream->clock_ns};
    }
    pthread_mutex_unlock(&marks_lock);
}

#ifndef STANDIN_WITHOUT_WAITS
CUresult cuStreamWriteValue32(CUstream stream, CUdeviceptr address, cuuint32_t value,
                              unsigned flags)
{
    stream = resolve(stream, false);
    if (flags || stream->capture || waits_for_a_capture(stream)) {
        violation("a mark had flags, or went into a capture");
    }
    marks_queued++;
    mark_t mark = {stream, (_Atomic uint32_t *)address, value}; // NOLINT(performance-no-int-to-ptr)
    if (!is_behind(stream)) {
        *mark.address = value;
        return CUDA_SUCCESS;
    }
    pthread_mutex_lock(&marks_lock);
    marks[address / sizeof value % MARKS_MAX] = mark;
    pthread_mutex_unlock(&marks_lock);
    return CUDA_SUCCESS;
}
#endif

static CUresult wait_in(CUcontext context, const _Atomic unsigned *spin)
{
    waits++;
    if (wait_us) {
        usleep(wait_us);
    }
    while (context && is_spinning(*spin)) {
        usleep(POLL_US);
    }
    return learn_of_fault(context);
}

CUresult cuCtxSynchronize_v2(CUcontext context)
{
    context = context ? context : current_context();
    return wait_in(context, context ? &context->spin : NULL);
}

CUresult cuCtxSynchronize(void)
{
    return cuCtxSynchronize_v2(NULL);
}

CUresult cuStreamSynchronize(CUstream stream)
{
    stream = resolve(stream, false);
    return stream ? wait_in(stream->context, &stream->spin) : CUDA_ERROR_INVALID_CONTEXT;
}

CUresult cuStreamSynchronize_ptsz(CUstream stream)
{
    return cuStreamSynchronize(resolve(stream, true));
}

CUresult cuEventSynchronize(CUevent event)
{
    (void)event;
    static _Atomic unsigned no_spin;
    return wait_in(current_context(), &no_spin);
}

CUresult cuStreamQuery(CUstream stream)
{
    stream = resolve(stream, false);
    if (!stream) {
        return CUDA_ERROR_INVALID_CONTEXT;
    }
    if (stream->capture || waits_for_a_capture(stream)) {
        invalidate_capture();
        return CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED;
    }
    CUresult refusal = unsafe_call();
    refusal = refusal ? refusal : learn_of_fault(stream->context);
    return refusal ? refusal : is_behind(stream) ? CUDA_ERROR_NOT_READY : CUDA_SUCCESS;
}
