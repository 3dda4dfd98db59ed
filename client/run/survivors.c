#include "client/run/survivors.h"

#include <dirent.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "proto/base/system.h"

enum { LOOK_EVERY_US = 1000 };

/* One whose program still runs has a parent in the group. */
static bool is_sending(pid_t pid)
{
    static const char NAME[] = " (track-survivor) ";
    char text[128] = "";
    snprintf(text, sizeof text, "/proc/%d/stat", pid);
    FILE *file = fopen(text, "re");
    const char *name = file && fgets(text, sizeof text, file) ? strstr(text, NAME) : NULL;
    if (file) {
        fclose(file);
    }
    const char *state = name ? name + strlen(NAME) : NULL;
    return state && *state != 'Z' && getpgid((pid_t)strtol(state + 1, NULL, 10)) != getpgrp();
}

void survivors_await(void)
{
    uint64_t deadline = monotonic_ns() + NS_PER_S;
    DIR *processes = opendir("/proc");
    if (!processes) {
        return;
    }
    for (const struct dirent *entry; (entry = readdir(processes));) {
        pid_t pid = (pid_t)strtol(entry->d_name, NULL, 10);
        while (pid > 0 && getpgid(pid) == getpgrp() && is_sending(pid) &&
               monotonic_ns() < deadline) {
            usleep(LOOK_EVERY_US);
        }
    }
    closedir(processes);
}
