#include "shim/gpu/cuda/stamps/proton.h"

#include "proto/base/text.h"
#include "shim/gpu/cuda/stamps/profilers.h"
#include "shim/host/loader.h"

enum { DOMAIN_DRIVER_API = 1 }; /* from cupti_callbacks.h */

/* The start of CUpti_ActivityKernel5, as which Proton reads every kernel's record too. */
typedef struct {
    int kind;
    char between[100];
    const char *name;
} record_t;

typedef void callback_t(void *user, int domain, uint32_t call, const void *data);
typedef int subscribe_t(void *subscriber, callback_t *callback, void *user);
typedef int unsubscribe_t(void *subscriber);
typedef int next_record_t(uint8_t *buffer, size_t size, record_t **record);

THREAD_LOCAL bool launching_own_kernel;

static subscribe_t *_Atomic subscribe;
static unsubscribe_t *_Atomic unsubscribe;
static next_record_t *_Atomic next_record;
static callback_t *_Atomic protons_callback;
static _Atomic uint32_t switches;

/* Proton would wait for the record of a launch that it had been told of. */
static void on_call(void *user, int domain, uint32_t call, const void *data)
{
    if (domain != DOMAIN_DRIVER_API || !launching_own_kernel) {
        protons_callback(user, domain, call, data);
    }
}

static int on_subscribe(void *subscriber, callback_t *callback, void *user)
{
    protons_callback = callback;
    switches++;
    return subscribe(subscriber, on_call, user);
}

static int on_unsubscribe(void *subscriber)
{
    switches++;
    return unsubscribe(subscriber);
}

uint32_t proton_switches(void)
{
    return switches;
}

/* Within a call of the runtime's, a stamp can have the correlation id of the program's launch. */
static int on_next_record(uint8_t *buffer, size_t size, record_t **record)
{
    int result;
    do {
        result = next_record(buffer, size, record);
    } while (result == CUPTI_SUCCESS && profilers_is_kernel((*record)->kind) && (*record)->name &&
             text_starts_with((*record)->name, "trackd_"));
    return result;
}

void *proton_find_filtered(void *handle, const char *name)
{
    bool is_protons = is_in_library_like("libproton.", __builtin_return_address(0));
    void *found = real_dlsym(handle, name);
    if (found && is_protons && strcmp(name, "cuptiSubscribe") == 0) {
        subscribe = (subscribe_t *)found;
        return (void *)on_subscribe;
    }
    if (found && is_protons && strcmp(name, "cuptiUnsubscribe") == 0) {
        unsubscribe = (unsubscribe_t *)found;
        return (void *)on_unsubscribe;
    }
    if (found && is_protons && strcmp(name, "cuptiActivityGetNextRecord") == 0) {
        next_record = (next_record_t *)found;
        return (void *)on_next_record;
    }
    /* Samples of the program counter come by another way, as may a later Proton's records. */
    if (text_starts_with(name, CUPTI_ENABLE_NAME)
            ? !is_protons || !protons_callback
            : is_protons && (text_starts_with(name, "cuptiPCSampling") ||
                             text_starts_with(name, "cuptiActivityGetNextRecord"))) {
        profilers_note_lookup();
    }
    return found;
}
