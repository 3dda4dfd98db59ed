/* What stamps add to a time is not the same on every stream, and grows by up to 0.6 us as a process
 * comes to use more of them. So now and then a sample is preceded by a reference: the calibration's
 * empty kernel, timed again on that stream. Its drift is taken off the samples that follow. */
#ifndef TRACK_SHIM_GPU_CUDA_STAMPS_REFERENCES_H
#define TRACK_SHIM_GPU_CUDA_STAMPS_REFERENCES_H

#include "shim/gpu/cuda/contexts.h"

/* As brackets_open by stamps, after any references that are due. NULL too if one is lost. */
sample_t *references_open_sample(context_t *context, CUstream stream, row_t *row,
                                 Track__TimingMethod method);

/* For the collector: a sample of the kind SAMPLE_REFERENCE has been read. */
void references_record(const sample_t *sample, uint64_t raw_ns);

/* For the collector: what to take off a sample's time from stamp to stamp. */
int32_t references_drift_ns(const sample_t *sample);

#endif
