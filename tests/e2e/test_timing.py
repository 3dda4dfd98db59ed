"""Device times, on the stand-in's clock: a kernel takes what its name says, and a launch that is
not gated has 10 us of idle time before it."""

import pytest
from harness import TESTING


def near(ns):
    return pytest.approx(ns, rel=0.02)


def test_times_are_gated_and_corrected(track):
    track.workload("kernel=a_takes_1000ns paced=400 kernel=b_takes_5000000ns paced=40")
    rows = track.kernels()
    assert list(rows) == ["b_takes_5000000ns", "a_takes_1000ns"]
    short = rows["a_takes_1000ns"]
    assert (short["device_mean_ns"], short["device_total_ns"]) == (1000, 400_000)
    assert short["device_p50_ns"] == near(1000)
    assert (short["timed_launches"], short["timing"]) == (400, "gated events")
    assert 3 <= short["samples"] < 100
    assert short["device_p99_ns"] is None
    assert rows["b_takes_5000000ns"]["device_total_ns"] == near(200_000_000)


@pytest.mark.parametrize("stamps", ["auto", "off"])
def test_the_time_to_copy_a_kernels_parameters_is_not_the_kernels(track, stamps):
    track.env["TRACK_STREAM_STAMPS"] = stamps
    track.cuda("""
        wide = ptx("wide_takes_1000ns").replace(b"()", b"(.param .align 8 .b8 table[3000])")
        module = make("cuModuleLoadData", wide)
        launch(make("cuModuleGetFunction", module, b"wide_takes_1000ns"), 20)
    """)
    assert track.query()[0]["device_mean_ns"] == 1000


def test_merged_rows_weigh_by_launches_and_not_by_samples(track):
    track.workload("kernel=a_takes_5000ns launch=1000000 kernel=b_takes_5000000ns paced=1000")
    [row] = track.query("--by", "label")
    assert row["device_p50_ns"] == near(5000)
    assert row["device_total_ns"] == near(10e9)


def test_timing_all_and_off(track):
    track.workload("kernel=k launch=500", "--timing=all")
    row = track.kernels()["k"]
    assert row["samples"] + track.session()["problems"].get("sample_discarded", 0) == 499
    assert row["device_p99_ns"] == near(5000)

    done = track.cuda(
        'launch(function("k"), 500); assert library.standin_gates_queued() == 0', "--timing=off"
    )
    row = track.kernels()["k"]
    assert (row["samples"], row["timed_launches"]) == (0, 0)
    assert [row[f"device_{name}_ns"] for name in ("total", "mean", "p50", "p99")] == [None] * 4
    assert "timing was off" in done.stderr


def test_a_full_launch_queue_still_gives_times(track):
    track.cuda("""
        launch(function("first"))
        library.standin_hold_device(1, 8000)  # longer than the watchdog waits
        launch(function("k_takes_30000ns"), 20)
        library.standin_hold_device(0, 0)
    """)
    assert track.kernels()["k_takes_30000ns"]["device_p50_ns"] == near(30000)
    assert track.problems() == {}


@pytest.mark.parametrize("pause", [0, 0.2], ids=["by events", "by stamps"])
def test_the_watchdog_frees_a_launch_that_blocks_and_timing_backs_off(track, pause):
    track.cuda(
        f"""
        handle = function("k")
        launch(handle)
        time.sleep({pause})
        library.standin_make_launches_block()
        began, before = time.monotonic(), library.standin_gates_queued()
        launch(handle, 5000)
        assert library.standin_gates_queued() - before <= 5 + 2 * (time.monotonic() - began)
        """,
        "--timing=all",
    )
    row = track.kernels()["k"]
    assert (row["launches"], row["samples"], row["device_mean_ns"]) == (5001, 0, None)
    assert track.session()["problems"]["sample_discarded"] > 0


