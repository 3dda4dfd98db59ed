"""The shim never crashes, blocks or changes its host."""

import shutil
import signal
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
from harness import SHIM, TESTING, WORKLOAD, finish, reach, resume, wait_until


@pytest.mark.unsanitized
def test_only_exact_names_are_wrapped_wherever_the_shim_is(track):
    moved = track.root / "cudnn" / "libcuda_hook.so.7"
    moved.parent.mkdir()
    shutil.copy(SHIM, moved)
    script = track.script("""
        from cuda_driver import *
        for name in ("cudnnCreate", "cublasCreate_v2", "curl_easy_init", "cuLaunchKernelPlus"):
            found = getattr(library, name)
            found.restype = ctypes.c_char_p
            assert found() == name.encode()
        for scope in (library, ctypes.CDLL(None)):
            try:
                scope.cuLaunchGridAsync
                raise SystemExit("a function that the driver lacks was found")
            except AttributeError as error:
                assert "undefined symbol: cuLaunchGridAsync" in str(error)
        start()
        launch(function("k"), 3)
    """)
    assert track.call([sys.executable, script], env={"LD_PRELOAD": moved}).stderr == ""
    assert track.counts() == {"k": 3}


def test_dlerror_is_clear_after_a_hooked_lookup(track):
    track.python("""
        import ctypes
        libc = ctypes.CDLL(None)
        dlsym, dlerror = libc.dlsym, libc.dlerror
        dlsym.restype = dlerror.restype = ctypes.c_void_p
        handle = ctypes.c_void_p(ctypes.CDLL("libcuda.so.1")._handle)
        assert dlsym(handle, b"cuLaunchKernelEx")
        assert not dlerror()
        assert not dlsym(handle, b"cuLaunchGridAsync")
        assert dlerror()
    """)


@pytest.mark.unsanitized
def test_the_first_label_leaves_dlerror_as_it_was(track):
    (track.root / "a.c").write_text("""
        #include <dlfcn.h>
        void track_shim_label_push(const char *) __attribute__((weak));
        int main(void) {
            dlopen("missing.so", RTLD_NOW);
            track_shim_label_push("a");
            return dlerror() ? 3 : 0;
        }
    """)
    track.call(["cc", "a.c", "-o", "a"])
    track.run("./a", status=3)


def test_errno_is_as_the_driver_left_it(track):
    track.workload("kernel=k errno=2000", env={"TRACK_DEBUG": "1"})
    assert track.counts() == {"k": 2000}


@pytest.mark.unsanitized
def test_a_shell_and_a_compiler_notice_nothing(track):
    (track.root / "a.c").write_text('#include <stdio.h>\nint main() { puts("hi"); return 3; }\n')
    script = """
        cc a.c -o a && ./a; echo status $?
        grep Threads /proc/$$/status; ls /proc/$$/fd; grep -c libinterposer /proc/$$/maps
        echo oops >&2; exit 5
    """
    env = {"LD_LIBRARY_PATH": None, "LD_PRELOAD": TESTING / "libinterposer.so"}
    plain = track.call(["bash", "-c", script], status=5, env=env)
    recorded = track.run("bash", "-c", script, options=["--quiet"], status=5, env=env)
    assert plain.stdout.startswith("hi\nstatus 3\nThreads:\t1\n0\n1\n2\n")
    assert not plain.stdout.endswith("\n0\n")
    assert (recorded.stdout, recorded.stderr) == (plain.stdout, plain.stderr)
    assert track.session()["processes"] == 0


