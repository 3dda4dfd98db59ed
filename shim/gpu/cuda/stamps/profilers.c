#include "shim/gpu/cuda/stamps/profilers.h"

#include "shim/host/got_patch.h"
#include "shim/host/loader.h"

/* From cupti_activity.h. */
enum { KIND_KERNEL = 3, KIND_CONCURRENT_KERNEL = 10 };

typedef int switch_t(int kind);

static switch_t *_Atomic enable, *_Atomic disable;
static _Atomic unsigned kinds_traced; /* a bit for each */
static _Atomic bool is_unwatched;

bool profilers_is_kernel(int kind)
{
    return kind == KIND_KERNEL || kind == KIND_CONCURRENT_KERNEL;
}

static unsigned bit_of(int kind)
{
    return profilers_is_kernel(kind) ? 1U << kind : 0;
}

static int on_enable(int kind)
{
    kinds_traced |= bit_of(kind);
    return enable(kind);
}

static int on_disable(int kind)
{
    int result = disable(kind);
    if (result == CUPTI_SUCCESS) {
        kinds_traced &= ~bit_of(kind);
    }
    return result;
}

RUNS_EARLY void profilers_note_lookup(void)
{
    is_unwatched = true;
}

static bool intercept(void *library, const char *name, switch_t *_Atomic *target, switch_t *hook)
{
    *target = (switch_t *)library_symbol(library, name);
    return *target && got_patch("libtorch_cpu", name, (void *)hook);
}

void profilers_watch_torch(void *library)
{
    /* Some builds have CUPTI inside them, where its calls cannot be seen. */
    if (!enable && !(intercept(library, CUPTI_ENABLE_NAME, &enable, on_enable) &&
                     intercept(library, "cuptiActivityDisable", &disable, on_disable))) {
        is_unwatched = true;
    }
}

bool profilers_may_be_tracing(void)
{
    return is_unwatched || kinds_traced != 0;
}
