#include "client/daemon/maintenance.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "client/daemon/daemon.h"
#include "client/daemon/installation.h"
#include "client/daemon/link.h"

/* The daemon at TRACK_SOCKET may have any directory. If none answers, TRACK_DIR must say. */
static bool ask_for_directory(location_t *location, failure_t *failure)
{
    link_t link;
    table_t status = {0};
    Track__Request request = request_named("status");
    bool answered = link_open(&link, location->socket, PATIENCE_OF_RUN_S, failure) == LINK_OPEN;
    if (answered) {
        answered = link_say_hello(&link, NULL, failure) &&
                   link_ask(&link, &request, &status, failure) && table_rows(&status) == 1 &&
                   table_text(&status, 0, "store");
        link_close(&link);
    }
    if (answered) {
        snprintf(location->directory, PATH_MAX, "%s", table_text(&status, 0, "store"));
    }
    table_free(&status);
    return answered || environment_value("TRACK_DIR") ||
           FAIL(
               failure,
               "no daemon answers at %s to say where its store is; name its directory in TRACK_DIR",
               location->socket);
}

void become_maintenance(const char *flag, const char *value, failure_t *failure)
{
    location_t location;
    char program[PATH_MAX];
    if (!daemon_locate(&location, failure) || !installed_path(program, "bin/trackd", failure)) {
        return;
    }
    bool is_systems = strcmp(location.socket, SYSTEM_SOCKET) == 0;
    if (!is_systems && !location.private_daemon && !ask_for_directory(&location, failure)) {
        return;
    }
    unsetenv("LD_PRELOAD");
    if (is_systems) {
        execl(program, "trackd", "--system", flag, value, NULL);
    } else {
        /* A mistake in the store's trackd.conf is no reason not to. */
        execl(program, "trackd", "--dir", location.directory, "--config", "/dev/null", flag, value,
              NULL);
    }
    failure_set(failure, false, "cannot run %s: %s; install trackd again", program,
                strerror(errno));
}
