#include "client/run/preload.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "client/daemon/daemon.h"
#include "client/daemon/installation.h"
#include "client/output/messages.h"

/* The loader splits LD_PRELOAD at the first two and expands the third; a shell does the rest to
 * the output of trackctl env. */
static const char UNFIT_FOR_PRELOAD[] = " :$\t\n*?[";

static bool link_in(const location_t *location, char target[PATH_MAX], failure_t *failure)
{
    char name[NAME_MAX + 1];
    snprintf(name, sizeof name, "%016llx-%.100s",
             (unsigned long long)XXH3_64bits(target, strlen(target)), strrchr(target, '/') + 1);
    char link[PATH_MAX];
    if (!location_prepare(location, failure) ||
        !path_join(link, location->directory, name, failure)) {
        return false;
    }
    if (symlink(target, link) != 0 && errno != EEXIST) {
        return FAIL(failure,
                    "LD_PRELOAD cannot hold the path %s, and the link %s cannot be made: %s; "
                    "move trackd to a path without spaces or colons",
                    target, link, strerror(errno));
    }
    memcpy(target, link, PATH_MAX);
    return true;
}

/* An installed path that can stand in a list in a variable: if need be, that of a link. */
static bool find_for_list(char path[PATH_MAX], const char *relative, failure_t *failure)
{
    if (!installed_path(path, relative, failure)) {
        return false;
    }
    if (!strpbrk(path, UNFIT_FOR_PRELOAD)) {
        return true;
    }
    location_t location;
    if (!daemon_locate(&location, failure) || strpbrk(location.directory, UNFIT_FOR_PRELOAD)) {
        location_resolve(&(location_hints_t){0}, &location, failure);
    }
    return link_in(&location, path, failure);
}

/* Last, so that it hides nothing of the user's. */
static void export_python_package(void)
{
    char directory[PATH_MAX];
    failure_t unused;
    const char *known = environment_value("PYTHONPATH");
    if (find_for_list(directory, "lib/trackd/python", &unused) &&
        !(known && strstr(known, directory))) {
        buffer_t list = {0};
        buffer_printf(&list, "%s%s%s", known ? known : "", known ? ":" : "", directory);
        require_memory(!list.failed && setenv("PYTHONPATH", buffer_text(&list), 1) == 0);
        buffer_free(&list);
    }
}

/* The shim goes first, so that it sees each call as the program made it. */
static void export_preload(const char *shim)
{
    buffer_t list = {0};
    buffer_append_text(&list, shim);
    const char *rest = getenv("LD_PRELOAD");
    while (rest && *(rest += strspn(rest, " :"))) {
        size_t length = strcspn(rest, " :");
        if (length != strlen(shim) || strncmp(rest, shim, length) != 0) {
            buffer_printf(&list, ":%.*s", (int)length, rest);
        }
        rest += length;
    }
    require_memory(!list.failed && setenv("LD_PRELOAD", buffer_text(&list), 1) == 0);
    buffer_free(&list);
}

/* AddressSanitizer refuses to start unless it is loaded first. */
static void export_sanitizer_option(void)
{
    const char *options = getenv("ASAN_OPTIONS");
    if (!options || !strstr(options, "verify_asan_link_order")) {
        buffer_t all = {0};
        buffer_printf(&all, "%s%sverify_asan_link_order=0", options ? options : "",
                      options && options[0] ? ":" : "");
        require_memory(!all.failed && setenv("ASAN_OPTIONS", buffer_text(&all), 1) == 0);
        buffer_free(&all);
    }
}

static void export_absolute_location(void)
{
    location_hints_t hints = location_hints_from_environment();
    location_t location;
    failure_t unused;
    if (location_resolve(&hints, &location, &unused)) {
        require_memory(!hints.track_dir || setenv("TRACK_DIR", location.directory, 1) == 0);
        require_memory(!hints.track_socket || setenv("TRACK_SOCKET", location.socket, 1) == 0);
    }
}

bool export_preload_variables(failure_t *failure)
{
    char shim[PATH_MAX];
    if (!find_for_list(shim, "lib/libtrack.so", failure)) {
        return false;
    }
    export_preload(shim);
    export_python_package();
    export_sanitizer_option();
    export_absolute_location();
    return true;
}
