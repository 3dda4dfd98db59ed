#include "shim/gpu/cuda/calls/addresses.h"

#include "proto/base/buffer.h"
#include "record.pb-c.h"
#include "shim/gpu/cuda/driver.h"
#include "shim/gpu/cuda/entry_points.h"

enum { SLOT_BITS = 7, ADDRESS_BITS = 61, ORDINALS = 1 << (64 - ADDRESS_BITS) };

/* Each is 0, or an address with its device's ordinal above it. The host's memory is never here,
 * since it can be unmapped without the driver. */
HOT_DATA static _Atomic uint64_t on_devices[1 << SLOT_BITS];

/* The driver gives zeros for an address that it does not know. */
static residence_t ask_driver(CUdeviceptr address)
{
    int asked[] = {CU_POINTER_ATTRIBUTE_MEMORY_TYPE, CU_POINTER_ATTRIBUTE_IS_MANAGED,
                   CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL};
    unsigned type = 0;
    unsigned is_managed = 0;
    int ordinal = -1;
    if (DRIVER(cuPointerGetAttributes, COUNT_OF(asked), asked,
               (void *[]){&type, &is_managed, &ordinal}, address) != CUDA_SUCCESS) {
        return (residence_t){TRACK__ROW__MEMORY__UNKNOWN_MEMORY, -1};
    }
    if (type == CU_MEMORYTYPE_DEVICE && !is_managed) {
        return (residence_t){TRACK__ROW__MEMORY__DEVICE_MEMORY, ordinal};
    }
    return (residence_t){is_managed ? TRACK__ROW__MEMORY__MANAGED
                         : type     ? TRACK__ROW__MEMORY__PINNED
                                    : TRACK__ROW__MEMORY__PAGEABLE,
                         -1};
}

residence_t residence_of(CUdeviceptr address)
{
    _Atomic uint64_t *slot =
        &on_devices[address * UINT64_C(0x9e3779b97f4a7c15) >> (64 - SLOT_BITS)];
    uint64_t known = LOAD_RELAXED(slot);
    if (known && (known & ((UINT64_C(1) << ADDRESS_BITS) - 1)) == address) {
        return (residence_t){TRACK__ROW__MEMORY__DEVICE_MEMORY, (int)(known >> ADDRESS_BITS)};
    }
    residence_t found = ask_driver(address);
    if (found.ordinal >= 0 && found.ordinal < ORDINALS && address >> ADDRESS_BITS == 0) {
        STORE_RELAXED(slot, address | (uint64_t)found.ordinal << ADDRESS_BITS);
    }
    return found;
}

void addresses_forget(void)
{
    for (size_t i = 0; i < COUNT_OF(on_devices); i++) {
        STORE_RELAXED(&on_devices[i], 0);
    }
}

#define FREE_HANDLER(handler)                                                                      \
    HANDLER(handler)                                                                               \
    {                                                                                              \
        addresses_forget();                                                                        \
        return FORWARD(handler);                                                                   \
    }

FREE_HANDLER(free_memory)
FREE_HANDLER(free_memory_async)
FREE_HANDLER(unmap_memory)
