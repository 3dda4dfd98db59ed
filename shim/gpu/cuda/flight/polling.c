#include "shim/gpu/cuda/flight/polling.h"

#include <pthread.h>

#include "shim/gpu/cuda/entry_points.h"
#include "shim/gpu/cuda/flight/errors.h"
#include "shim/gpu/cuda/flight/progress.h"
#include "shim/gpu/cuda/graphs/twins.h"
#include "shim/gpu/cuda/stream_context.h"
#include "shim/host/lock.h"

typedef struct {
    CUstream origin;
    CUcontext context;
} capture_t;

/* A question would break a capture, which any stream may join, or use a handle that is gone. So
 * the host's calls that begin either wait for a question that is under way. */
static pthread_mutex_t asking = PTHREAD_MUTEX_INITIALIZER;
static buffer_t captures; /* capture_t: those that are under way */

static void ask_about(stream_t *stream, const context_t *context)
{
    pthread_mutex_lock(&asking);
    CUstream handle = (CUstream)streams_key(stream)->handle;
    if (captures.length == 0 && !captures.failed && !some_call_is_unhooked &&
        !stream->is_destroyed && stream->ask && streams_key(stream)->context == context->handle) {
        driver_visit_t visit = driver_visit(context->handle);
        uint64_t now = timeline_ticks();
        int status = CU_STREAM_CAPTURE_STATUS_NONE;
        CUresult result = DRIVER(cuStreamIsCapturing, handle, &status);
        if (result == CUDA_SUCCESS) {
            result = status == CU_STREAM_CAPTURE_STATUS_NONE ? DRIVER(cuStreamQuery, handle)
                                                             : CUDA_ERROR_INVALID_VALUE;
        }
        if (result == CUDA_SUCCESS) {
            streams_note_finished(stream, now);
        } else if (result == CUDA_ERROR_NOT_READY) {
            stream->busy_ticks = now;
            twins_note_open_nodes(false);
        } else {
            errors_note(result, NULL);
        }
        driver_leave(visit);
    }
    pthread_mutex_unlock(&asking);
}

void polling_ask_about(const context_t *context, bool all)
{
    for (uint32_t number = 1, last = streams_count(); number <= last; number++) {
        stream_t *stream = streams_at(number);
        if (streams_key(stream)->context == context->handle &&
            (atomic_exchange(&stream->is_doubted, false) || all)) {
            ask_about(stream, context);
        }
    }
}

static void before_capture(CUstream stream)
{
    capture_t capture = {.origin = stream};
    stream_context(stream, &capture.context);
    pthread_mutex_lock(&asking);
    BUFFER_PUSH(&captures, capture_t, capture);
    pthread_mutex_unlock(&asking);
}

/* The caller holds `asking`. Those behind it move up by one place. */
static void drop_capture(capture_t *capture)
{
    *capture = *BUFFER_ITEMS(&captures, capture_t);
    buffer_drop_front(&captures, sizeof *capture);
}

/* It may have only joined a capture, or have begun one out of the shim's sight. */
static void forget_capture(CUstream stream)
{
    pthread_mutex_lock(&asking);
    FOR_EACH(capture_t, capture, &captures) {
        if (capture->origin == stream) {
            drop_capture(capture);
            break;
        }
    }
    pthread_mutex_unlock(&asking);
}

void polling_forget_captures_in(CUcontext context)
{
    pthread_mutex_lock(&asking);
    for (size_t i = 0; i < BUFFER_COUNT(&captures, capture_t);) {
        capture_t *capture = BUFFER_ITEMS(&captures, capture_t) + i;
        if (capture->context == context) {
            drop_capture(capture);
        } else {
            i++;
        }
    }
    pthread_mutex_unlock(&asking);
}

#define BEGIN_CAPTURE_HANDLER(handler)                                                             \
    HANDLER(handler)                                                                               \
    {                                                                                              \
        before_capture(stream_meant(call, stream));                                                \
        CUresult result = FORWARD(handler);                                                        \
        if (result != CUDA_SUCCESS) {                                                              \
            forget_capture(stream_meant(call, stream));                                            \
        }                                                                                          \
        return result;                                                                             \
    }

BEGIN_CAPTURE_HANDLER(begin_capture)
BEGIN_CAPTURE_HANDLER(begin_capture_v2)
BEGIN_CAPTURE_HANDLER(begin_capture_to_graph)

/* A call that fails may or may not have ended the capture. */
HANDLER(end_capture)
{
    CUcontext unused;
    bool was_capturing = !stream_context(stream_meant(call, stream), &unused);
    CUresult result = FORWARD(end_capture);
    if (was_capturing && stream_context(stream_meant(call, stream), &unused)) {
        forget_capture(stream_meant(call, stream));
    }
    return result;
}

HANDLER(stream_destroy)
{
    pthread_mutex_lock(&asking);
    if (stream != CU_STREAM_LEGACY) {
        streams_note_destroyed(stream);
    }
    pthread_mutex_unlock(&asking);
    forget_capture(stream); /* afterwards, the handle may be another stream's */
    return FORWARD(stream_destroy);
}

/* These two are hooked because a thread that polls is often the first to be given an error. */
HANDLER(event_query)
{
    return FORWARD(event_query);
}

HANDLER(stream_query)
{
    uint64_t now = timeline_ticks();
    CUresult result = FORWARD(stream_query);
    CUcontext context = NULL;
    if (result == CUDA_SUCCESS && stream_context(stream_meant(call, stream), &context)) {
        progress_note_finished(stream_meant(call, stream), context, now);
    }
    return result;
}

void polling_reset_in_child(void)
{
    pthread_mutex_init(&asking, NULL);
    ABANDON(captures);
    captures = (buffer_t){0};
}
