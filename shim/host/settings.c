#include "shim/host/settings.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "proto/base/system.h"
#include "proto/base/text.h"
#include "proto/env/secrets.h"
#include "shim/host/compiler.h"
#include "shim/host/lock.h"
#include "shim/host/problems.h"

HOT_DATA settings_t settings;

/* docs/usage.md lists these. */
static const char *const STORED_PREFIXES[] = {
    "TRITON_",
    "TORCHINDUCTOR_",
    "IGC_",
    "MLIR_",
    "LLVM_",
    "PTXAS_",
    "CUDA_VISIBLE_DEVICES=",
    "HIP_VISIBLE_DEVICES=",
    "ROCR_VISIBLE_DEVICES=",
    "HIP_LAUNCH_BLOCKING=",
    "AMD_SERIALIZE_KERNEL=",
    "ZE_AFFINITY_MASK=",
    "ZE_FLAT_DEVICE_HIERARCHY=",
    "ONEAPI_DEVICE_SELECTOR=",
    "CUDA_LAUNCH_BLOCKING=",
    "CUDA_MODULE_LOADING=",
};

/* Not getenv: bash defines its own, which does not work before its main. */
static const char *variable(const char *name)
{
    size_t length = strlen(name);
    for (char **entry = environ; entry && *entry; entry++) {
        if (strncmp(*entry, name, length) == 0 && (*entry)[length] == '=') {
            return (*entry)[length + 1] ? *entry + length + 1 : NULL;
        }
    }
    return NULL;
}

static char *copy_of(const char *name)
{
    const char *value = variable(name);
    return value ? strdup(value) : NULL;
}

/* Not setenv, for the same reason. The old array is not ours to free. */
static void export_variable(char *assignment)
{
    size_t count = 0;
    while (environ && environ[count]) {
        count++;
    }
    char **extended = calloc(count + 2, sizeof *extended);
    if (!extended) {
        return;
    }
    ABANDON(extended);
    size_t kept = 0;
    for (size_t i = 0; i < count; i++) {
        if (strncmp(environ[i], assignment, strcspn(assignment, "=") + 1) != 0) {
            extended[kept++] = environ[i];
        }
    }
    extended[kept] = assignment;
    environ = extended;
}

static void read_session(void)
{
    const char *session = variable("TRACK_SESSION");
    if (!session) {
        settings.made_session = !launcher_session_id(variable, settings.session);
        if (settings.made_session) {
            new_session_id(settings.session);
        }
        static char assignment[sizeof "TRACK_SESSION=" + NEW_SESSION_ID_SIZE];
        snprintf(assignment, sizeof assignment, "TRACK_SESSION=%s", settings.session);
        export_variable(assignment);
    } else if (snprintf(settings.session, sizeof settings.session, "%s", session) >
               SESSION_ID_MAX) {
        problem_count(PROBLEM_BAD_SETTING, 1, "TRACK_SESSION is longer than 128 bytes");
    }
}

static void read_label(void)
{
    settings.label = copy_of("TRACK_LABEL");
    if (settings.label && strlen(settings.label) > LABEL_MAX) {
        settings.label[LABEL_MAX] = 0;
        problem_count(PROBLEM_BAD_SETTING, 1, "TRACK_LABEL is longer than 1024 bytes");
    }
}

static void reject(const char *name, const char *expected)
{
    char detail[PROBLEM_DETAIL_SIZE];
    snprintf(detail, sizeof detail, "%s=%.40s is not %s", name, variable(name), expected);
    problem_count(PROBLEM_BAD_SETTING, 1, detail);
}

static void read_rank(void)
{
    settings.places = places_read(variable);
    if (settings.places.rejected) {
        reject(settings.places.rejected, "a rank");
    }
}

static size_t read_mib(const char *name, uint64_t usual, uint64_t least)
{
    enum { MOST_MIB = 1 << 16 };
    const char *text = variable(name);
    uint64_t mib = usual;
    if (text && (!parse_unsigned(text, MOST_MIB, &mib) || mib < least)) {
        reject(name, "a number of MiB, such as 200");
        mib = usual;
    }
    return (size_t)mib << 20;
}

