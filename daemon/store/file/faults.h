/* Survives what a damaged file does to those who map it: SIGBUS, where it is cut short or the disk
 * cannot read it, and inside LMDB also SIGSEGV and failed assertions. */
#ifndef TRACK_DAEMON_STORE_FILE_FAULTS_H
#define TRACK_DAEMON_STORE_FILE_FAULTS_H

#include <stdbool.h>
#include <stddef.h>

/* From now on, a part of this map that cannot be read reads as zeros. */
void faults_watch(const void *map, size_t size);
void faults_forget(const void *map);

/* Whether that has happened to the map. */
bool faults_happened(const void *map);

/* For use once a map has been watched. False if `step` crashed or called faults_escape. What it was
 * working on must not be used again.
 */
bool faults_guard(void (*step)(void *argument), void *argument);

/* Leaves the thread's guarded step. Returns only if there is none. */
void faults_escape(void);

#endif
