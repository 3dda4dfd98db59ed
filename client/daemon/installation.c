#include "client/daemon/installation.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

bool installed_path(char path[PATH_MAX], const char *relative, failure_t *failure)
{
    char prefix[PATH_MAX];
    if (!realpath("/proc/self/exe", prefix)) {
        return FAIL(failure, "cannot find trackctl's own path: %s; mount /proc", strerror(errno));
    }
    for (int level = 0; level < 2; level++) {
        char *slash = strrchr(prefix, '/');
        prefix[slash ? slash - prefix : 0] = 0;
    }
    return path_join(path, prefix, relative, failure) &&
           (access(path, R_OK) == 0 ||
            FAIL(failure, "cannot use %s: %s; bin/ and lib/ of trackd must stay side by side", path,
                 strerror(errno)));
}