def test_a_thread_that_waits_for_the_device_cannot_deadlock_a_gate(track):
    track.cuda(
        """
        handle, done = function("k_takes_8000ns"), threading.Event()
        launch(handle, 10)
        def free():
            while not done.wait(0.0005):
                library.cuMemFree_v2(ctypes.c_uint64(0))
        threading.Thread(target=free).start()
        for _ in range(3000):
            launch(handle)
            time.sleep(0.0001)
        done.set()
        """,
        "--timing=all",
    )
    row = track.kernels()["k_takes_8000ns"]
    assert (row["launches"], row["device_mean_ns"]) == (3010, 8000)


def test_another_threads_kernel_never_gets_into_a_sample(track):
    track.cuda(
        """
        slow, intruder = function("blocks_host_takes_2000ns"), function("takes_900000ns")
        launch(intruder)
        library.standin_hold_device(1, 0)
        for _ in range(5):
            def victim():
                call("cuCtxSetCurrent", context)
                launch(slow)
            thread = threading.Thread(target=victim)
            thread.start()
            while not library.standin_host_is_blocked():
                time.sleep(0.001)
            launch(intruder)
            library.standin_unblock_host()
            thread.join()
        library.standin_hold_device(0, 0)
        """,
        "--timing=all",
    )
    assert track.kernels()["blocks_host_takes_2000ns"]["samples"] == 0
    assert track.session()["problems"]["sample_discarded"] >= 4


@pytest.mark.parametrize(
    "name",
    [
        "ncclDevKernel_AllReduce",
        "_ZN4vllm26cross_device_reduce_1stageI6__halfLi2EEEvPNS_8RankDataE",
        "_ZN12_GLOBAL__N_126one_shot_all_reduce_kernelIfLi16ELi2EEEvPPT_",
        "_ZN4c10d16symmetric_memory14barrier_kernelEPPjiiim",
        "_Z24barrier_on_stream_kernelii",
        "_ZN7deep_ep12internode_ll8dispatchILb1EEEvPv",
        "my_exchange",
    ],
)
def test_collectives_are_never_gated_and_count_as_waiting(track, name):
    source = f"""
        launch(function("all_reduce_locally"))
        gates = library.standin_gates_queued()
        launch(function("{name}"), 100)
        assert library.standin_gates_queued() == gates
        launch(function("all_reduce_locally"), 9)
    """
    track.cuda(source, env={"TRACK_COLLECTIVES": "other*,my_ex*"})
    local, collective = track.query()
    assert (local["kernel"], local["device_total_ns"]) == ("all_reduce_locally", 50_000)
    assert (collective["timing"], collective["device_total_ns"]) == ("waiting", None)
    assert collective["waiting_total_ns"] > 0


@pytest.mark.parametrize("stamps", ["auto", "off"])
def test_a_launch_behind_a_backlog_is_timed_with_no_gate(track, stamps):
    track.env["TRACK_STREAM_STAMPS"] = stamps
    track.cuda(
        """
        handle = function("k_takes_30000ns")
        other = function("other")
        launch(handle, 2)
        time.sleep(0.2)  # for the calibration to be read
        library.standin_hold_device(1, 300)
        gates = library.standin_gates_queued()
        for _ in range(150):
            launch(handle)
            launch(other)
        assert library.standin_gates_queued() - gates < 150
        library.standin_hold_device(0, 0)
        """,
        "--timing=all",
    )
    row = track.kernels()["k_takes_30000ns"]
    assert (row["device_mean_ns"], row["samples"] > 120) == (pytest.approx(30000, abs=1), True)


def test_a_gate_that_opens_before_the_device_gets_there_has_the_backlogs_constant(track):
    track.cuda(
        """
        handle, other = function("k_takes_30000ns"), function("other")
        launch(other, 2)
        launch(handle, 2)
        time.sleep(0.2)  # for the calibration to be read
        for is_busy in (0, 1) * 10:
            library.standin_hold_device(is_busy, 0)
            launch(other)
            launch(handle)
        library.standin_hold_device(0, 0)
        """,
        "--timing=all",
        env={"TRACK_STREAM_STAMPS": "off"},
    )
    assert track.kernels()["k_takes_30000ns"]["device_mean_ns"] == pytest.approx(30000, abs=1)


