/* How long the calls take that do_bench is timing, for each launch in them. A call is what lies
 * between two flushes. Any thread may use this, and an update that is lost in a race does no harm.
 */
#ifndef TRACK_SHIM_RECORD_SAMPLING_BENCHMARK_CALLS_H
#define TRACK_SHIM_RECORD_SAMPLING_BENCHMARK_CALLS_H

#include "shim/host/compiler.h"

/* The host is about to queue a flush. */
void benchmark_calls_note_flush(uint64_t now);

/* Whether the flushes still go on at their pace. */
bool benchmark_calls_in_loop(uint64_t now);

void benchmark_calls_set_flush_time(float device_ns);

/* Launches that were made lately, each of which takes `device_ns`, or 0 if that is unknown. Returns
 * the time of a call for each of its launches, which errs on the short side. 0 outside do_bench. */
float benchmark_calls_add(float launches, float device_ns, uint64_t now);

#endif
