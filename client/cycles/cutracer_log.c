/* Its layout differs between versions, so each fact of a LAUNCH line is looked for by itself. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "client/cycles/inputs.h"

enum {
    WARP_SIZE = 32,
    THREADS_MAX = 1 << 16,
    HASH_DIGITS = 16,
    HASHES_LISTED_MAX = 8,
    DIMENSION_DIGITS_MAX = 10
};

/* With or without 0x and leading zeros. Returns what follows it, or NULL. */
static const char *read_hash(const char *text, uint64_t *hash)
{
    text += strncasecmp(text, "0x", 2) == 0 ? 2 : 0;
    size_t digits = strspn(text, "0123456789abcdefABCDEF");
    *hash = digits > 0 ? strtoull(text, NULL, 16) : 0;
    return digits > 0 && digits - strspn(text, "0") <= HASH_DIGITS ? text + digits : NULL;
}

/* NULL if the line lacks those words. */
static const char *after(const char *line, const char *words)
{
    const char *found = strcasestr(line, words);
    return found ? found + strlen(words) + strspn(found + strlen(words), " \t:=(") : NULL;
}

/* The product of X,Y,Z; 0 if they are not there. */
static uint64_t read_volume(const char *text)
{
    uint64_t volume = 1;
    for (int axis = 0; axis < 3; axis++) {
        size_t digits = text ? strspn(text, "0123456789") : 0;
        if (digits == 0 || digits > DIMENSION_DIGITS_MAX ||
            __builtin_mul_overflow(volume, strtoull(text, NULL, 10), &volume)) {
            return 0;
        }
        text += digits + strspn(text + digits, ", ");
    }
    return volume;
}

static bool read_launch(char *line, traced_launch_t *launch)
{
    const char *hash = strstr(line, "LAUNCH") ? after(line, "kernel hash") : NULL;
    if (!hash || !read_hash(hash, &launch->hash)) {
        return false;
    }
    launch->blocks = read_volume(after(line, "grid size"));
    uint64_t threads = read_volume(after(line, "block size"));
    launch->warps_per_block = threads <= THREADS_MAX ? (threads + WARP_SIZE - 1) / WARP_SIZE : 0;
    char *name = (char *)after(line, "kernel name");
    char *end = name ? strstr(name, " - ") : NULL;
    if (end) {
        *end = 0;
    }
    launch->kernel = name;
    return true;
}

typedef struct {
    bool has_hash;
    uint64_t hash;
    bool has_iteration; /* which of the kernel's launches, from 0 */
    uint64_t iteration;
} wanted_t;

/* kernel_HASH_iterN_NAME_hist.csv */
static wanted_t wanted_by_name(const char *histogram_path)
{
    const char *slash = strrchr(histogram_path, '/');
    const char *rest = strstr(slash ? slash : histogram_path, "kernel_");
    wanted_t wanted = {0};
    rest = rest ? read_hash(rest + strlen("kernel_"), &wanted.hash) : NULL;
    wanted.has_iteration = rest && strncmp(rest, "_iter", strlen("_iter")) == 0;
    wanted.has_hash = wanted.has_iteration || (rest && (*rest == '_' || *rest == '.'));
    wanted.iteration = wanted.has_iteration ? strtoull(rest + strlen("_iter"), NULL, 10) : 0;
    return wanted;
}

/* Returns how many differ, up to a limit. */
static size_t list_kernels(const buffer_t *launches, buffer_t *list)
{
    uint64_t seen[HASHES_LISTED_MAX];
    size_t count = 0;
    FOR_EACH(traced_launch_t, launch, launches) {
        size_t at = 0;
        while (at < count && seen[at] != launch->hash) {
            at++;
        }
        if (at == count && count < HASHES_LISTED_MAX) {
            buffer_printf(list, "%s%" PRIx64 " (%.40s)", count ? ", " : "", launch->hash,
                          launch->kernel ? launch->kernel : "no name");
            seen[count++] = launch->hash;
        }
    }
    return count;
}

static bool choose(const char *path, const buffer_t *launches, wanted_t wanted,
                   traced_launch_t *chosen, arena_t *arena, failure_t *failure)
{
    buffer_t list = {0};
    size_t kernels = list_kernels(launches, &list);
    const char *names = arena_adopt(arena, &list);
    if (kernels == 0) {
        return FAIL(failure,
                    "%.800s has no LAUNCH line with a kernel hash; give CUTracer's main log, of a "
                    "launch outside a CUDA graph",
                    path);
    }
    if (!wanted.has_hash && kernels > 1) {
        return FAIL(failure,
                    "the histogram's name has no kernel hash, and %.300s has several kernels; "
                    "choose with --kernel-hash from %s",
                    path, names);
    }
    uint64_t seen = 0;
    bool blocks_differ = false;
    FOR_EACH(traced_launch_t, launch, launches) {
        if (!wanted.has_hash || launch->hash == wanted.hash) {
            blocks_differ |= seen > 0 && launch->warps_per_block != chosen->warps_per_block;
            *chosen =
                seen == 0 || (wanted.has_iteration && seen == wanted.iteration) ? *launch : *chosen;
            seen++;
        }
    }
    if (seen == 0) {
        return FAIL(failure, "%.300s has no launch of the kernel %" PRIx64 "; it has %s", path,
                    wanted.hash, names);
    }
    if (blocks_differ && !(wanted.has_iteration && wanted.iteration < seen)) {
        return FAIL(failure,
                    "%.300s has that kernel with several block sizes; keep the _iterN in the "
                    "histogram's name, which says which launch it is of",
                    path);
    }
    return chosen->warps_per_block > 0 ||
           FAIL(failure, "in %.300s, that kernel's LAUNCH line has no block size; is it cut short?",
                path);
}

bool read_cutracer_log(const char *path, const char *hash, const char *histogram_path,
                       traced_launch_t *launch, arena_t *arena, failure_t *failure)
{
    wanted_t wanted = wanted_by_name(histogram_path);
    const char *rest = hash ? read_hash(hash, &wanted.hash) : "";
    if (!rest || *rest) {
        return FAIL_USAGE(failure, "--kernel-hash takes up to 16 hex digits, not '%.100s'", hash);
    }
    wanted.has_hash |= hash != NULL;
    char *text = read_text_file(path, "cutracer-log", arena, failure);
    if (!text) {
        return false;
    }
    buffer_t launches = {0};
    for (char *line; (line = strsep(&text, "\r\n"));) {
        traced_launch_t found;
        if (read_launch(line, &found)) {
            buffer_append(&launches, &found, sizeof found);
        }
    }
    require_memory(!launches.failed);
    bool chosen = choose(path, &launches, wanted, launch, arena, failure);
    buffer_free(&launches);
    return chosen;
}
