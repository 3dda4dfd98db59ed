"""Unusual hosts: programs linked to musl, programs in Go, and those that skip exit handlers."""

import os
import shutil
import signal
import subprocess
import time
from pathlib import Path

import pytest
from harness import BUILD, SHIM, TESTING, WORKLOAD, finish, has_exited, reach, resume, wait_until
from test_signals import children_of

pytestmark = pytest.mark.unsanitized


def need(program):
    if not shutil.which(program):
        pytest.skip(f"no {program}: ./dev needs other_runtimes installs it")


def test_a_musl_program_runs_untouched_and_its_children_are_recorded(track):
    need("musl-gcc")
    (track.root / "plugin.c").write_text("int answer(void) { return 42; }")
    (track.root / "a.c").write_text("""
        #include <dlfcn.h>
        #include <stdio.h>
        #include <stdlib.h>
        #include <sys/wait.h>
        #include <unistd.h>
        int main(int argc, char **argv) {
            void *plugin = dlopen("./plugin.so", RTLD_NOW);
            int (*answer)(void) = dlsym(plugin, "answer");
            setenv("RANK", "5", 1);
            putenv("B=c");
            printf("%d %s %s %d\\n", answer(), getenv("RANK"), getenv("B"),
                   dlsym(RTLD_DEFAULT, "cuLaunchKernel") != NULL);
            fflush(stdout);
            if (fork() == 0) execvp(argv[1], argv + 1);
            wait(NULL);
            _exit(3);
        }
    """)
    track.call(["musl-gcc", "-shared", "-fPIC", "plugin.c", "-o", "plugin.so"])
    track.call(["musl-gcc", "a.c", "-o", "a"])
    command = ["./a", WORKLOAD, "kernel=k", "launch=7"]
    plain = track.call(command, status=3)
    recorded = track.run(*command, options=["--quiet"], status=3)
    assert (recorded.stdout, recorded.stderr) == (plain.stdout, "") == ("42 5 c 0\n", "")
    assert track.counts(by="rank") == {5: 7}


@pytest.mark.parametrize("name", ["ninja", "nvcc"])
def test_a_musl_program_with_a_compilers_name_runs_untouched(track, name):
    need("musl-gcc")
    (track.root / "a.c").write_text("int main(void) { return 3; }")
    track.call(["musl-gcc", "a.c", "-o", name])
    for _ in range(20):  # what its constructors find in the registers varies
        track.call([f"./{name}", "all"], env={"LD_PRELOAD": SHIM}, status=3)


SHORT = r"""
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>
int cuInit(unsigned), cuDevicePrimaryCtxRetain(void **, int), cuCtxSetCurrent(void *);
int cuModuleLoadData(void **, const void *), cuModuleGetFunction(void **, void *, const char *);
int cuLaunchKernel(void *, int, int, int, int, int, int, int, void *, void *, void *);
static void *context, *module, *kernel;
static void launch(void) {
    for (int i = 0; i < 1000; i++) cuLaunchKernel(kernel, 1, 1, 1, 32, 1, 1, 0, 0, 0, 0);
}
int main(void) {
    cuInit(0), cuDevicePrimaryCtxRetain(&context, 0), cuCtxSetCurrent(context);
    cuModuleLoadData(&module, ".version 6.0\n.visible .entry k()\n{ ret; }");
    cuModuleGetFunction(&kernel, module, "k");
    STEPS;
}
"""


def short_program(track, steps):
    (track.root / "a.c").write_text(SHORT.replace("STEPS", steps))
    track.call(["cc", "a.c", f"-L{TESTING / 'standin'}", "-l:libcuda.so.1", "-o", "a"])
    return "./a"


def test_quick_exit_loses_nothing_not_even_of_its_handlers(track):
    program = short_program(track, "at_quick_exit(launch), launch(), quick_exit(3)")
    track.call([program], env={"LD_PRELOAD": SHIM}, status=3)
    assert track.counts() == {"k": 2000}
    assert (track.session()["state"], track.session()["exit_status"]) == ("ended", 3)


@pytest.mark.parametrize(
    ("way_out", "status"), [("syscall(SYS_exit_group, 0)", 0), ("abort()", -6)]
)
def test_an_end_that_the_shim_cannot_see_is_said_to_lose_launches(track, way_out, status):
    done = track.run(short_program(track, f"launch(), {way_out}"), status=status)
    # It is a race whether any are sent in time.
    session = track.session()
    assert session["state"] == "cut" if session["launches"] else "launches were lost" in done.stderr


