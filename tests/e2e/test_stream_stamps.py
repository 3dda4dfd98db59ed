"""When a launch is timed by stamps, and when by events. Both read the same on the stand-in."""

import pytest
from stall_records import read

STREAM_STAMPS, GATED_STAMPS = 11, 12  # of TimingMethod

CALIBRATED = """
    def stamps_for(work):
        before = library.standin_stamps_queued()
        work()
        return library.standin_stamps_queued() - before

    def twenty():
        launch(handle, 20)

    handle = function("k_takes_7000ns")
    def calibrate():
        launch(handle)
        deadline = time.monotonic() + 60
        while not stamps_for(lambda: launch(handle)):
            assert time.monotonic() < deadline
            time.sleep(0.01)
"""

CUPTI = """
int cuptiActivityEnable(int kind) { return kind == 99 ? 7 : 0; }
int cuptiActivityDisable(int kind) { return kind == 99 ? 8 : 0; }
"""

TORCH = """
int cuptiActivityEnable(int), cuptiActivityDisable(int);
void _ZN2at14RecordFunction3endEv(void) {}
void PyInit__C(void) {}
int trace(int on, int kind) { return on ? cuptiActivityEnable(kind) : cuptiActivityDisable(kind); }
"""

TRACING_CUPTI = """
struct record { int kind; char between[100]; const char *name; } records[1000];
int count;
void (*subscriber)(void *, int, unsigned, const void *);
void trace(const char *name) {
    subscriber(0, 1, 0, 0);
    records[count++] = (struct record){10, "", name};
    records[count++] = (struct record){1, "", (char *)8};  /* a copy's, which has no name there */
}
int cuptiSubscribe(void *handle, void *callback, void *user) { subscriber = callback; return 0; }
int cuptiUnsubscribe(void *handle) { return 5; }
int cuptiActivityEnable(int kind) { return 0; }
int cuptiPCSamplingStart(void) { return 0; }
int cuptiActivityGetNextRecord(void *buffer, long size, struct record **record) {
    *record = *record ? *record + 1 : records;
    return *record < records + count ? 0 : 12;
}
"""

PROTON = """
#include <dlfcn.h>
int calls;
void on_call(void *user, int domain, unsigned call, const void *data) { calls++; }
int call(const char *name, void *a, void *b, void *c) {
    int (*function)(void *, void *, void *) = dlsym(dlopen("./libcupti.so", RTLD_NOW), name);
    return function(a, b, c);
}
void start(void) { call("cuptiSubscribe", 0, on_call, 0); call("cuptiActivityEnable", 0, 0, 0); }
int count_calls(void) { return calls; }
int count_records(void) {
    int count = 0;
    for (void *record = 0; call("cuptiActivityGetNextRecord", 0, 0, &record) == 0; count++) {}
    return count;
}
"""


def run(track, source, **keywords):
    done = track.cuda(CALIBRATED + source, "--timing=all", **keywords)
    assert track.kernels()["k_takes_7000ns"]["device_mean_ns"] == 7000
    return done


def build(track, name, source, *flags):
    (track.root / "source.c").write_text(source)
    track.call(["cc", "-shared", "-fPIC", "source.c", *flags, "-o", f"lib{name}.so"])


def test_stamps_time_idle_and_busy_streams_whatever_the_kernel_and_its_parameters(track):
    source = """
    calibrate()
    text = ptx("wide_takes_1000ns").replace(b"()", b"(.param .align 8 .b8 table[3000])")
    wide = make("cuModuleGetFunction", make("cuModuleLoadData", text), b"wide_takes_1000ns")
    launch(wide)
    def in_turn():
        for _ in range(50):
            launch(handle)
            launch(wide)
    assert stamps_for(in_turn) >= 200
    library.standin_hold_device(1, 100)
    gates = library.standin_gates_queued()
    assert stamps_for(in_turn) >= 200
    assert library.standin_gates_queued() - gates < 50
    library.standin_hold_device(0, 0)
    """
    run(track, source)
    row = track.kernels()["wide_takes_1000ns"]
    assert (row["device_mean_ns"], row["timing"]) == (1000, "gated events")
    assert row["samples"] > 80


@pytest.mark.parametrize("is_busy", [False, True])
def test_no_sample_starts_late_and_no_median_is_corrected_for_that(track, is_busy):
    source = f"""
    calibrate()
    library.standin_hold_device({is_busy:d}, {100 * is_busy})
    twenty()  # by which the shim knows of a backlog
    library.standin_start_late(900)
    launch(handle, 200)
    library.standin_hold_device(0, 0)
    """
    track.cuda(CALIBRATED + source, "--timing=all", "--output=out")
    track.ctl("import", "out")
    assert track.kernels()["k_takes_7000ns"]["device_mean_ns"] == 7000
    packed = [b"".join(batch["methods"]) for batch in read(track.root / "out", "samples")]
    assert {STREAM_STAMPS, GATED_STAMPS} & set(b"".join(packed)) == {GATED_STAMPS}