@pytest.mark.unsanitized
def test_exit_is_clean_with_work_pending(track):
    track.ctl("status")
    steps = "kernel=k launch=20 churn kernel=never_ends launch=20".split()  # noqa: SIM905
    env = {"LD_PRELOAD": SHIM, "TRACK_SESSION": "exits"}

    def exit_once(index):
        status = index % 90
        return track.call([WORKLOAD, *steps, f"exit={status}"], status=status, env=env).stderr

    with ThreadPoolExecutor(12) as pool:
        assert set(pool.map(exit_once, range(1000))) == {""}
    rows = track.kernels()
    assert (rows["k"]["launches"], rows["never_ends"]["launches"]) == (20000, 20000)
    assert (rows["never_ends"]["timed_launches"], rows["never_ends"]["device_mean_ns"]) == (0, None)
    session = track.session()
    assert (session["processes"], session["state"]) == (1000, "ended")
    assert session["problems"]["unfinished_at_exit"] > 0


WORK_DURING_EXIT = {
    "kernels": "launch(handle, on=on)",
    "fills": 'call("cuMemsetD8Async", memory, 0, ctypes.c_size_t(8), on)',
    "replays": "replay(executable, on=on)",
}


@pytest.mark.parametrize("delay_us", [0, 300_000], ids=["short", "outlasting the exit"])
@pytest.mark.parametrize("work", WORK_DURING_EXIT)
def test_timing_ends_before_the_driver_does_while_a_thread_goes_on(track, work, delay_us):
    """The stand-in aborts if an event is used after its exit handler. The pause comes later."""
    source = f"""
        import threading, time
        from cuda_driver import *
        libc = ctypes.CDLL(None)
        getattr(libc, "__cxa_atexit")(libc.usleep, c_void_p(500_000), None)
        context = start()
        handle, on, memory = function("k"), stream(), make("cuMemAlloc_v2", c_size_t(8))
        executable = instantiate(graph(node(handle))[0])
        def go_on():
            call("cuCtxSetCurrent", context)
            while True:
                {WORK_DURING_EXIT[work]}
                time.sleep(0.001)
        launch(handle)
        threading.Thread(target=go_on, daemon=True).start()
        time.sleep(0.2)
        library.standin_hold_device(0, {delay_us})
        time.sleep(0.02)
        libc.exit(7)
    """
    track.python(source, "--timing=all", status=7, env={"TRACK_STREAM_STAMPS": "off"})


@pytest.mark.parametrize(
    ("steps", "launches", "status"),
    [
        ("_exit=4", 100, 4),
        ("exec=false", 100, 1),
        ("exec=no-such-program launch=50", 150, 0),
        ("vfork=true vfork=no-such-program launch=50", 150, 0),
    ],
)
def test_no_way_out_loses_or_doubles_a_launch(track, steps, launches, status):
    track.workload(f"kernel=k launch=100 {steps}", status=status)
    assert track.counts() == {"k": launches}
    assert track.kernels()["k"]["samples"] > 0
    session = track.session()
    assert (session["state"], session["exit_status"], session["processes"]) == ("ended", status, 1)


def test_a_killed_process_leaves_its_counts_and_a_cut_session(track):
    process = track.start_workload("kernel=k launch=100 exec=no-such-program pause=a raise=9")
    reach(process, "a")
    resume(process)
    _, summary = finish(process, -signal.SIGKILL)
    assert track.counts() == {"k": 100}
    assert (track.session()["state"], track.session()["exit_status"]) == ("cut", 137)
    assert "is cut" in summary


def test_a_running_process_is_seen_without_exiting(track):
    process = track.start_workload("kernel=k launch=100 pause=a")
    reach(process, "a")
    wait_until(lambda: [row["launches"] for row in track.rows("sessions")] == [100], "it is seen")
    assert (track.session()["state"], track.session()["exit_status"]) == ("running", None)


def test_a_host_that_takes_over_every_descriptor_gets_none_of_our_bytes(track):
    track.workload("kernel=k launch=100 sleep=200 descriptors=mine launch=100 sleep=200 launch=100")
    assert (track.root / "mine").read_bytes() == b""
    assert track.counts() == {"k": 300}


