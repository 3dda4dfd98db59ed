#include "shim/gpu/cuda/gate.h"

#include <sys/mman.h>
#include <unistd.h>

#include "proto/base/system.h"
#include "shim/host/background.h"
#include "shim/host/lock.h"

static gate_t *_Atomic gates;

static bool let_through(gate_t *gate, uint32_t ticket)
{
    uint32_t previous = ticket - 1;
    return atomic_compare_exchange_strong(gate->opened, &previous, ticket);
}

/* It never calls the driver, whose locks may be what the launching thread is stuck on. */
static bool watch_gates(bool awaited)
{
    (void)awaited;
    bool any_closed = false;
    for (gate_t *gate = gates; gate; gate = gate->next) {
        uint32_t ticket = gate->ticket;
        if (ticket == gate->ticket_at_last_look) {
            let_through(gate, ticket);
        }
        gate->ticket_at_last_look = ticket;
        any_closed |= *gate->opened != ticket;
    }
    return any_closed;
}

static background_t watchdog = {.name = "track-watchdog",
                                .period_ns = 2 * NS_PER_MS,
                                .round = watch_gates,
                                .never_allocates = true};

gate_t *gate_new(void)
{
    size_t size = (size_t)getpagesize();
    /* Shared, because after a fork a private page would be copied away from the device. */
    void *page = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (page == MAP_FAILED) {
        return NULL;
    }
    gate_t *gate = calloc(1, sizeof *gate);
    if (!gate || !background_start(&watchdog) ||
        DRIVER(cuMemHostRegister, page, size, CU_MEMHOSTREGISTER_DEVICEMAP) != CUDA_SUCCESS) {
        munmap(page, size);
        free(gate);
        return NULL;
    }
    if (DRIVER(cuMemHostGetDevicePointer, &gate->device_address, page, 0) != CUDA_SUCCESS) {
        free(gate); /* the page stays, since the driver has it */
        return NULL;
    }
    gate->opened = page;
    shim_lock();
    gate->next = gates;
    gates = gate;
    shim_unlock();
    return gate;
}

bool gate_close(gate_t *gate, CUstream stream)
{
    uint32_t ticket = ++gate->ticket;
    background_keep_awake(&watchdog);
    if (DRIVER(cuStreamWaitValue32, stream, gate->device_address, ticket,
               CU_STREAM_WAIT_VALUE_GEQ) != CUDA_SUCCESS) {
        gate_open(gate);
        return false;
    }
    return true;
}

bool gate_open(gate_t *gate)
{
    return let_through(gate, gate->ticket);
}

void gates_reset_in_child(void)
{
    ABANDON(gates);
    gates = NULL;
    background_reset_in_child(&watchdog);
}
