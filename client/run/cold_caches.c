#include "client/run/cold_caches.h"

#include <errno.h>
#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "client/output/messages.h"

enum { OPEN_DIRECTORIES_MAX = 16 };

static bool export_directory(const char *variable, const char *parent, const char *name,
                             failure_t *failure)
{
    char path[PATH_MAX];
    bool fits = path_join(path, parent, name, failure);
    require_memory(!fits || setenv(variable, path, 1) == 0);
    return fits;
}

bool cold_caches_make(char directory[PATH_MAX], failure_t *failure)
{
    static const char *const REMOTE_CACHES[] = {
        "TORCHINDUCTOR_FX_GRAPH_REMOTE_CACHE",
        "TORCHINDUCTOR_AUTOGRAD_REMOTE_CACHE",
        "TORCHINDUCTOR_AUTOTUNE_REMOTE_CACHE",
    };
    const char *parent = getenv("TMPDIR");
    parent = parent && parent[0] == '/' ? parent : "/tmp";
    if (!path_join(directory, parent, "trackd-cold-XXXXXX", failure)) {
        return false;
    }
    if (!mkdtemp(directory)) {
        return FAIL(failure,
                    "cannot make an empty cache in %s: %s; set TMPDIR to another directory", parent,
                    strerror(errno));
    }
    for (size_t i = 0; i < COUNT_OF(REMOTE_CACHES); i++) {
        require_memory(!getenv(REMOTE_CACHES[i]) || setenv(REMOTE_CACHES[i], "0", 1) == 0);
    }
    unsetenv("TRITON_CACHE_MANAGER");
    return export_directory("TRITON_CACHE_DIR", directory, "triton", failure) &&
           export_directory("TORCHINDUCTOR_CACHE_DIR", directory, "inductor", failure);
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *place)
{
    (void)status;
    (void)type;
    (void)place;
    return remove(path);
}

void cold_caches_remove(const char *directory)
{
    if (nftw(directory, remove_entry, OPEN_DIRECTORIES_MAX, FTW_DEPTH | FTW_PHYS | FTW_MOUNT) !=
        0) {
        report("the temporary cache %s is left behind: %s", directory, strerror(errno));
    }
}