const char *timing_mode_name(timing_mode_t mode)
{
    static const char *const NAMES[] = {"off", "sampled", "all"};
    return NAMES[mode];
}

static void read_timing(void)
{
    const char *blocking = variable("CUDA_LAUNCH_BLOCKING");
    settings.launches_block = blocking && strcmp(blocking, "1") == 0;
    const char *text = variable("TRACK_TIMING");
    settings.timing = TIMING_SAMPLED;
    if (!text || strcmp(text, "auto") == 0) {
        return;
    }
    for (timing_mode_t mode = TIMING_OFF; mode <= TIMING_ALL; mode++) {
        if (strcmp(text, timing_mode_name(mode)) == 0) {
            settings.timing = mode;
            settings.timing_was_asked_for = mode != TIMING_OFF;
            return;
        }
    }
    reject("TRACK_TIMING", "auto, off, sampled or all");
}

/* Nsight and other tools that the driver loads would see the stamps as the program's kernels. */
static void read_stream_stamps(void)
{
    const char *text = variable("TRACK_STREAM_STAMPS");
    bool is_off = text && strcmp(text, "off") == 0;
    if (text && !is_off && strcmp(text, "auto") != 0) {
        reject("TRACK_STREAM_STAMPS", "auto or off");
    }
    settings.stream_stamps = !is_off && !variable("CUDA_INJECTION64_PATH");
}

static bool may_be_stored(const char *assignment)
{
    bool listed = false;
    for (size_t i = 0; i < COUNT_OF(STORED_PREFIXES) && !listed; i++) {
        listed = text_starts_with(assignment, STORED_PREFIXES[i]);
    }
    return listed && !variable_may_be_secret(assignment);
}

static void read_location(void)
{
    location_hints_t *hints = &settings.location;
    hints->track_socket = copy_of("TRACK_SOCKET");
    hints->track_dir = copy_of("TRACK_DIR");
    hints->track_output = copy_of("TRACK_OUTPUT");
    hints->state_home = copy_of("XDG_STATE_HOME");
    hints->home = copy_of("HOME");
    if ((hints->track_output && hints->track_output[0] != '/') ||
        (hints->track_socket && hints->track_socket[0] != '/') ||
        (hints->track_dir && hints->track_dir[0] != '/')) {
        hints->working_directory = getcwd(NULL, 0);
    }
}

static void ask_for_nvtx(void)
{
    static char assignment[] = NVTX_VARIABLE "=" NVTX_VALUE;
    const char *tool = variable(NVTX_VARIABLE);
    if (!tool) {
        export_variable(assignment);
    } else if (tool[0] == '/' && access(tool, R_OK) != 0) {
        problem_count(PROBLEM_CAPTURE_SKIPPED, 1,
                      NVTX_VARIABLE " names a file that cannot be read, so NVTX reports no ranges; "
                                    "unset it");
    }
}

void settings_read(void)
{
    settings.started = clock_anchor_now();
    settings.debug = variable("TRACK_DEBUG") != NULL;
    settings.kernels = copy_of("TRACK_KERNELS");
    settings.collectives = copy_of("TRACK_COLLECTIVES");
    settings.graph_memory = read_mib("TRACK_GRAPH_MEMORY", 48, 0);
    settings.spool_size = read_mib("TRACK_SPOOL_SIZE", 256, 1);
    read_session();
    read_label();
    read_rank();
    read_timing();
    read_stream_stamps();
    read_location();
    if (!captures_parse(variable("TRACK_CAPTURE"), &settings.captures)) {
        reject("TRACK_CAPTURE", "a list of " CAPTURE_CHOICES);
    }
    if (settings.captures & CAPTURE_RANGES) {
        ask_for_nvtx();
    }
    if (pair_list_parse(&settings.tags, variable("TRACK_TAGS")) > 0) {
        reject("TRACK_TAGS", "a list of KEY=VALUE");
    }
    for (char **entry = environ; entry && *entry; entry++) {
        if (may_be_stored(*entry)) {
            pair_list_set_assignment(&settings.compiler_variables, *entry);
        }
    }
}
