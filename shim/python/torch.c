#include "shim/python/torch.h"

#include <errno.h>

#include "shim/host/loader.h"
#include "shim/host/problems.h"
#include "shim/host/settings.h"
#include "shim/process/lifecycle.h"
#include "shim/python/distributed.h"
#include "shim/python/operators.h"

/* at::RecordFunctionCallback, as it has been since PyTorch 1.12. The flags after its scopes, and
 * the room after those, stay zero. */
typedef struct {
    void *start;
    void (*end)(const void *function, void *context);
    double sampling_probability;
    bool scopes[40];
} callback_t;

enum { SCOPE_FUNCTION = 0, SCOPE_BACKWARD_FUNCTION = 1 };

static const char *(*name_of)(const void *function);

/* In C++ it returns an empty std::unique_ptr, through a hidden pointer. */
__attribute__((used)) void **torch_on_start(void **context, const void *function)
{
    int host_errno = errno;
    operators_enter(function, name_of(function));
    errno = host_errno;
    *context = NULL;
    return context;
}

#if defined(__aarch64__)
/* There that pointer comes in x8. */
void torch_start_entry(void);
__asm__(".pushsection .text\n.globl torch_start_entry\n.hidden torch_start_entry\n"
        "torch_start_entry:\nhint #34\nmov x1, x0\nmov x0, x8\nb torch_on_start\n.popsection");
#else
#define torch_start_entry torch_on_start
#endif

static void on_end(const void *function, void *context)
{
    (void)context;
    operators_leave(function);
}

bool torch_is_in(void *library)
{
    return real_dlsym(library, "_ZN2at14RecordFunction3endEv") != NULL;
}

void torch_attach(void *library)
{
    static _Atomic bool attached;
    lifecycle_start();
    distributed_attach();
    if (!(settings.captures & CAPTURE_CALLSITES) || attached) {
        return;
    }
    attached = true;
    uint64_t (*add)(callback_t) = (uint64_t(*)(callback_t))real_dlsym(
        library, "_ZN2at17addGlobalCallbackENS_22RecordFunctionCallbackE");
    name_of = (__typeof__(name_of))real_dlsym(library, "_ZNK2at14RecordFunction4nameEv");
    if (add && name_of) {
        add((callback_t){(void *)torch_start_entry,
                         on_end,
                         1,
                         {[SCOPE_FUNCTION] = true, [SCOPE_BACKWARD_FUNCTION] = true}});
    } else {
        problem_count(PROBLEM_TRITON_LACKS, 1,
                      "PyTorch's operators: it has no callbacks that are known");
    }
}
