#include "shim/gpu/cuda/gate.h"

#include <unistd.h>

#include "proto/base/system.h"
#include "shim/host/background.h"
#include "shim/host/lock.h"

/* The word of a gate's page to which the device writes the ticket that it has arrived with. */
enum { ARRIVED = 32 };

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

gate_t *gate_new(const setup_t *setup)
{
    gate_t *gate = background_start(&watchdog) ? calloc(1, sizeof *gate) : NULL;
    mapped_t page = gate ? setup_map_memory(setup, (size_t)getpagesize()) : (mapped_t){0};
    if (!page.host) {
        free(gate);
        return NULL;
    }
    gate->opened = page.host;
    gate->device_address = page.device;
    shim_lock();
    gate->next = gates;
    gates = gate;
    shim_unlock();
    return gate;
}

CUresult gate_close(gate_t *gate, CUstream stream)
{
    uint32_t ticket = ++gate->ticket;
    background_keep_awake(&watchdog);
    CUresult result =
        DRIVER(cuStreamWaitValue32, stream, gate->device_address, ticket, CU_STREAM_WAIT_VALUE_GEQ);
    if (result != CUDA_SUCCESS) {
        gate_open(gate);
    }
    return result;
}

void gate_watch_arrival(gate_t *gate, CUstream stream)
{
    uint32_t ticket = gate->ticket + 1;
    CUdeviceptr address = gate->device_address + ARRIVED * sizeof ticket;
    if (DRIVER(cuStreamWriteValue32, stream, address, ticket, 0) == CUDA_SUCCESS) {
        gate->watched_ticket = ticket;
    }
}

bool gate_is_unreached(const gate_t *gate)
{
    return gate->watched_ticket == gate->ticket && gate->opened[ARRIVED] != gate->ticket;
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
