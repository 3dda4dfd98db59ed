/* A gate holds a stream back until a start event, a launch and an end event are all queued behind
 * it, so that the device never waits for the host between the two events. A closed gate can
 * deadlock with another thread's call, so a watchdog opens any that stays closed for 2 to 4 ms. */
#ifndef TRACK_SHIM_GPU_CUDA_GATE_H
#define TRACK_SHIM_GPU_CUDA_GATE_H

#include "shim/gpu/cuda/setup.h"

/* The longest that a gate holds anyone up, unless the watchdog is kept from running. */
enum { GATE_LONGEST_NS = 4000000 };

/* One thread at a time uses a gate. It is never freed, because the watchdog holds no lock. */
typedef struct gate {
    _Atomic uint32_t *opened; /* the last ticket let through, in memory that the device reads */
    CUdeviceptr device_address;
    _Atomic uint32_t ticket;
    uint32_t ticket_at_last_look;
    uint32_t watched_ticket;
    struct gate *next;
} gate_t;

/* NULL on any failure. */
gate_t *gate_new(const setup_t *setup);

/* On a failure the gate is open. */
CUresult gate_close(gate_t *gate, CUstream stream);

/* Call it just before gate_close, for the second to have an answer. That one is true if the device
 * is known to be still at the work ahead of the gate. */
void gate_watch_arrival(gate_t *gate, CUstream stream);
bool gate_is_unreached(const gate_t *gate);

/* False if the watchdog got there first. */
bool gate_open(gate_t *gate);

void gates_reset_in_child(void);

#endif
