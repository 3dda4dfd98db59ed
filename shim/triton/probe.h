/* Starts the Python probe. */
#ifndef TRACK_SHIM_TRITON_PROBE_H
#define TRACK_SHIM_TRITON_PROBE_H

/* Python looks this up when it imports Triton's compiler, and holds the GIL then. */
#define TRITON_ENTRY_NAME "PyInit_libtriton"

/* Runs the probe's bootstrap, once. A failure is counted, and leaves no Python error behind. */
void probe_attach(void);

#endif