def test_in_a_job_only_a_sample_without_a_gate_pays_for_spacers(track):
    source = """
    calibrate()
    names = []
    tracer = ctypes.CFUNCTYPE(None, ctypes.c_char_p)(names.append)
    library.standin_trace_launches(tracer)
    for is_busy in 0, 1:
        library.standin_hold_device(is_busy, 100 * is_busy)
        names.clear()
        gates = library.standin_gates_queued()
        samples = stamps_for(lambda: launch(handle, 200)) // 2
        ungated = samples - (library.standin_gates_queued() - gates)
        assert names.count(b"trackd_spacer_dependent") == ungated
    assert ungated > 0
    library.standin_hold_device(0, 0)
    library.standin_trace_launches(None)
    """
    run(track, source)


@pytest.mark.parametrize("streams", [8, 40])
def test_the_constant_follows_each_stream_as_more_come_into_use(track, streams):
    source = f"""
    calibrate()
    used = []
    for _ in range({streams}):
        used.append(stream())
        launch(function("other"), on=used[-1])
        for index, each in enumerate(used):
            library.standin_drift_stamps(each, 20 * len(used) + 10 * index)
            launch(handle, 2, on=each)
        time.sleep(0.03)
    """
    run(track, source)


def test_the_constant_follows_a_drift_that_has_no_known_cause_at_a_bounded_cost(track):
    source = """
    calibrate()
    library.standin_drift_stamps(None, 600)
    launch(function("meanwhile"), 128)
    assert 2 * 320 < stamps_for(lambda: launch(handle, 320)) < 2 * 400
    """
    run(track, source)


def test_late_rounds_of_the_calibration_do_not_lengthen_a_whole_jobs_kernels(track):
    """On an H100 a process can have a dozen of its 15 rounds 0.3 us late."""
    source = """
    names = []
    def after_launch(name):
        names.append(name)
        is_late = names.count(b"trackd_stamp_dependent") >= 7  # after three rounds
        library.standin_delay_references(300 * is_late)
    tracer = ctypes.CFUNCTYPE(None, ctypes.c_char_p)(after_launch)
    library.standin_trace_launches(tracer)
    handle = function("first")
    calibrate()
    library.standin_trace_launches(None)
    library.standin_delay_references(0)
    launch(function("k_takes_7000ns"), 20, on=stream())
    """
    run(track, source)


def test_a_run_of_late_references_is_not_taken_for_a_drift(track):
    source = """
    calibrate()
    launch(handle, 128)
    library.standin_delay_references(900)
    launch(handle, 96)
    """
    run(track, source)


def test_an_early_reference_is_not_taken_for_a_drift(track):
    source = """
    calibrate()
    library.standin_drift_stamps(None, 400)
    launch(function("meanwhile"), 128)
    library.standin_drift_stamps(None, 0)
    launch(function("meanwhile"), 16)
    library.standin_drift_stamps(None, 400)
    twenty()
    """
    run(track, source)


def test_a_reference_that_waited_for_other_work_is_not_taken_for_a_drift(track):
    source = """
    calibrate()
    library.standin_drift_stamps(None, 50_000)
    launch(function("crowded"), 80)
    library.standin_drift_stamps(None, 0)
    twenty()
    """
    run(track, source)
    assert track.kernels()["crowded"]["device_mean_ns"] == 55_000


def test_references_that_stall_keep_no_kernel_from_its_median(track):
    source = """
    calibrate()
    other, rare = stream(), function("rare")
    launch(rare, on=other)
    for _ in range(4):
        library.standin_delay_one_launch(5)  # in the second pair of stamps
        launch(rare, on=other)
    library.standin_delay_one_launch(0)
    for _ in range(40):
        time.sleep(0.05)
        launch(rare, on=other)
    """
    run(track, source)
    assert track.kernels()["rare"]["device_mean_ns"] == 5000
    assert track.kernels()["rare"]["device_p50_ns"] is not None


def test_a_dependent_launch_gets_events(track):
    source = """
    calibrate()
    def dependent(allowed):
        attribute = (ctypes.c_int * 18)(6, 0, allowed)
        config = LaunchConfig(*[1] * 6, 0, None, ctypes.addressof(attribute), 1)
        return lambda: call("cuLaunchKernelEx", byref(config), handle, None, None) or attribute
    assert stamps_for(dependent(1)) == 0 < stamps_for(dependent(0))
    """
    run(track, source)


@pytest.mark.parametrize(
    "variables",
    [
        {"STANDIN_BEFORE_HOPPER": "1"},
        {"TRACK_STREAM_STAMPS": "off"},
        {"CUDA_INJECTION64_PATH": "/opt/nsight/injection.so"},
    ],
    ids=str,
)
def test_where_stamps_are_unwanted_none_is_launched(track, variables):
    source = """
    twenty()
    time.sleep(0.2)
    twenty()
    assert library.standin_stamps_queued() == 0
    """
    assert "note" not in run(track, source, env=variables).stderr


