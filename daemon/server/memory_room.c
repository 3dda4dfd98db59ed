#include "daemon/server/memory_room.h"

#include <malloc.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#include "proto/base/buffer.h"

enum { FILE_MAX_SIZE = 16 << 10, KEPT_FREE_SIZE = 4 << 20 };

static void tighten(memory_room_t *room, uint64_t limit, uint64_t used, const char *name)
{
    uint64_t left = limit > used ? limit - used : 0;
    if (left < room->bytes) {
        *room = (memory_room_t){left, name};
    }
}

static void apply_ulimit(memory_room_t *room, int resource, const char *usage_key, uint64_t stacks,
                         const char *name)
{
    struct rlimit limit;
    if (getrlimit(resource, &limit) != 0 || limit.rlim_cur == RLIM_INFINITY) {
        return;
    }
    buffer_t status = {0};
    buffer_read_file(&status, "/proc/self/status", FILE_MAX_SIZE);
    const char *line = strstr(buffer_text(&status), usage_key);
    uint64_t used = line ? strtoull(line + strlen(usage_key), NULL, 10) << 10 : 0;
    buffer_free(&status);
    /* A stack that finds no room only delays a request, so those may claim no more than half. */
    uint64_t half = limit.rlim_cur > used ? (limit.rlim_cur - used) / 2 : 0;
    tighten(room, limit.rlim_cur, used + (stacks < half ? stacks : half), name);
}

/* Past that limit no allocation fails: the kernel kills the daemon. */
static void apply_cgroup(memory_room_t *room)
{
    buffer_t groups = {0};
    buffer_read_file(&groups, "/proc/self/cgroup", FILE_MAX_SIZE);
    const char *group = strstr(buffer_text(&groups), "0::/");
    group = group ? group + strlen("0::") : "";
    for (size_t length = strcspn(group, "\n"), end = 0; length > 0 && end <= length; end++) {
        if (end == length || group[end] == '/') {
            buffer_t path = {0};
            buffer_t limit = {0};
            buffer_printf(&path, "/sys/fs/cgroup%.*s/memory.max", (int)end, group);
            buffer_read_file(&limit, buffer_text(&path), FILE_MAX_SIZE);
            uint64_t bytes = strtoull(buffer_text(&limit), NULL, 10); /* 0 for "max" */
            tighten(room, bytes ? bytes : UINT64_MAX, 0, "memory limit (MemoryMax)");
            buffer_free(&path);
            buffer_free(&limit);
        }
    }
    buffer_free(&groups);
}

memory_room_t memory_room(uint64_t stacks)
{
    memory_room_t room = {(uint64_t)sysconf(_SC_PHYS_PAGES) * (uint64_t)sysconf(_SC_PAGESIZE),
                          "machine"};
    apply_ulimit(&room, RLIMIT_AS, "VmSize:", stacks, "ulimit -v");
    apply_ulimit(&room, RLIMIT_DATA, "VmData:", stacks, "ulimit -d");
    apply_cgroup(&room);
    return room;
}

uint64_t memory_ulimits(void)
{
    struct rlimit space = {0};
    struct rlimit data = {0};
    getrlimit(RLIMIT_AS, &space);
    getrlimit(RLIMIT_DATA, &data);
    return 3 * space.rlim_cur + data.rlim_cur;
}

void memory_prepare_for_threads(void)
{
    /* Left to itself, malloc comes to keep up to 64 MiB that is free for each thread. */
    mallopt(M_TRIM_THRESHOLD, KEPT_FREE_SIZE);
    mallopt(M_MMAP_THRESHOLD, KEPT_FREE_SIZE);
    /* Otherwise malloc reserves 64 MiB of address space for each thread. */
    struct rlimit limit;
    if (getrlimit(RLIMIT_AS, &limit) == 0 && limit.rlim_cur != RLIM_INFINITY) {
        mallopt(M_ARENA_MAX, 1);
    }
}
