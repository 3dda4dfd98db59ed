"""Every launch is counted once, under the right name."""

import signal

import pytest
from driver_cases import *  # noqa: F403
from harness import SHIM, TESTING, WORKLOAD, finish, reach, resume


def test_counts_are_exact_with_8_threads_and_across_fork(track):
    track.workload("kernel=k launch=7 threads=8 launch=20000 fork launch=1000")
    assert track.counts() == {"k": 7 + 8 * 20000 + 2 * 8 * 1000}
    session = track.session()
    assert (session["processes"], session["state"], session["dropped"]) == (2, "ended", 0)


@pytest.mark.unsanitized
def test_no_thread_of_the_shim_is_in_the_allocator_at_a_fork(track):
    track.ctl("status")
    env = {"LD_PRELOAD": f"{SHIM}:{TESTING / 'libunsafe_malloc.so'}"}
    track.call([WORKLOAD, "kernel=k", "forks=40"], env=env)
    assert track.counts() == {"k": 40 * 101}


@pytest.mark.parametrize("by_signal", [None, signal.SIGKILL])
def test_counts_are_exact_after_the_daemon_is_restarted(track, by_signal):
    process = track.start_workload(
        "kernel=before threads=8 launch=5000 pause=a kernel=away launch=3000 sleep=1200 pause=b "
        "launch=1000 kernel=after launch=500"
    )
    reach(process, "a")
    track.stop_daemon(by_signal)
    resume(process)
    reach(process, "b")
    assert track.session()["state"] == "running"
    resume(process)
    finish(process)
    assert track.counts() == {"before": 40000, "away": 32000, "after": 4000}
    session = track.session()
    assert (session["state"], session["exit_status"], session["missing_batches"]) == ("ended", 0, 0)


def test_a_plugin_that_links_the_driver_locally_is_counted(track):
    track.cuda(f"""
        plugin = ctypes.CDLL("{TESTING}/libplugin.so")
        assert plugin.plugin_finds_itself()
        assert plugin.plugin_launch(function("from_plugin")) == 0
    """)
    assert track.counts() == {"from_plugin": 1}


@pytest.mark.unsanitized
def test_another_interposer_keeps_working_and_nothing_is_doubled(track):
    done = track.workload("kernel=k launch=100", env={"LD_PRELOAD": TESTING / "libinterposer.so"})
    assert done.stdout == "interposer saw 100\n"
    assert track.counts() == {"k": 100}


def test_a_benchmarks_bypass_leaves_out_launches_and_says_so(track):
    track.cuda("""
        bypass = ctypes.CDLL(None).track_shim_bypass
        bypass(1)
        kernel = function("k")
        launch(kernel)
        bypass(0)
        launch(kernel)
    """)
    assert track.counts() == {"k": 1}
    assert list(track.problems()) == ["coverage_gap"]


def test_a_driver_that_cannot_name_handles_still_gives_names(track):
    track.cuda(
        """
        launch(function("a"), 2)
        launch(kernel("b"), 3)
        launch(make("cuKernelGetFunction", kernel("c")), 4)
        """,
        env={"LD_LIBRARY_PATH": TESTING / "standin-old"},
    )
    assert track.counts() == {"a": 2, "b": 3, "c": 4}


def test_an_unknown_variant_is_left_alone_and_reported(track):
    track.cuda("""
        def address(name):
            return ctypes.cast(getattr(library, name), c_void_p).value
        assert proc_address("cuLaunchKernel", 13000).value == address("cuLaunchKernel")
        assert proc_address("cuLaunchKernel", 13000, 2).value == address("cuLaunchKernel_ptsz")
        assert proc_address("cuGetProcAddress", 11030).value == address("cuGetProcAddress")
        assert proc_address("cuGetProcAddress", 12000).value == address("cuGetProcAddress_v2")

        future = proc_address("cuLaunchKernel", 14000)
        assert future.value == address("standin_future_launch")
        assert as_function(future)(41) == 42

        unchanged = as_function(proc_address("cuLaunchKernelEx", 14000))
        assert unchanged(byref(LaunchConfig(*[1] * 6)), function("k"), None, None) == 0
    """)
    assert track.counts() == {"k": 1}
    assert track.problems() == {"coverage_gap": 1}
    assert "cuLaunchKernel of CUDA 14.0" in track.ctl("query").stderr


def test_a_deprecated_launch_call_is_reported_as_a_gap(track):
    track.cuda('call("cuLaunchGrid", function("k"), 1, 1)')
    assert track.problems() == {"coverage_gap": 1}


