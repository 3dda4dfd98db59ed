#include "shim/compilers/calls.h"

#include <dlfcn.h>
#include <errno.h>
#include <stdio.h>

#include "shim/compilers/kernel_names.h"
#include "shim/host/loader.h"
#include "shim/host/settings.h"
#include "shim/process/stalls.h"
#include "shim/python/line_reader.h"

enum { LOG_MAX_SIZE = 4000, SYMBOL_SIZE = 64, OUTPUTS_MAX = 3 };

/* Each result is read with a function of that name, after its size with another. */
typedef struct {
    char name[sizeof "nvjitlink"];
    char log[sizeof "nvJitLinkGetErrorLog"];
    char outputs[OUTPUTS_MAX]
                [sizeof "nvJitLinkGetLinkedCubin"]; /* the first that is there counts */
} compiler_t;

static const compiler_t NVRTC = {
    "nvrtc", "nvrtcGetProgramLog", {"nvrtcGetCUBIN", "nvrtcGetLTOIR", "nvrtcGetPTX"}};
static const compiler_t NVJITLINK = {
    "nvjitlink", "nvJitLinkGetErrorLog", {"nvJitLinkGetLinkedCubin"}};
static const compiler_t NVVM = {"nvvm", "nvvmGetProgramLog", {"nvvmGetCompiledResult"}};

typedef struct {
    void *target;
    void *const *arguments;
    int host_errno;
} call_t;

static int forward(call_t *call)
{
    void *const *given = call->arguments;
    errno = call->host_errno;
    int result = ((int (*)(CALL_PARAMETERS))call->target)(given[0], given[1], given[2], given[3],
                                                          given[4], given[5]);
    call->host_errno = errno;
    return result;
}

void *symbol_near(const void *address, const char *symbol, const char *version)
{
    Dl_info holder;
    void *library =
        dladdr(address, &holder) ? dlopen(holder.dli_fname, RTLD_LAZY | RTLD_NOLOAD) : NULL;
    void *found = NULL;
    if (library) {
        found = version ? dlvsym(library, symbol, version) : real_dlsym(library, symbol);
        dlclose(library);
    }
    dlerror();
    return found;
}

typedef int getter_t(void *handle, void *result);

/* The first releases of nvJitLink have no plain names. */
static getter_t *find_getter(const call_t *call, const char *name, const char *ending)
{
    char symbol[SYMBOL_SIZE];
    snprintf(symbol, sizeof symbol, "%s%s", name, ending);
    void *getter = symbol_near(call->target, symbol, NULL);
    snprintf(symbol, sizeof symbol, "__%s%s_12_0", name, ending);
    return (getter_t *)(getter ? getter : symbol_near(call->target, symbol, NULL));
}

/* False if there is no such result, or it is empty or too large. */
static bool read_result(const call_t *call, const char *name, buffer_t *out)
{
    getter_t *get_size = find_getter(call, name, "Size");
    getter_t *get = find_getter(call, name, "");
    size_t size = 0;
    if (!get_size || !get || get_size(call->arguments[0], &size) != 0 || size <= 1 ||
        size > BINARY_MAX_SIZE) {
        return false;
    }
    buffer_clear(out);
    void *room = buffer_extend(out, size);
    return room && get(call->arguments[0], room) == 0;
}

/* The default mode never takes the GIL, so the line must be asked for. */
static stall_t new_stall(const compiler_t *compiler, const char *step, subject_t subject)
{
    stall_t stall = {.compiler = compiler->name, .step = step, .subject = subject};
    if (settings.captures & CAPTURE_CALLSITES) {
        source_line_t line = line_reader_ask();
        track__stack_frame__init(&stall.caller);
        stall.caller.file = (char *)line.file;
        SET_FIELD(&stall.caller, line, line.line);
    }
    return stall;
}