def test_a_bad_setting_is_named(track):
    done = run(track, "    calibrate()", env={"TRACK_STREAM_STAMPS": "no"})
    assert "TRACK_STREAM_STAMPS=no is not auto or off" in done.stderr


@pytest.mark.parametrize("first", ["pass", "calibrate()"])
def test_events_take_over_when_the_driver_refuses_a_stamp(track, first):
    source = f"""
    {first}
    library.standin_refuse_stamps()
    launch(handle, 100)
    """
    run(track, source)
    assert track.kernels()["k_takes_7000ns"]["samples"] > 90
    assert track.problems() == {}


def test_a_stamp_that_was_refused_is_not_taken_for_a_backlog(track):
    source = """
    calibrate()
    other = function("other")
    launch(other)
    time.sleep(0.01)
    library.standin_refuse_stamps()
    launch(other)
    time.sleep(0.01)
    gates = library.standin_gates_queued()
    launch(other)
    assert library.standin_gates_queued() == gates + 1
    """
    run(track, source)


def test_stamps_pause_while_torch_profiler_traces_kernels(track):
    build(track, "cupti", CUPTI)
    build(track, "torch_cpu", TORCH, "-L.", "-lcupti", "-Wl,-rpath,$ORIGIN,-z,now,-z,relro")
    source = """
    torch = ctypes.CDLL("./libtorch_cpu.so")
    torch.PyInit__C
    calibrate()
    MEMCPY, CONCURRENT_KERNEL = 1, 10
    assert (torch.trace(1, 99), torch.trace(0, 99)) == (7, 8)
    torch.trace(1, MEMCPY)
    assert stamps_for(twenty) >= 40
    torch.trace(1, CONCURRENT_KERNEL)
    torch.trace(0, MEMCPY)
    assert stamps_for(twenty) == 0
    torch.trace(0, CONCURRENT_KERNEL)
    assert stamps_for(twenty) >= 40
    """
    run(track, source)


@pytest.mark.parametrize("profiler", ["proton", "another"])
def test_stamps_go_on_beside_proton_alone_and_it_sees_none(track, profiler):
    build(track, "cupti", TRACING_CUPTI)
    build(track, profiler, PROTON)
    source = f"""
    profiler = ctypes.CDLL("./lib{profiler}.so")
    calibrate()
    profiler.start()
    cupti = ctypes.CDLL("./libcupti.so")
    library.standin_trace_launches(cupti.trace)
    stamps = stamps_for(twenty)
    assert stamps >= 40 if {profiler == "proton"} else stamps == 0
    assert profiler.count_calls() == 20
    copies = ctypes.c_int.in_dll(cupti, "count").value // 2
    assert profiler.count_records() == 20 + copies
    profiler.call(b"cuptiPCSamplingStart", None, None, None)
    assert stamps_for(twenty) == 0
    """
    run(track, source)


def test_the_constant_follows_proton_at_once_as_it_starts_and_stops(track):
    """On an H200, its tracing adds 0.35 us to the time between two stamps."""
    build(track, "cupti", TRACING_CUPTI)
    build(track, "proton", PROTON)
    source = """
    proton = ctypes.CDLL("./libproton.so")
    calibrate()
    for _ in range(3):
        launch(handle, 128)
        proton.start()
        library.standin_drift_stamps(None, 350)
        launch(handle, 128)
        assert proton.call(b"cuptiUnsubscribe", None, None, None) == 5
        library.standin_drift_stamps(None, 0)
    """
    run(track, source)


@pytest.mark.parametrize("symbol", ["cuptiActivityEnable", "PyInit__C"])
def test_stamps_end_when_a_profiler_cannot_be_followed(track, symbol):
    """JAX looks CUPTI's functions up, and some builds of PyTorch have them inside."""
    build(track, "torch_cpu", CUPTI + TORCH, "-Wl,-Bsymbolic")
    source = f"""
    calibrate()
    ctypes.CDLL("./libtorch_cpu.so").{symbol}
    assert stamps_for(twenty) == 0
    """
    run(track, source)


def test_a_stamp_that_a_fault_keeps_from_coming_is_no_lost_sample(track):
    source = """
    calibrate()
    faulty = function("faults")
    assert stamps_for(lambda: launch(faulty, 30)) > 0
    assert library.cuCtxSynchronize() == 700
    """
    run(track, source)
    assert track.kernels()["faults"]["samples"] == 0
    assert "unfinished_at_exit" not in track.session()["problems"]


def test_stamps_that_wait_are_bounded_and_their_room_is_used_again(track):
    source = """
    calibrate()
    library.standin_hold_device(1, 0)
    assert 4000 < stamps_for(lambda: launch(handle, 5000)) <= 2 * 2048
    library.standin_hold_device(0, 0)
    calibrate()
    """
    run(track, source)
