#include "daemon/config/address_space.h"

#include <malloc.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <unistd.h>

enum { MIB = 1 << 20, RESERVED_MIB = 144, LEAST_MAP_MIB = 16 };

/* Retention keeps a store under 70% of its limit, but for one commit. */
enum { EVICTION_PERCENT = 75 };

static failure_t note;

static uint64_t mapped_mib(void)
{
    buffer_t text = {0};
    uint64_t pages = buffer_read_file(&text, "/proc/self/statm", MIB)
                         ? strtoull(buffer_text(&text), NULL, 10)
                         : 0;
    buffer_free(&text);
    return pages * (uint64_t)sysconf(_SC_PAGESIZE) / MIB;
}

/* Threads and queries keep what is reserved and a quarter of the rest, or half of the limit if the
 * store does not need it. */
static uint64_t map_mib(uint64_t limit_mib, uint64_t wanted_mib)
{
    uint64_t taken = mapped_mib() + RESERVED_MIB;
    uint64_t most = limit_mib > taken ? (limit_mib - taken) * 3 / 4 : 0;
    uint64_t half = limit_mib > taken ? (limit_mib - taken) / 2 : 0;
    uint64_t size = wanted_mib > most ? most : wanted_mib > half ? wanted_mib : half;
    return size > LEAST_MAP_MIB ? size : LEAST_MAP_MIB;
}

bool address_space_plan(settings_t *settings, uint64_t used_bytes, size_t *map_size,
                        failure_t *failure)
{
    static const uint64_t AS_GOOD_AS_NONE = UINT64_C(1) << 40;
    struct rlimit limit;
    *map_size = 0;
    if (getrlimit(RLIMIT_AS, &limit) != 0 || limit.rlim_cur >= AS_GOOD_AS_NONE) {
        return true;
    }
    mallopt(M_ARENA_MAX, 1); /* each further one would take 64 MiB */
    unsigned long long limit_mib = limit.rlim_cur / MIB;
    unsigned long long set_mib = settings->max_size / MIB;
    /* The file can pass max-size by the pages that commits have freed. */
    uint64_t map = map_mib(limit_mib, set_mib * 5 / 4 + LEAST_MAP_MIB);
    unsigned long long held_mib = map * 4 / 5;
    *map_size = map * MIB;
    if (held_mib * MIB >= settings->max_size) {
        return true;
    }
    if (used_bytes > held_mib * MIB / 100 * EVICTION_PERCENT) {
        return FAIL(failure,
                    "the store holds %llu MiB, and a limit of %llu MiB on address space leaves it "
                    "%llu MiB; raise ulimit -v, or set max-size = %lluM to let old sessions go",
                    (unsigned long long)used_bytes / MIB, limit_mib, held_mib, held_mib);
    }
    settings->max_size = held_mib * MIB;
    failure_set(&note, false,
                "max-size is %llu MiB in effect, not %llu MiB, since the daemon's address space is "
                "limited to %llu MiB; raise ulimit -v and start it again",
                held_mib, set_mib, limit_mib);
    return true;
}

const char *address_space_note(void)
{
    return note.text[0] ? note.text : NULL;
}