def test_a_daemon_that_pauses_and_dies_neither_blocks_nor_kills_the_host(track):
    process = track.start_workload(
        "kernel=k launch=10 pause=a grids=1000 launch=3000000 "
        "pause=b launch=3000000 pause=c paced=500"
    )
    reach(process, "a")
    with track.daemon_paused():
        resume(process)
        reach(process, "b")
    resume(process)
    track.stop_daemon(signal.SIGKILL)
    reach(process, "c")
    resume(process)
    finish(process)
    assert track.counts() == {"k": 6_000_510}
    assert track.rows("status")[0]["refused_connections"] == 0


@pytest.mark.unsanitized
def test_plain_preload_makes_one_session_of_a_job_and_spools_without_a_daemon(track):
    script = f"""
        env $({track.trackctl} env) TRACK_LABEL=job TRACK_TAGS=a=1 TRITON_X=y TRITON_API_TOKEN=z \
            bash -c 'cd /; RANK=0 {WORKLOAD} kernel=k launch=1; RANK=1 {WORKLOAD} kernel=k launch=2'
    """
    assert track.call(["bash", "-c", script], env={"TRACK_DIR": "d"}).stderr == ""
    assert not track.socket.exists()
    [session] = track.rows("sessions")
    assert (session["label"], session["tags"], session["ranks"]) == ("job", {"a": "1"}, 2)
    assert session["environment"]["TRITON_X"] == "y"
    assert "TRITON_API_TOKEN" not in session["environment"]
    assert track.counts(by="rank") == {0: 1, 1: 2}
    assert list((track.directory / "spool").iterdir()) == []


@pytest.mark.unsanitized
def test_bad_variables_are_reported_and_never_stop_the_host(track):
    bad = {"RANK": "x", "SLURM_PROCID": "3", "TRACK_TIMING": "fast", "TRACK_TAGS": "nokey"}
    track.call([WORKLOAD, "kernel=k", "launch=5"], env={"LD_PRELOAD": SHIM, **bad})
    assert track.counts(by="rank") == {3: 5}
    assert track.problems() == {"bad_setting": 3}
    assert "RANK=x is not a rank" in track.ctl("query").stderr


@pytest.mark.unsanitized
def test_a_program_built_with_address_sanitizer_starts(track):
    (track.root / "a.c").write_text("int main(void) { return 7; }\n")
    track.call(["cc", "-fsanitize=address", "a.c", "-o", "a"])
    track.run("./a", status=7)


@pytest.mark.unsanitized
def test_a_hosts_leak_checker_finds_no_leak_in_a_large_graphs_copy(track):
    (track.root / "a.c").write_text("""
        typedef int call_t();
        call_t cuInit, cuDevicePrimaryCtxRetain, cuCtxSetCurrent, cuModuleLoadData, cuLaunchKernel;
        call_t cuModuleGetFunction, cuStreamCreate, cuStreamBeginCapture_v2, cuStreamEndCapture;
        call_t cuGraphInstantiateWithFlags, cuGraphLaunch;
        void *context, *module, *kernel, *stream, *graph, *exec;
        int main(void) {
            int failed = cuInit(0) || cuDevicePrimaryCtxRetain(&context, 0) ||
                cuCtxSetCurrent(context) ||
                cuModuleLoadData(&module, ".version 6.0\\n.visible .entry k()\\n{ ret; }") ||
                cuModuleGetFunction(&kernel, module, "k") || cuStreamCreate(&stream, 1) ||
                cuStreamBeginCapture_v2(stream, 0);
            for (int i = 0; i < 1500; i++)
                failed |= cuLaunchKernel(kernel, 1, 1, 1, 32, 1, 1, 0, stream, 0L, 0L);
            return failed || cuStreamEndCapture(stream, &graph) ||
                cuGraphInstantiateWithFlags(&exec, graph, 0L) || cuGraphLaunch(exec, stream);
        }
    """)
    driver = TESTING / "standin/libcuda.so.1"
    track.call(["cc", "-fsanitize=leak", "a.c", driver, "-o", "a"])
    track.run("./a")
    assert track.counts() == {"k": 1500}