GO = """
package main

/*
#cgo LDFLAGS: -l:libcuda.so.1
int cuInit(unsigned), cuDevicePrimaryCtxRetain(void **, int), cuCtxSetCurrent(void *);
int cuModuleLoadData(void **, const void *), cuModuleGetFunction(void **, void *, const char *);
int cuLaunchKernel(void *, int, int, int, int, int, int, int, void *, void *, void *);
static void *context, *module, *kernel;
static int start(void) {
    return cuInit(0) || cuDevicePrimaryCtxRetain(&context, 0) || cuCtxSetCurrent(context) ||
        cuModuleLoadData(&module, ".version 6.0\\n.visible .entry k()\\n{ ret; }") ||
        cuModuleGetFunction(&kernel, module, "k");
}
static int launch(void) { return cuLaunchKernel(kernel, 1, 1, 1, 32, 1, 1, 0, 0, 0, 0); }

// A new label takes memory while it holds the shim's lock.
#include <dlfcn.h>
#include <sys/syscall.h>
#include <unistd.h>
static __thread int is_doomed;
void *__libc_realloc(void *, size_t);
void *realloc(void *old, size_t size) {
    if (is_doomed) syscall(SYS_exit_group, 4);
    return __libc_realloc(old, size);
}
static void end_in_the_shim(void) {
    void (*push)(const char *) = dlsym(0, "track_shim_label_push");
    push("first");
    is_doomed = 1;
    for (;;) push("next");
}
*/
import "C"
import (
    "os"
    "runtime"
    "syscall"
)

func main() {
    runtime.LockOSThread()
    lock, _ := os.Create("lock")
    defer lock.Close()
    syscall.Flock(int(lock.Fd()), syscall.LOCK_EX)
    failed := C.start()
    for i := 0; i < 1000; i++ {
        failed |= C.launch()
    }
    _, err := syscall.Wait4(-1, nil, syscall.WNOHANG, nil)
    if failed != 0 || err != syscall.ECHILD {
        os.Exit(98)
    }
    switch os.Args[1] {
    case "exit":
        os.Exit(3)
    case "exec":
        syscall.Exec("/bin/sleep", []string{"sleep", "1"}, nil)
    case "relock":
        syscall.Exec("/usr/bin/flock", []string{"flock", "--nonblock", "lock", "true"}, nil)
    case "locked":
        C.end_in_the_shim()
    case "pause":
        os.Stdout.WriteString("a\\n")
        os.Stdin.Read(make([]byte, 1))
    }
}
"""


@pytest.fixture(scope="module")
def go_program(tmp_path_factory):
    need("go")
    folder = tmp_path_factory.mktemp("go")
    (folder / "a.go").write_text(GO)
    variables = {"GOCACHE": BUILD / "go-cache", "GOPATH": folder, "GOPROXY": "off"}
    variables |= {"CGO_ENABLED": "1", "CGO_LDFLAGS": f"-L{TESTING / 'standin'}"}
    subprocess.run(["go", "build", "a.go"], cwd=folder, env=os.environ | variables, check=True)
    return folder / "a"


@pytest.mark.parametrize(("way_out", "status"), [("return", 0), ("exit", 3), ("exec", 0)])
def test_a_short_go_program_records_every_launch(track, go_program, way_out, status):
    track.run(go_program, way_out, status=status)
    assert track.counts() == {"k": 1000}
    assert (track.session()["state"], track.session()["exit_status"]) == ("ended", status)


def test_a_go_programs_launches_are_sent_although_a_dead_thread_has_the_lock(track, go_program):
    track.run(go_program, "locked", status=4)
    assert track.counts() == {"k": 1000}
    assert track.session()["state"] == "ended"
    assert track.problems()["label_spans_dropped"] > 0
    assert "a Go program ended while" in track.ctl("query").stderr


def test_a_go_program_records_without_a_daemon_and_leaves_no_process(track, go_program):
    process = track.start([go_program, "pause"], env={"LD_PRELOAD": SHIM})
    reach(process, "a")
    (survivor,) = children_of(process.pid)
    assert {os.readlink(fd) for fd in Path(f"/proc/{survivor}/fd").iterdir()} == {"/dev/null"}
    resume(process)
    finish(process)
    wait_until(lambda: has_exited(survivor), "the survivor has exited")
    assert track.counts() == {"k": 1000}
    assert track.session()["exit_status"] is None  # nobody saw it


def test_run_waits_for_a_go_programs_survivor_but_not_for_ever(track, go_program):
    process = track.start(track.run_command([go_program, "pause"], []))
    reach(process, "a")
    (survivor,) = (each for child in children_of(process.pid) for each in children_of(child))
    os.kill(survivor, signal.SIGSTOP)
    began = time.monotonic()
    resume(process)
    process.wait(60)
    assert time.monotonic() - began >= 1
    os.kill(survivor, signal.SIGKILL)


def test_a_go_programs_files_are_closed_when_it_calls_exec(track, go_program):
    track.run(go_program, "relock")
    wait_until(lambda: track.counts() == {"k": 1000}, "its launches are stored")
