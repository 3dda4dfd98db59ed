/* What unpacking a message would cost, found without unpacking it. */
#ifndef TRACK_PROTO_UNPACKED_SIZE_H
#define TRACK_PROTO_UNPACKED_SIZE_H

#include <protobuf-c/protobuf-c.h>

/* The bytes that protobuf-c would ask for, each block rounded up to 8. SIZE_MAX if the bytes are
 * not protobuf. The type must not contain itself. */
size_t unpacked_size(const ProtobufCMessageDescriptor *type, const uint8_t *bytes, size_t size);

#endif
