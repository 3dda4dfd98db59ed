#include <stdio.h>

#include "proto/base/system.h"
#include "shim/gpu/level_zero/entry_points.h"
#include "shim/gpu/level_zero/handles.h"
#include "shim/gpu/level_zero/loader.h"
#include "shim/host/lock.h"
#include "shim/host/settings.h"
#include "shim/record/definitions.h"
#include "shim/record/pending.h"

/* No timer ticks so few times a second: such a driver has answered in nanoseconds per tick. */
enum { LEAST_TICKS_PER_S = 10000 };

/* A device cannot be asked for its driver or its ordinal. A part of one has those of the whole. */
HANDLER(get_devices)
{
    int result = FORWARD(get_devices);
    const device_t *whole = handles_look_up(parent, DEVICE);
    for (uint32_t i = 0; result == ZE_SUCCESS && count && devices && i < *count; i++) {
        device_t *device = handles_look_up(devices[i], DEVICE) ? NULL : calloc(1, sizeof *device);
        if (device) {
            device->driver = whole ? whole->driver : parent;
            device->ordinal = whole ? whole->ordinal : i;
            handles_add(&device->object, devices[i], DEVICE);
        }
    }
    return result;
}

static void describe(device_t *device)
{
    Track__Device message = TRACK__DEVICE__INIT;
    message.backend = "level_zero";
    message.has_ordinal = device->driver != NULL;
    message.ordinal = device->ordinal;
    SET_FIELD(&message, timed_on_request, !settings.timing_was_asked_for);
    ze_device_properties_t facts = {.link.type = ZE_DEVICE_PROPERTIES_1_2};
    char uuid[2 * ZE_UUID_SIZE + 1];
    if (LOADER(zeDeviceGetProperties, device->object.handle, &facts) == ZE_SUCCESS) {
        facts.name[ZE_NAME_SIZE - 1] = 0;
        hex_encode(uuid, facts.uuid, ZE_UUID_SIZE);
        message.name = facts.name;
        message.uuid = uuid;
    }
    ze_driver_properties_t driver = {.link.type = ZE_DRIVER_PROPERTIES};
    char version[sizeof "255.255.65535"];
    if (device->driver && LOADER(zeDriverGetProperties, device->driver, &driver) == ZE_SUCCESS) {
        snprintf(version, sizeof version, "%u.%u.%u", driver.version >> 24,
                 driver.version >> 16 & 0xff, driver.version & 0xffff);
        message.driver_version = version;
    }
    uint32_t bits = facts.timer_resolution ? facts.kernel_timestamp_bits : 0;
    double resolution = (double)facts.timer_resolution;
    shim_lock();
    if (!device->number) {
        device->timestamp_mask = bits < 64 ? (UINT64_C(1) << bits) - 1 : UINT64_MAX;
        device->ns_per_tick = resolution < LEAST_TICKS_PER_S ? resolution : 1e9 / resolution;
        device->number = definitions_add_device(&message);
    }
    shim_unlock();
}

device_t *device_described(ze_handle_t handle)
{
    static device_t unknown;
    device_t *device = handles_look_up(handle, DEVICE);
    if (!device && handle && (device = calloc(1, sizeof *device)) &&
        !handles_add(&device->object, handle, DEVICE)) {
        device = NULL;
    }
    if (device && !device->number) {
        describe(device);
    }
    return device ? device : &unknown;
}