def test_devices_and_sizes_beyond_32_bits(track):
    track.cuda("""
        first, first_stream = function("first"), stream()
        start(1)
        launch(function("second"), 5, grid=(2**31 - 1, 65535, 65535))
        launch(first, 5, on=first_stream)
    """)
    rows = {row["kernel"]: row for row in track.query("--by", "kernel,device,grid")}
    assert (rows["first"]["device"], rows["second"]["device"]) == (0, 1)
    assert rows["second"]["grid"] == [2**31 - 1, 65535, 65535]
    assert sorted(track.session()["gpus"]) == ["Stand-in 0", "Stand-in 1"]


@pytest.mark.unsanitized
def test_a_long_job_has_flat_memory_and_its_last_kernel_is_timed(track):
    done = track.workload(
        "kernel=busy launch=2000000 sleep=200 status=VmRSS launch=8000000 sleep=200 status=VmRSS "
        "kernel=late_takes_70000ns launch=10"
    )
    early_kb, late_kb = (int(line.split()[1]) for line in done.stdout.splitlines())
    assert late_kb - early_kb < 1024
    rows = track.kernels()
    assert rows["busy"]["launches"] == 10_000_000
    assert rows["late_takes_70000ns"]["device_p50_ns"] == pytest.approx(70000, rel=0.01)
    assert rows["late_takes_70000ns"]["samples"] >= 3
    assert "SAMPLES" in track.ctl("query").stdout


def test_replays_of_a_graph_never_seen_are_counted_and_its_kernels_are_said_to_be_unknown(track):
    track.cuda("""
        replay(make("standin_instantiate", graph(node(function("k_takes_9000ns")))[0]), 500)
    """)
    [row] = track.query()
    assert (row["kind"], row["launches"]) == ("graph", 500)
    assert row["device_p50_ns"] == pytest.approx(9000, rel=0.01)
    assert "its instantiation was not seen" in track.ctl("query").stderr


def test_a_conditional_node_marks_its_graph_incomplete(track):
    track.cuda("""
        source = graph(node(function("k")))[0]
        make("cuGraphAddNode", source, None, c_size_t(0), byref(NodeParams(type=13)))
        replay(instantiate(source), 4)
    """)
    assert track.counts() == {"k": 4}
    assert track.problems() == {"graph_incomplete": 1}


def test_a_graph_whose_grid_changes_for_ever_keeps_its_counts_in_bounded_rows(track):
    track.cuda("""
        handle = function("k")
        source, [only] = graph(node(handle))
        executable = instantiate(source)
        for grid in range(1, 3001):
            call("cuGraphExecKernelNodeSetParams_v2", executable, only, byref(node(handle, grid)))
            replay(executable)
    """)
    rows = track.query("--kernel", "k")
    assert (len(rows), sum(row["launches"] for row in rows)) == (1025, 3000)


def test_grids_past_1024_share_a_row(track):
    track.workload("kernel=k grids=20000 launch=40000")
    rows = track.query()
    assert len(rows) == 1025
    assert [row["launches"] for row in rows if row["grid"] is None] == [2 * (20000 - 1024)]


def test_only_the_chosen_kernels_are_recorded(track):
    track.cuda(
        """
        wanted, other = function("gemm_a"), function("other")
        launch(wanted, 3)
        launch(other, 4)
        replay(instantiate(graph(node(wanted), node(other))[0]), 10)
        replay(instantiate(graph(node(other))[0]), 10)
        """,
        "--kernel=nothing,gemm*",
    )
    assert sorted(row["launches"] for row in track.query("--by", "kernel")) == [10, 13]
    assert track.counts() == {"gemm_a": 13}


def test_labels_from_c_nest_and_bad_ones_are_counted(track):
    track.workload(
        "kernel=k launch=1 push=a launch=2 push=b launch=4 pop "
        "push= launch=8 pop pop pop launch=16",
        "--label=top",
    )
    assert track.counts(by="label") == {"top": 17, "top/a": 10, "top/a/b": 4}
    assert track.problems() == {"bad_label": 2}


def test_cpp_names_are_demangled_and_shortened_in_tables_only(track):
    symbol = "_ZN2at6native6kernelILi4EfEEviPT0_"
    track.workload(f"kernel={symbol} launch=1")
    [row] = track.query("--kernel", "*at::native*")
    assert (row["kernel"], row["symbol"]) == (
        "void at::native::kernel<4, float>(int, float*)",
        symbol,
    )
    assert (row["variant"], row["constexprs"]) == (None, None)
    assert "\nkernel<4, float> " in track.ctl("query").stdout


def test_a_very_long_cpp_name_is_demangled(track):
    track.cuda("""launch(function("_Z1kI" + "".join(f"5t{i:04}" for i in range(500)) + "Evv"))""")
    [name] = track.counts()
    assert name.startswith("void k<t0000, t0001, ")
    assert name.endswith("t0499>()")
