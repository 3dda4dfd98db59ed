#include <string.h>

#include "daemon/config/settings.h"
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    buffer_t file = {0};
    buffer_append(&file, bytes, size);
    arena_t arena;
    arena_init(&arena);
    settings_t settings = settings_by_default(true);
    failure_t failure;
    if (settings_parse_file(&settings, "FILE", &file, &arena, &failure)) {
        MUST_HOLD(settings.max_size >= 4 << 20 && settings.socket_mode <= 0777 &&
                  settings.directory[0]);
    } else {
        MUST_HOLD(strncmp(failure.text, "FILE", 4) == 0);
    }
    arena_free(&arena);
    buffer_free(&file);
    return 0;
}
