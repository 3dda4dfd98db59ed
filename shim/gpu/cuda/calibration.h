/* A raw time is the true time plus a constant of the device and the method. That lies between the
 * raw time of nothing and that of an empty kernel, so both are measured, and stored raw. */
#ifndef TRACK_SHIM_GPU_CUDA_CALIBRATION_H
#define TRACK_SHIM_GPU_CUDA_CALIBRATION_H

#include "shim/gpu/cuda/contexts.h"

/* Queues the rounds, unless the device has them or they are under way. The caller has claimed the
 * context's pool. False if it stalled, or ran out of events. */
bool calibration_queue(context_t *context, CUstream stream);

void calibration_record(context_t *context, sample_kind_t kind, uint64_t raw_ns);

/* One pending sample is over, recorded or not. The last stores the calibration or, if too few were
 * recorded, lets it begin again. */
void calibration_settle(context_t *context);

#endif
