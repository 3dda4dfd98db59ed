/* What protobuf cannot check. Everything after these trusts what they let through. */
#ifndef TRACK_DAEMON_INGEST_VALIDATE_H
#define TRACK_DAEMON_INGEST_VALIDATE_H

#include "proto/base/failure.h"
#include "proto/frame.h"

bool validate_hello(const Track__Hello *hello, failure_t *failure);
bool validate_batch(const Track__Batch *batch, failure_t *failure);
bool validate_snapshot(const Track__Snapshot *part, failure_t *failure);

#endif
