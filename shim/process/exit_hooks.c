#include "shim/process/exit_hooks.h"

#include <alloca.h>
#include <dlfcn.h>
#include <stdarg.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "shim/host/compiler.h"
#include "shim/host/loader.h"
#include "shim/process/lifecycle.h"

typedef int exec_with_environment_t(const char *file, char *const argv[], char *const envp[]);

static struct {
    bool resolved;
    void (*exit)(int status);
    exec_with_environment_t *execve;
    exec_with_environment_t *execvpe;
    int (*fexecve)(int fd, char *const argv[], char *const envp[]);
} next;

void exit_hooks_resolve(void)
{
    if (!next.resolved) {
        next.exit = (void (*)(int))real_dlsym(RTLD_NEXT, "_exit");
        next.execve = (exec_with_environment_t *)real_dlsym(RTLD_NEXT, "execve");
        next.execvpe = (exec_with_environment_t *)real_dlsym(RTLD_NEXT, "execvpe");
        next.fexecve = (__typeof__(next.fexecve))real_dlsym(RTLD_NEXT, "fexecve");
        next.resolved = true;
    }
}

EXPORTED void _exit(int status)
{
    lifecycle_report_ending(TRACK__ENDING__HOW__EXITED, status);
    if (next.exit) {
        next.exit(status);
    }
    for (;;) {
        syscall(SYS_exit_group, status);
    }
}

EXPORTED void _Exit(int status)
{
    _exit(status);
}

static void before_exec(void)
{
    exit_hooks_resolve();
    lifecycle_report_ending(TRACK__ENDING__HOW__EXEC, 0);
}

/* An exec that returns has failed, and the process lives on. */
static int after_exec(int result)
{
    lifecycle_report_ending(TRACK__ENDING__HOW__RESUMED, 0);
    return result;
}

EXPORTED int execve(const char *path, char *const argv[], char *const envp[])
{
    before_exec();
    return after_exec(next.execve(path, argv, envp));
}

EXPORTED int execvpe(const char *file, char *const argv[], char *const envp[])
{
    before_exec();
    return after_exec(next.execvpe(file, argv, envp));
}

EXPORTED int fexecve(int fd, char *const argv[], char *const envp[])
{
    before_exec();
    return after_exec(next.fexecve(fd, argv, envp));
}

/* Not every glibc has it. */
EXPORTED int execveat(int fd, const char *path, char *const argv[], char *const envp[], int flags)
{
    before_exec();
    return after_exec((int)syscall(SYS_execveat, fd, path, argv, envp, flags));
}

EXPORTED int execv(const char *path, char *const argv[])
{
    return execve(path, argv, environ);
}

EXPORTED int execvp(const char *file, char *const argv[])
{
    return execvpe(file, argv, environ);
}

/* The list goes on the stack, because a child of vfork must not allocate. */
static int exec_list(exec_with_environment_t *exec, const char *file, const char *first,
                     va_list rest, bool environment_follows)
{
    va_list counting;
    va_copy(counting, rest);
    size_t count = 0;
    for (const char *word = first; word; word = va_arg(counting, const char *)) {
        count++;
    }
    va_end(counting);
    char **argv = alloca((count + 1) * sizeof *argv);
    argv[0] = (char *)first;
    for (size_t i = 1; i <= count; i++) {
        argv[i] = va_arg(rest, char *);
    }
    return exec(file, argv, environment_follows ? va_arg(rest, char **) : environ);
}

#define DEFINE_EXEC_LIST(name, exec, environment_follows)                                          \
    EXPORTED int name(const char *file, const char *first, ...)                                    \
    {                                                                                              \
        va_list rest;                                                                              \
        va_start(rest, first);                                                                     \
        int result = exec_list(exec, file, first, rest, environment_follows);                      \
        va_end(rest);                                                                              \
        return result;                                                                             \
    }

DEFINE_EXEC_LIST(execl, execve, false)
DEFINE_EXEC_LIST(execle, execve, true)
DEFINE_EXEC_LIST(execlp, execvpe, false)
