#include "shim/process/label_api.h"

#include <errno.h>

#include "shim/host/lock.h"
#include "shim/host/problems.h"
#include "shim/process/lifecycle.h"
#include "shim/record/labels.h"
#include "shim/send/sender.h"

void label_api_change(const Track__Label *pushed)
{
    int host_errno = errno;
    lifecycle_start();
    shim_lock();
    const char *fault = pushed ? labels_push_locked(*pushed) : labels_pop_locked();
    shim_unlock();
    if (fault) {
        problem_count(PROBLEM_BAD_LABEL, 1, fault);
    }
    sender_start(); /* its compile workers take its labels, even if it never launches */
    errno = host_errno;
}

void track_shim_label_push_work(const char *name, const char *params, double flops, double bytes,
                                const char *kernels)
{
    Track__Label message = TRACK__LABEL__INIT;
    message.name = (char *)name;
    message.params = (char *)params;
    message.flops = flops;
    message.bytes = bytes;
    message.kernels = (char *)kernels;
    label_api_change(&message);
}

void track_shim_label_push(const char *name)
{
    track_shim_label_push_work(name, NULL, 0, 0, NULL);
}

void track_shim_label_pop(void)
{
    label_api_change(NULL);
}
