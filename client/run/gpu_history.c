#include "client/run/gpu_history.h"

#include <string.h>

/* Power, a hardware slowdown, sync boost and heat; not idleness, nor clocks that someone set. */
enum { THROTTLING = 0xfc };

/* The power cap trims the clock of any busy GPU a little. */
static const double THROTTLED_BELOW = 0.95;

/* The lower of two clocks, or the higher of two powers. */
static uint32_t worse(size_t series, uint32_t a, uint32_t b)
{
    return a == 0 || (b != 0 && (series == 2 ? b > a : b < a)) ? b : a;
}

static void add_to_windows(gpu_history_t *history, uint64_t second, const gpu_reading_t *reading)
{
    Track__GpuHistory *message = &history->message;
    for (; second / message->window_seconds >= WINDOWS_MAX; message->window_seconds *= 2) {
        for (size_t series = 0; series < 3; series++) {
            uint32_t *windows = history->windows[series];
            for (size_t i = 0; i < WINDOWS_MAX; i++) {
                windows[i] =
                    2 * i < WINDOWS_MAX ? worse(series, windows[2 * i], windows[2 * i + 1]) : 0;
            }
        }
    }
    size_t window = second / message->window_seconds;
    uint32_t values[] = {reading->sm_mhz, reading->memory_mhz, reading->milliwatts / 1000};
    for (size_t series = 0; series < 3; series++) {
        history->windows[series][window] =
            worse(series, history->windows[series][window], values[series]);
    }
    message->n_sm_mhz = message->n_memory_mhz = message->n_watts = window + 1;
}

static void begin_history(gpu_history_t *history, unsigned index, const gpu_reading_t *reading)
{
    Track__GpuHistory *message = &history->message;
    track__gpu_history__init(message);
    message->number = index + 1;
    message->uuid = memcpy(history->uuid, reading->uuid, sizeof history->uuid);
    message->seconds_by_unidentified = history->seconds_by_unidentified;
    message->sm_mhz = history->windows[0];
    message->memory_mhz = history->windows[1];
    message->watts = history->windows[2];
    SET_FIELD(message, window_seconds, 1);
    SET_FIELD(message, max_sm_mhz, reading->max_sm_mhz);
}

static void add_reading(gpu_history_t *history, const gpu_reading_t *reading,
                        const unsigned counts[OWNERS])
{
    Track__GpuHistory *message = &history->message;
    SET_FIELD(message, seconds, message->seconds + 1);
    SET_FIELD(message, shared_seconds, message->shared_seconds + (counts[FOREIGN] > 0));
    size_t unidentified = counts[UNIDENTIFIED];
    history->seconds_by_unidentified[unidentified] += counts[FOREIGN] == 0;
    message->n_seconds_by_unidentified = unidentified >= message->n_seconds_by_unidentified
                                             ? unidentified + 1
                                             : message->n_seconds_by_unidentified;
    if (reading->throttle_reasons & THROTTLING &&
        reading->sm_mhz < THROTTLED_BELOW * reading->max_sm_mhz) {
        SET_FIELD(message, throttled_seconds, message->throttled_seconds + 1);
        SET_FIELD(message, throttle_reasons, message->throttle_reasons | reading->throttle_reasons);
        SET_FIELD(message, lowest_throttled_mhz,
                  worse(0, message->lowest_throttled_mhz, reading->sm_mhz));
    }
}

void gpu_history_add(gpu_history_t *history, unsigned index, uint64_t second,
                     const gpu_reading_t *reading, const unsigned counts[OWNERS])
{
    if (history->message.number == 0) {
        begin_history(history, index, reading);
    }
    add_reading(history, reading, counts);
    add_to_windows(history, second, reading);
}
