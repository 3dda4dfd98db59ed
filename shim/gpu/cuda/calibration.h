/* Gated times are the true time plus a constant of the device. It lies between the gated time of
 * nothing and that of an empty kernel, so both are measured, and stored raw. */
#ifndef TRACK_SHIM_GPU_CUDA_CALIBRATION_H
#define TRACK_SHIM_GPU_CUDA_CALIBRATION_H

#include "shim/gpu/cuda/contexts.h"

/* Whether the caller should queue a calibration now. If so it calls calibration_add_pending for
 * each sample, and calibration_settle once more when it has queued them all. */
bool calibration_begin(context_t *context);
void calibration_add_pending(context_t *context);

void calibration_record(context_t *context, sample_kind_t kind, uint64_t raw_ns);

/* One pending sample is over, recorded or not. The last stores the calibration or, if too few were
 * recorded, lets it begin again. */
void calibration_settle(context_t *context);

#endif