static void report_end(stall_t *stall, const compiler_t *compiler, const call_t *call, int result)
{
    buffer_t log = {0};
    if (result != 0 && call->arguments[0] && read_result(call, compiler->log, &log)) {
        buffer_truncate(&log, log.length < LOG_MAX_SIZE ? log.length : LOG_MAX_SIZE);
    } else if (result != 0) {
        buffer_clear(&log);
        buffer_printf(&log, "%s error %d", compiler->name, result);
    }
    stall->error = result != 0 ? buffer_text(&log) : NULL;
    stall_send_end(stall);
    stall->error = NULL;
    buffer_free(&log);
}

static int compile(call_t *call, const compiler_t *compiler)
{
    subject_t subject;
    subjects_find(call->arguments[0], &subject);
    stall_t stall = new_stall(compiler, NULL, subject);
    stall_send_start(&stall, true);
    int result = forward(call);
    stall.ended_ns = monotonic_ns();
    buffer_t output = {0};
    for (size_t i = 0; result == 0 && i < OUTPUTS_MAX && compiler->outputs[i][0]; i++) {
        if (read_result(call, compiler->outputs[i], &output)) {
            digest_of_image(output.data, output.length, stall.binary_digest);
            break;
        }
    }
    buffer_free(&output);
    report_end(&stall, compiler, call, result);
    return result;
}

/* For a call that may or may not have much to do. */
static int prepare(call_t *call, const compiler_t *compiler, const char *step, subject_t subject)
{
    uint64_t started_ns = monotonic_ns();
    int result = forward(call);
    uint64_t ended_ns = monotonic_ns();
    if (result == 0) {
        subjects_add(call->arguments[0], &subject);
    }
    if (result != 0 || ended_ns - started_ns >= STALL_BRIEF_NS) {
        stall_t stall = new_stall(compiler, step, subject);
        stall.started_ns = started_ns;
        stall.ended_ns = ended_ns;
        report_end(&stall, compiler, call, result);
    }
    return result;
}

static int create_nvrtc_program(call_t *call)
{
    int result = forward(call);
    void **program = call->arguments[0];
    const char *source = call->arguments[1];
    if (result == 0 && program && source) {
        subject_t subject = subject_of(call->arguments[2], source, strlen(source));
        if (!subject.name[0] || strcmp(subject.name, "default_program") == 0) {
            first_kernel_in(source, subject.name, sizeof subject.name);
        }
        subjects_forget(*program);
        subjects_add(*program, &subject);
    }
    return result;
}

static int handle(call_kind_t kind, call_t *call)
{
    void *const *given = call->arguments;
    subject_t subject;
    switch (kind) {
    case CALL_NVRTC_CREATE:
        return create_nvrtc_program(call);
    case CALL_NVRTC_COMPILE:
        return compile(call, &NVRTC);
    /* Without link-time optimisation, PTX is compiled when it is added. */
    case CALL_LINK_ADD_DATA:
        return prepare(call, &NVJITLINK, "input", subject_of(given[4], given[2], (size_t)given[3]));
    case CALL_LINK_ADD_FILE:
        return prepare(call, &NVJITLINK, "input", subject_of_file(given[2]));
    case CALL_LINK_COMPLETE:
        return compile(call, &NVJITLINK);
    case CALL_NVVM_ADD:
        return prepare(call, &NVVM, "input", subject_of(given[3], given[1], (size_t)given[2]));
    case CALL_NVVM_VERIFY:
        subjects_find(given[0], &subject);
        return prepare(call, &NVVM, "verifying", subject);
    case CALL_NVVM_COMPILE:
        return compile(call, &NVVM);
    case CALL_DESTROY:
        if (given[0]) {
            subjects_forget(*(void **)given[0]);
        }
        break;
    }
    return forward(call);
}

/* A call that passes through two wrappers is reported by the outer one. */
int calls_make(call_kind_t kind, void *target, void *const arguments[6])
{
    static THREAD_LOCAL bool is_inside;
    call_t call = {target, arguments, errno};
    if (is_inside) {
        return forward(&call);
    }
    is_inside = true;
    int result = handle(kind, &call);
    is_inside = false;
    errno = call.host_errno;
    return result;
}
