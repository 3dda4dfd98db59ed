#include "client/daemon/daemon.h"

#include <string.h>

#include "client/daemon/autostart.h"
#include "client/daemon/handover.h"
#include "client/output/messages.h"
#include "proto/env/spool.h"

/* A private daemon can go idle and exit just as we connect. */
enum { ATTEMPTS = 3 };

bool daemon_locate(location_t *location, failure_t *failure)
{
    location_hints_t hints = location_hints_from_environment();
    return location_resolve(&hints, location, failure);
}

Track__Request request_named(const char *command)
{
    Track__Request request = TRACK__REQUEST__INIT;
    request.command = (char *)command;
    return request;
}

static bool ask(const Track__Request *request, int patience_s, table_t *answer, buffer_t *records,
                failure_t *failure)
{
    location_t location;
    link_t link = {.hung_up = daemon_locate(&location, failure)};
    bool answered = false;
    for (int attempt = 0; attempt < ATTEMPTS && link.hung_up && !answered &&
                          link_open_or_start(&link, &location, patience_s, failure);
         attempt++) {
        table_free(answer);
        link.records = records;
        if (records) {
            buffer_clear(records);
        }
        hand_over_spool(&location, patience_s);
        answered =
            link_say_hello(&link, NULL, failure) && link_ask(&link, request, answer, failure);
        link_close(&link);
    }
    return answered;
}

bool daemon_ask(const Track__Request *request, int patience_s, table_t *answer, failure_t *failure)
{
    return ask(request, patience_s, answer, NULL, failure);
}

bool daemon_ask_for_records(const Track__Request *request, buffer_t *records, table_t *answer,
                            failure_t *failure)
{
    return ask(request, PATIENCE_S, answer, records, failure);
}

void daemon_prepare(void)
{
    location_t location;
    link_t link;
    failure_t unused;
    if (daemon_locate(&location, &unused) &&
        link_open_or_start(&link, &location, PATIENCE_OF_RUN_S, &unused)) {
        link_close(&link);
    }
}

bool daemon_stop(bool *was_running, failure_t *failure)
{
    location_t location;
    if (!daemon_locate(&location, failure)) {
        return false;
    }
    if (strcmp(location.socket, SYSTEM_SOCKET) == 0) {
        return FAIL(failure, "the daemon at %s is the system's; stop it with systemctl",
                    location.socket);
    }
    link_t link;
    link_result_t result = link_open(&link, location.socket, PATIENCE_S, failure);
    *was_running = result == LINK_OPEN;
    if (!*was_running) {
        return result == LINK_NO_DAEMON;
    }
    hand_over_spool(&location, PATIENCE_S);
    Track__Request request = TRACK__REQUEST__INIT;
    request.command = "stop";
    table_t nothing = {0};
    bool stopped = link_say_hello(&link, NULL, failure) &&
                   link_ask(&link, &request, &nothing, failure) &&
                   link_await_hang_up(&link, failure);
    table_free(&nothing);
    link_close(&link);
    return stopped || link.hung_up;
}

bool daemon_deliver(const Track__Process *process, const buffer_t *frames, bool durably,
                    failure_t *failure)
{
    location_t location;
    if (!daemon_locate(&location, failure)) {
        return false;
    }
    link_t link;
    if (link_open_or_start(&link, &location, PATIENCE_OF_RUN_S, failure)) {
        bool delivered = link_say_hello(&link, process, failure) &&
                         link_send(&link, frames->data, frames->length, failure) &&
                         (!durably || link_sync(&link, failure));
        if (durably || !delivered) {
            link_close(&link);
        }
        if (delivered) {
            return true;
        }
    }
    static spool_t spool;
    failure_t spool_failure;
    failure_t cause = *failure;
    return FAIL(failure, "%s (%s)", cause.text,
                spool_append(&spool, &location, process, frames, &spool_failure)
                    ? "what is recorded waits in the spool for a later trackctl command"
                    : "this run is not recorded");
}
