/* Whether a profiler is tracing kernels. It would see the stamps, and some programs fail if their
 * profile has a kernel that they did not launch. CUPTI is watched, and never loaded. */
#ifndef TRACK_SHIM_GPU_CUDA_STAMPS_PROFILERS_H
#define TRACK_SHIM_GPU_CUDA_STAMPS_PROFILERS_H

#include <stdbool.h>

/* Whoever looks up a function with this prefix, Proton aside, is taken to trace from then on. */
#define CUPTI_ENABLE_NAME "cuptiActivityEnable"

enum { CUPTI_SUCCESS = 0 };

void profilers_note_lookup(void);

/* Of a CUpti_ActivityKind. */
bool profilers_is_kernel(int kind);

/* Follows torch.profiler, through PyTorch's own calls of CUPTI. `library` is torch._C, which is
 * being imported. Clears dlerror. */
void profilers_watch_torch(void *library);

bool profilers_may_be_tracing(void);

#endif