def test_a_long_stall_keeps_no_kernel_from_its_median_and_gets_no_note(track):
    done = track.cuda("""
        slow = function("held_up")
        launch(slow)
        library.standin_hold_device(0, 150_000)
        launch(slow)
        library.standin_hold_device(0, 0)
        for index in range(7):
            launch(function(f"k{index}"), 2001)
    """)
    assert [row["device_p50_ns"] for row in track.query("--kernel", "k?")] == [near(5000)] * 7
    assert track.session()["problems"]["sample_discarded"] >= 1
    assert "note" not in done.stderr


def test_a_short_run_has_times_though_its_calibration_was_held_up(track):
    track.cuda("""
        handle = function("k")
        library.standin_delay_one_launch(3)  # the first behind a gate
        launch(handle, 20)
        os._exit(0)
    """)
    assert track.kernels()["k"]["device_p50_ns"] == near(5000)


def test_setting_up_in_a_second_green_context_waits_for_no_kernel(track):
    # The stand-in ends the process if the shim loads its module while a kernel runs.
    track.cuda("""
        library.standin_hold_device(1, 0)
        for name in "first", "second":
            green = make("cuGreenCtxCreate", None, 0, 1)
            call("cuCtxSetCurrent", make("cuCtxFromGreenCtx", green))
            launch(function(name), 20)
        library.standin_hold_device(0, 0)
        call("cuGreenCtxDestroy", green)
    """)
    assert [row["device_p50_ns"] for row in track.query()] == [near(5000)] * 2


def test_timing_goes_on_after_a_context_is_detached(track):
    track.cuda("""
        for name in "first", "second":
            made = make("cuCtxCreate_v2", 0, 0)
            call("cuCtxDetach", make("cuCtxAttach", 0))
            launch(function(name), 20)
            call("cuCtxDetach", made)
    """)
    assert [row["device_p50_ns"] for row in track.query()] == [near(5000)] * 2


@pytest.mark.parametrize(
    ("driver", "cause"),
    [
        ("standin", "refuses cuStreamWaitValue32, with error 801"),
        ("standin-without-waits", "lacks cuStreamWaitValue32"),
    ],
)
def test_a_driver_that_cannot_gate_is_named_as_the_cause(track, driver, cause):
    source = 'library.standin_refuse_waits(); launch(function("k"), 100)'
    done = track.cuda(source, env={"LD_LIBRARY_PATH": TESTING / driver})
    assert (track.counts(), track.kernels()["k"]["device_total_ns"]) == ({"k": 100}, None)
    assert cause in done.stderr
    assert done.stderr.count("note:") == 1


def test_the_legacy_stream_is_left_alone_while_a_blocking_stream_is_captured(track):
    track.cuda(
        """
        handle, capturing = function("k"), stream(blocking=True)
        launch(handle, 2)
        call("cuStreamBeginCapture_v2", capturing, 0)
        assert library.cuLaunchKernel(handle, *[1] * 6, 0, None, None, None) == 906
        """,
        "--timing=all",
    )
    assert track.counts() == {"k": 2}


def test_the_shim_neither_waits_nor_loads_and_a_blocked_launch_blocks_no_other(track):
    # The stand-in ends the process if the shim synchronises, creates a context or forces a load.
    track.cuda(
        """
        stuck, free, other = kernel("blocks_host"), kernel("free"), stream()
        def block():
            call("cuCtxSetCurrent", context)
            launch(stuck, 2)
        thread = threading.Thread(target=block)
        thread.start()
        for _ in range(2):  # its first launch, and then a timed one
            while not library.standin_host_is_blocked():
                time.sleep(0.001)
            launch(free, 500, on=other)
            library.standin_unblock_host()
        thread.join()
        assert library.standin_retains() == 1
        assert library.standin_waits() == 0
        """,
        "--timing=all",
    )
    assert track.counts() == {"blocks_host": 2, "free": 1000}
