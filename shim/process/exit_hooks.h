/* Hooks on the ways out of a process image that run no exit handlers: _exit and the exec family. */
#ifndef TRACK_SHIM_PROCESS_EXIT_HOOKS_H
#define TRACK_SHIM_PROCESS_EXIT_HOOKS_H

/* Finds libc's own functions ahead of time: the loader cannot be asked after vfork, or in a signal
 * handler. */
void exit_hooks_resolve(void);

#endif
