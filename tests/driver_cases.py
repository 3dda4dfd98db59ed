"""Cases that hold on the stand-in and on a GPU alike. Both suites import them."""


def replays(track):
    return sorted(row["launches"] for row in track.query() if row["kind"] == "graph")


def test_every_launch_call_is_counted_by_every_route(track):
    track.cuda("""
        for suffix in ("", "_ptsz"):
            launch(function("by_dlsym"), 3, through="cuLaunchKernel" + suffix)
            handle = function("cooperative")
            call("cuLaunchCooperativeKernel" + suffix, handle, *[1] * 6, 0, None, None)
            config = LaunchConfig(2, 3, 4, 32, 1, 1)
            call("cuLaunchKernelEx" + suffix, byref(config), function("extended"), None, None)
        for flags in (0, 2):
            found = as_function(proc_address("cuLaunchKernel", flags=flags))
            assert found(kernel("by_proc_address"), *[1] * 6, 0, None, None, None) == 0

        # As the CUDA runtime does it: ask the old form for the new one, and that for the rest.
        zero, address = ctypes.c_uint64(0), c_void_p()
        call("cuGetProcAddress", b"cuGetProcAddress", byref(address), 12000, zero)
        assert as_function(address)(b"cuLaunchKernel", byref(address), 7000, zero, None) == 0
        assert as_function(address)(kernel("by_two_lookups"), *[1] * 6, 0, None, None, None) == 0
        synchronize()
    """)
    assert track.counts() == {
        "by_dlsym": 6,
        "cooperative": 2,
        "extended": 2,
        "by_proc_address": 2,
        "by_two_lookups": 1,
    }
    assert track.query("--kernel", "extended")[0]["grid"] == [2, 3, 4]


def test_both_kinds_of_handle_are_named_and_bad_calls_are_not_launches(track):
    track.cuda("""
        plain = function("a_function")
        launch(plain, 2)
        launch(kernel("a_kernel"), 3)
        assert library.cuLaunchKernel(None, *[1] * 6, 0, None, None, None) != 0
        assert library.cuLaunchKernelEx(None, plain, None, None) != 0
        for _ in range(5):
            assert library.cuLaunchKernel(plain, 0, *[1] * 5, 0, None, None, None) != 0
        synchronize()
    """)
    assert track.counts() == {"a_function": 2, "a_kernel": 3}
    assert track.problems() == {}


def test_a_reused_handle_gets_its_new_name(track):
    track.cuda("""
        for index in range(1, 6):
            module, handle = load(f"kernel{index}")
            launch(handle, index)
            synchronize()
            call("cuModuleUnload", module)
    """)
    assert track.counts() == {f"kernel{index}": index for index in range(1, 6)}


def test_captures_survive_pending_samples(track):
    track.cuda(
        """
        hold = getattr(library, "standin_hold_device", lambda *_: None)
        direct, captured = function("direct"), function("captured")
        side, capturing = stream(), stream()
        hold(1, 0)
        for _ in range(1000):
            launch(direct, on=side)
            def body():
                launch(captured, on=capturing)
                time.sleep(0.0003)
            call("cuGraphDestroy", capture(capturing, body))
        hold(0, 0)
        synchronize()
        """,
        "--timing=all",
    )
    assert track.counts() == {"direct": 1000}
    assert track.kernels()["direct"]["samples"] > 500


def test_contexts_come_and_go(track):
    track.cuda(
        """
        first, first_stream = function("first"), stream()
        for _ in range(3):
            other = make("cuCtxCreate_v2", 0, 0)
            launch(function("second"), 20)
            launch(first, 20, on=first_stream)  # while the other context is current
            synchronize()
            call("cuCtxDestroy_v2", other)
        synchronize()
        call("cuDevicePrimaryCtxReset_v2", 0)
        start()
        launch(function("after_reset"), 20)
        synchronize()
        """,
        "--timing=all",
    )
    assert track.counts() == {"first": 60, "second": 60, "after_reset": 20}
    assert all(row["samples"] > 5 for row in track.kernels().values())


