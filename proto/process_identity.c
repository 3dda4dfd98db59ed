#include "proto/process_identity.h"

#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "proto/system.h"

/* In /proc/PID/stat, counted from the state, which follows the name in parentheses. */
enum { FIELDS_FROM_STATE_TO_START_TIME = 19, PROC_READ_LIMIT = 2048 };

Track__ClockAnchor clock_anchor_now(void)
{
    Track__ClockAnchor anchor = TRACK__CLOCK_ANCHOR__INIT;
    anchor.monotonic_ns = monotonic_ns();
    anchor.unix_ns = unix_ns();
    return anchor;
}

static const char *start_time_if_alive(const char *stat_line)
{
    const char *field = strrchr(stat_line, ')');
    if (!field || field[1] != ' ' || field[2] == 'Z' || field[2] == 'X') {
        return NULL;
    }
    field++;
    for (int i = 0; field && i < FIELDS_FROM_STATE_TO_START_TIME; i++) {
        field = strchr(field + 1, ' ');
    }
    return field ? field + 1 : NULL;
}

bool process_incarnation(pid_t pid, char out[INCARNATION_SIZE])
{
    char path[sizeof "/proc/-2147483648/stat"];
    snprintf(path, sizeof path, "/proc/%d/stat", (int)pid);
    buffer_t line = {0};
    buffer_t boot = {0};
    const char *started = buffer_read_file(&line, path, PROC_READ_LIMIT)
                              ? start_time_if_alive(buffer_text(&line))
                              : NULL;
    if (started) {
        buffer_read_file(&boot, "/proc/sys/kernel/random/boot_id", PROC_READ_LIMIT);
        snprintf(out, INCARNATION_SIZE, "%.36s@%.*s", buffer_text(&boot),
                 (int)strcspn(started, " "), started);
    }
    buffer_free(&line);
    buffer_free(&boot);
    return started != NULL;
}

void process_identity_init(process_identity_t *identity, const char *session,
                           Track__ClockAnchor started)
{
    Track__Process *process = &identity->message;
    track__process__init(process);
    random_bytes(identity->id, sizeof identity->id);
    process->id = (ProtobufCBinaryData){sizeof identity->id, identity->id};
    process->session = (char *)session;
    identity->clock = started;
    process->clock = &identity->clock;
    SET_FIELD(process, pid, (uint32_t)getpid());
    SET_FIELD(process, parent_pid, (uint32_t)getppid());
    if (uname(&identity->system) == 0) {
        process->host = identity->system.nodename;
    }
    if (process_incarnation(getpid(), identity->incarnation)) {
        process->incarnation = identity->incarnation;
    }
}

void new_session_id(char out[NEW_SESSION_ID_SIZE])
{
    uint8_t bytes[NEW_SESSION_ID_SIZE / 2];
    random_bytes(bytes, sizeof bytes);
    hex_encode(out, bytes, sizeof bytes);
}
