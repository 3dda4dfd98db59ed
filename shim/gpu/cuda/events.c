#include "shim/gpu/cuda/events.h"

#include "shim/gpu/cuda/calibration.h"
#include "shim/gpu/cuda/flight/errors.h"
#include "shim/gpu/cuda/flight/polling.h"
#include "shim/gpu/cuda/graphs/twins.h"
#include "shim/gpu/cuda/stamps/references.h"

static bool create(void **event)
{
    CUevent made = NULL;
    CUresult result = DRIVER(cuEventCreate, &made, 0);
    *event = made;
    return result == CUDA_SUCCESS;
}

static bool record(void *event, void *stream)
{
    return DRIVER(cuEventRecord, event, stream) == CUDA_SUCCESS;
}

static event_state_t query(void *event)
{
    CUresult result = DRIVER(cuEventQuery, event);
    if (result == CUDA_SUCCESS || result == CUDA_ERROR_NOT_READY) {
        return result == CUDA_SUCCESS ? EVENT_REACHED : EVENT_PENDING;
    }
    return errors_note(result, NULL) ? EVENT_FATAL : EVENT_FAILED;
}

static bool elapsed(float *ms, void *start, void *end)
{
    return DRIVER(cuEventElapsedTime, ms, start, end) == CUDA_SUCCESS;
}

static bool is_capturing(void *stream)
{
    int status = CU_STREAM_CAPTURE_STATUS_NONE;
    return DRIVER(cuStreamIsCapturing, stream, &status) != CUDA_SUCCESS ||
           status != CU_STREAM_CAPTURE_STATUS_NONE;
}

static void visit(sample_pool_t *pool, void (*read)(sample_pool_t *pool))
{
    driver_visit_t visit = driver_visit(context_of(pool)->handle);
    read(pool);
    driver_leave(visit);
}

static void calibrated(const sample_t *sample, const uint64_t *raw_ns)
{
    if (sample->kind == SAMPLE_REFERENCE) {
        if (raw_ns) {
            references_record(sample, *raw_ns);
        }
        return;
    }
    if (raw_ns) {
        calibration_record(context_of(sample->pool), sample->kind, *raw_ns);
    }
    calibration_settle(context_of(sample->pool));
}

static void ask_about_streams(sample_pool_t *pool, bool is_last)
{
    polling_ask_about(context_of(pool), is_last);
}

static bool tend_twins(collect_stage_t stage)
{
    return twins_do_round(stage == COLLECT_EXITING     ? TWINS_ABANDON
                          : stage == COLLECT_FINISHING ? TWINS_READ
                                                       : TWINS_READ_AND_BUILD);
}

static void read_twins(sample_pool_t *pool)
{
    twins_read_in(context_of(pool));
}

static bool has_flying_twins(void)
{
    return twins_in_flight > 0;
}

static bool is_building_twin(void)
{
    return twins_building;
}

static const collector_chores_t CHORES = {.after_reading = ask_about_streams,
                                          .round = tend_twins,
                                          .before_destroy = read_twins,
                                          .has_unread = has_flying_twins,
                                          .is_in_long_call = is_building_twin};

const event_driver_t CUDA_EVENTS = {.create = create,
                                    .record = record,
                                    .query = query,
                                    .elapsed = elapsed,
                                    .is_capturing = is_capturing,
                                    .visit = visit,
                                    .calibrated = calibrated,
                                    .drift_ns = references_drift_ns,
                                    .chores = &CHORES};