def test_threads_streams_and_the_per_thread_stream_are_timed(track):
    track.cuda("""
        def work(handle, on, through):
            call("cuCtxSetCurrent", context)
            for _ in range(300):
                launch(handle, on=on, through=through)
                time.sleep(0.0002)
            synchronize()
        jobs = [(function(f"own{i}"), stream(), "cuLaunchKernel") for i in range(4)]
        jobs += [(function(f"per_thread{i}"), None, "cuLaunchKernel_ptsz") for i in range(4)]
        threads = [threading.Thread(target=work, args=job) for job in jobs]
        [thread.start() for thread in threads]
        [thread.join() for thread in threads]
    """)
    rows = track.kernels()
    assert [row["launches"] for row in rows.values()] == [300] * 8
    assert all(row["device_mean_ns"] for row in rows.values())


def test_a_capture_is_no_launch_and_each_replay_counts_its_kernels(track):
    track.cuda("""
        a, b, on = function("a"), kernel("b"), stream()
        launch(a, 2)
        synchronize()
        executable = instantiate(capture(on, lambda: (launch(a, 3, on=on), launch(b, on=on))))
        replay(executable, 50, on)
        synchronize()
    """)
    assert track.counts() == {"a": 152, "b": 50}
    rows = track.kernels()
    assert (rows["a"]["graph_launches"], rows["a"]["timed_launches"]) == (150, 2)
    assert rows["b"]["device_total_ns"] is None
    [graph] = [row for row in rows.values() if row["kind"] == "graph"]
    assert (graph["launches"], graph["timed_launches"]) == (50, 50)
    assert graph["device_p50_ns"] > 0
    assert track.session()["launches"] == 202
    held = {(r["graph"], r["kernel"]): r["launches"] for r in track.query("--by", "graph,kernel")}
    name = graph["kernel"]
    assert held == {(name, name): 50, (name, "a"): 150, (name, "b"): 50, (None, "a"): 2}


def test_built_graphs_with_children_follow_every_kind_of_update(track):
    track.cuda("""
        a, b, c, d = map(function, "abcd")
        def build(first, inner):
            return graph(node(first), graph(node(inner), graph(node(inner))[0])[0])
        source, (top, child) = build(a, b)
        executable = instantiate(source)
        replay(executable, 1)                      # a, 2 b
        call("cuGraphExecKernelNodeSetParams_v2", executable, top, byref(node(c, grid=7)))
        replay(executable, 10)                     # c, 2 b
        replacement = graph(node(d), graph(node(d))[0])[0]
        call("cuGraphExecChildGraphNodeSetParams", executable, child, replacement)
        replay(executable, 100)                    # c, 2 d
        call("cuGraphNodeSetEnabled", executable, top, 0)
        call("cuGraphExecUpdate_v2", executable, build(d, a)[0], byref((c_void_p * 3)()))
        replay(executable, 1000)                   # 2 a
        call("cuGraphNodeSetEnabled", executable, top, 1)
        call("cuGraphExecNodeSetParams", executable, top, byref(NodeParams(kernel=node(b))))
        replay(executable, 2)                      # b, 2 a
        synchronize()
    """)
    assert track.counts() == {"a": 2005, "b": 24, "c": 110, "d": 200}
    assert replays(track) == [1, 2, 10, 100, 1000]
    assert track.query("--kernel", "c")[0]["grid"] == [7, 1, 1]
    assert track.problems() == {}


def test_a_destroyed_graph_is_forgotten(track):
    track.cuda("""
        for times, name in enumerate("abc", 1):
            source = graph(node(function(name)))[0]
            executable = make("cuGraphInstantiateWithParams", source, byref((c_void_p * 4)()))
            call("cuGraphDestroy", source)
            replay(executable, times)
            synchronize()
            call("cuGraphExecDestroy", executable)
    """)
    assert track.counts() == {"a": 1, "b": 2, "c": 3}


def test_launch_blocking_is_counted_and_says_why_it_is_untimed(track):
    track.workload("kernel=k launch=100 sync", env={"CUDA_LAUNCH_BLOCKING": "1"})
    row = track.kernels()["k"]
    assert (row["launches"], row["samples"], row["device_total_ns"]) == (100, 0, None)
    assert "CUDA_LAUNCH_BLOCKING=1" in track.ctl("query").stderr
