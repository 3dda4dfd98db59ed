/* The thread that reads timed launches' events once the device has passed them, for every driver
 * that has events. */
#ifndef TRACK_SHIM_GPU_TIMING_COLLECTOR_H
#define TRACK_SHIM_GPU_TIMING_COLLECTOR_H

#include "shim/gpu/timing/samples.h"

/* Call it once the driver is initialised. False if there can be no collector, or the process is
 * exiting. */
bool collector_start(const event_driver_t *driver);

bool collector_has_stopped(void);

/* Call these around a host thread's use of our events. False, with nothing to dismiss, once the
 * process is exiting. The exit waits up to 0.1 s for an admitted thread, and a launch can take
 * longer: after one, ask collector_has_stopped. */
bool collector_admit(void);
void collector_dismiss(void);

/* `pool` is all zeros. The caller holds shim_lock. */
void collector_add_pool_locked(sample_pool_t *pool, const event_driver_t *driver,
                               const void *context);

/* For samples_open. The collector takes the sample back after `queued` is set. */
void collector_expect(sample_t *sample);

/* Call these around a driver call that may destroy the pool's context. */
void collector_pause(sample_pool_t *pool);
void collector_resume(sample_pool_t *pool, bool destroyed);

/* Has the collector run soon, and go on while a driver's chores need it. */
void collector_wake(void);

/* Returns when the collector is not in the middle of a round. */
void collector_wait_for_round(void);

/* Waits up to 0.12 s for timed launches to finish, and gives up on the rest. Safe in a signal
 * handler. */
void collector_finish(void);

/* It forgets every pool. */
void collector_reset_in_child(void);

#endif
