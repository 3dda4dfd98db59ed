"""The times of kernels inside graphs, and that a twin does exactly what its graph would have."""

import json

import pytest
from harness import TESTING
from synthetic import load_processes

# `through_twin` replays until both the twin and the graph itself have run, and checks that every
# replay did the same work. It returns the digest of that work.
HELPERS = """
    library.standin_work_digest.restype = ctypes.c_uint64
    def through_twin(executable, times=3, on=None):
        digests, plain, deadline = set(), 0, time.monotonic() + 60
        library.standin_work_digest()
        while times > 0 or plain < 3:
            assert time.monotonic() < deadline, "no twin ran"
            for _ in range(3):
                stamps = library.standin_stamps_run()
                replay(executable, on=on)
                digests.add(library.standin_work_digest())
                times -= library.standin_stamps_run() > stamps
                plain += library.standin_stamps_run() == stamps
            time.sleep(0.005)
        assert len(digests) == 1, "the twin did other work"
        return digests.pop()
    def without_twin(executable):
        stamps = library.standin_stamps_run()
        for _ in range(30):
            replay(executable)
            time.sleep(0.005)
        assert library.standin_stamps_run() == stamps
    def until(condition):
        deadline = time.monotonic() + 60
        while not condition():
            assert time.monotonic() < deadline
            time.sleep(0.005)
"""


def run(track, source, *options, **keywords):
    indented = "\n".join(line.removeprefix("    ") for line in source.splitlines())
    return track.cuda(HELPERS + indented, *options, **keywords)


def near(ns):
    return pytest.approx(ns, rel=0.02)


def graph_row(track, *arguments):
    [row] = [row for row in track.query(*arguments) if row["kind"] == "graph"]
    return row


def test_each_kernel_has_its_time_in_the_default_mode_and_nothing_counts_twice(track):
    done = run(
        track,
        """
        long, short = function("long_takes_300000ns"), kernel("short_takes_2000ns")
        on = stream()
        launch(long, 2)
        captured = capture(on, lambda: (launch(short, 200, on=on), launch(long, on=on)))
        through_twin(instantiate(captured), on=on)
        """,
    )
    rows, graph = track.kernels(), graph_row(track)
    long, short, replays = (
        rows["long_takes_300000ns"],
        rows["short_takes_2000ns"],
        graph["launches"],
    )
    assert (long["in_graph_p50_ns"], short["in_graph_p50_ns"]) == (near(300_000), near(2000))
    assert long["in_graph_total_ns"] == near(replays * 300_000)
    assert short["in_graph_total_ns"] == near(replays * 400_000)
    assert (long["device_total_ns"], short["device_total_ns"]) == (600_000, None)
    assert graph["device_total_ns"] == replays * 700_000
    assert (graph["graph_main_kernel"], graph["graph_kernels"]) == ("short_takes_2000ns", 201)
    assert "note" not in done.stderr

    lines = track.ctl("query").stdout.splitlines()[2:]
    assert [line[:32].rstrip() for line in lines] == [
        "graph of 201: short_takes_2000ns",
        "  short_takes_2000ns",
        "  long_takes_300000ns",
        "long_takes_300000ns",
    ]
    track.ctl("export", "--format", "hatchet", "-o", "p.hatchet")
    leaves = json.loads((track.root / "p.hatchet").read_text())[0]["children"][0]["children"]
    times = {leaf["frame"]["name"]: leaf["metrics"].get("time (ns)", 0) for leaf in leaves}
    assert sum(times.values()) == near(replays * 700_000 + 600_000)
    assert times["short_takes_2000ns"] == near(replays * 400_000)
    assert "short_takes_2000ns" in track.ctl("top", "--frames=1").stdout.splitlines()[4]


@pytest.mark.parametrize(
    ("stamp_ns", "gap_ns"),
    [(640, 0), (760, 0), (990, 350), (2100, 0)],
    ids=["usual", "lower clock", "longer gaps", "with a fence"],
)
def test_a_longer_gap_between_nodes_is_no_part_of_a_kernel(track, stamp_ns, gap_ns):
    node, replay, stamps, alone = 1, 2, 5, 7  # Row's kinds, and TimingMethods
    rounds = {"stamp_pair_ns": [900, 640, 700, 640, 800], "stamped_kernel_ns": [2200] * 5}
    process = {
        "devices": {"number": 1, "backend": "cuda", "name": "H200"},
        "calibrations": {"device": 1, **rounds},
        "functions": {"number": 1, "name": "k"},
        "graphs": {"number": 1, "kernel_nodes": 1},
        "rows": [
            {"number": 1, "kind": replay, "graph": 1, "device": 1},
            {"number": 2, "kind": node, "graph": 1, "device": 1, "function": 1},
        ],
        "counts": {"rows": [1, 2], "launches": [3, 3]},
        "samples": {
            "rows": [1, 2] * 3,
            "raw_ns": [stamp_ns, 1500 + stamp_ns + gap_ns] * 3,
            "methods": [alone, stamps] * 3,
            "weights": [1] * 6,
        },
    }
    load_processes(track, [process])
    assert track.kernels()["k"]["in_graph_total_ns"] == 3 * 1500


def test_a_twin_follows_every_kind_of_update(track):
    run(
        track,
        """
        a, b = function("a_takes_argument"), kernel("b_takes_argument")
        class Fill(ctypes.Structure):
            _fields_ = [("place", c_size_t * 2), ("value", c_uint), ("rest", c_uint * 5)]
        def inner(value):
            return graph(node(a, 2, value), node(b, 3, value))[0]
        def build(first, value, fill, priority=0):
            made, nodes = graph(first, inner(value))
            call("cuGraphKernelNodeSetAttribute", nodes[0], 8, (ctypes.c_int * 16)(priority))
            nodes.append(add_node("MemsetNode", made, nodes[-1:], byref(Fill(value=fill)), context))
            return made, nodes
        source, (top, child, fill) = build(node(a, 1, 1000), 2000, 1, priority=-1)
        executable = instantiate(source)
        outcome, last = (c_void_p * 3)(), node(a, 9, 70000)
        changes = [
            ("cuGraphUpload", None),
            ("cuGraphExecKernelNodeSetParams_v2", top, byref(node(a, 1, 3000))),
            ("cuGraphExecKernelNodeSetParams_v2", top, byref(node(b, 5, 3000))),
            ("cuGraphExecMemsetNodeSetParams", fill, byref(Fill(value=2)), context),
            ("cuGraphExecChildGraphNodeSetParams", child, inner(4000)),
            ("cuGraphNodeSetEnabled", top, 0),
            ("cuGraphExecUpdate_v2", build(node(b, 5, 5000), 6000, 3, priority=-1)[0], outcome),
            ("cuGraphNodeSetEnabled", top, 1),
            ("cuGraphExecUpdate_v2", build(node(b, 5, 5000), 6000, 3)[0], outcome),
            ("cuGraphExecNodeSetParams", top, byref(NodeParams(kernel=last))),
        ]
        digests = []
        for name, *rest in changes:
            call(name, executable, *rest)
            digests.append(through_twin(executable))
        assert len(set(digests)) == len(changes)
        """,
        "--timing=all",
    )
    [last] = [row for row in track.query() if row["grid"] == [9, 1, 1]]
    assert last["in_graph_p50_ns"] == near(70_000)
    assert track.problems() == {}


def test_an_update_before_every_replay_is_followed(track):
    run(
        track,
        """
        a = function("a_takes_argument")
        source, [top] = graph(node(a, 1, 1))
        executable, reference = instantiate(source), make("standin_instantiate", source)
        library.standin_work_digest()
        value, deadline = 0, time.monotonic() + 60
        while library.standin_stamps_run() < 100:
            assert time.monotonic() < deadline
            value += 1
            digests = set()
            for each in executable, reference:
                call("cuGraphExecKernelNodeSetParams_v2", each, top, byref(node(a, 1, value)))
                replay(each)
                digests.add(library.standin_work_digest())
            assert len(digests) == 1
        """,
        "--timing=all",
    )


def test_branches_that_overlap_say_how_far(track):
    done = run(
        track,
        """
        made, [first] = graph(node(function("first_takes_10000ns")))
        sides = [node(function(f"{name}_takes_90000ns")) for name in "ab"]
        sides = [add_node("KernelNode_v2", made, [first], byref(side)) for side in sides]
        add_node("KernelNode_v2", made, sides, byref(node(function("last_takes_20000ns"))))
        through_twin(instantiate(made))
        """,
    )
    medians = {name[:1]: row["in_graph_p50_ns"] for name, row in track.kernels().items()}
    assert medians == {
        "f": near(10_000),
        "a": near(90_000),
        "b": near(90_000),
        "l": near(20_000),
        "g": None,
    }
    assert graph_row(track)["device_p50_ns"] == near(120_000)
    assert "its kernels' times add up to 175% of its own" in done.stderr


@pytest.mark.parametrize(
    ("change", "flags", "reason"),
    [
        ("add_node('Node', made, nodes, byref(NodeParams(10)))", 0, "allocates or frees memory"),
        ("add_node('Node', made, nodes, byref(NodeParams(13)))", 0, "a conditional node"),
        (
            "call('cuGraphKernelNodeSetAttribute', nodes[0], 13, (c_uint * 16)(1))",
            0,
            "the device may change",
        ),
        ("pass", 4, "the device may launch it"),
        ("pass", 64, "a flag that trackd does not know"),
    ],
)
def test_a_graph_that_cannot_have_a_twin_says_why(track, change, flags, reason):
    done = run(
        track,
        f"""
        made, nodes = graph(node(function("k")))
        {change}
        without_twin(instantiate(made, {flags}))
        """,
    )
    row = graph_row(track)
    assert (row["device_p50_ns"], track.kernels()["k"]["in_graph_total_ns"]) == (near(5000), None)
    assert reason in row["graph_note"]
    assert reason in done.stderr


def test_an_old_driver_is_named_as_the_cause(track):
    source = 'without_twin(instantiate(graph(node(function("k")))[0]))'
    done = track.cuda(HELPERS + "    " + source, env={"LD_LIBRARY_PATH": TESTING / "standin-old"})
    assert "older than CUDA 12.4" in done.stderr


def test_a_graph_that_only_the_device_launches_is_not_missed_in_silence(track):
    done = track.cuda('instantiate(graph(node(function("body")))[0], 4); launch(function("k"))')
    assert "a graph that the device may launch" in done.stderr


def test_a_collective_is_waiting_and_the_rest_of_its_graph_is_not(track):
    run(
        track,
        """
        names = "a_takes_40000ns", "ncclDevKernel_takes_900000ns", "b_takes_10000ns"
        gates = (launch(function("first")), library.standin_gates_queued())[1]
        through_twin(instantiate(graph(*(node(function(name)) for name in names))[0]))
        assert library.standin_gates_queued() == gates
        """,
    )
    graph, collective = graph_row(track), track.kernels()["ncclDevKernel_takes_900000ns"]
    assert (graph["device_total_ns"], graph["waiting_total_ns"]) == (
        near(graph["launches"] * 50_000),
        None,
    )
    assert collective["waiting_total_ns"] == near(graph["launches"] * 900_000)
    assert collective["in_graph_total_ns"] is None


def test_a_graphs_objects_outlive_its_twins_launch_and_no_longer(track):
    run(
        track,
        """
        freed = []
        destructor = ctypes.CFUNCTYPE(None, c_void_p)(freed.append)
        made = graph(node(function("k")))[0]
        owned = make("cuUserObjectCreate", None, destructor, 1, 1)
        call("cuGraphRetainUserObject", made, owned, 1, 1)
        executable = instantiate(made)
        call("cuGraphDestroy", made)
        through_twin(executable)
        def twin_alone_is_queued():
            library.standin_hold_device(0, 0)
            time.sleep(0.03)
            library.standin_hold_device(1, 0)
            stamps = library.standin_stamps_run()
            replay(executable)
            return library.standin_stamps_run() > stamps
        until(twin_alone_is_queued)
        call("cuGraphExecDestroy", executable)
        time.sleep(0.05)
        assert not freed
        library.standin_hold_device(0, 0)
        until(lambda: freed and library.standin_execs_live() == 0)
        """,
        "--timing=all",
    )


def test_no_twin_is_made_from_what_the_program_has_destroyed(track):
    # The stand-in ends the process if one is.
    done = run(
        track,
        """
        for _ in range(50):
            module, handle = load("k")
            executable = instantiate(graph(node(handle))[0])
            replay(executable, 3)
            call("cuModuleUnload", module)
        made, nodes = graph(node(function("with_event")))
        event = make("cuEventCreate", 0)
        add_node("EventRecordNode", made, nodes, event)
        executable = instantiate(made)
        call("cuEventDestroy_v2", event)
        without_twin(executable)
        other = make("cuCtxCreate_v2", 0, 0)
        through_twin(instantiate(graph(node(function("gone_takes_7000ns")))[0]))
        call("cuCtxDestroy_v2", other)
        time.sleep(0.05)
        """,
    )
    assert "an event that it uses was destroyed" in done.stderr
    assert track.kernels()["gone_takes_7000ns"]["in_graph_p50_ns"] == near(7000)


def test_a_graph_that_is_replayed_no_more_leaves_no_upload_behind(track):
    run(
        track,
        """
        handle = function("k")
        for nodes, is_busy in ((20, False), (20, True), (2500, False)):
            library.standin_hold_device(is_busy, 0)
            for _ in range(2):
                live = library.standin_execs_live()
                executable = instantiate(graph(*[node(handle)] * nodes)[0])
                replay(executable, 3)
                until(lambda: library.standin_execs_live() == live + 2)
                time.sleep(0.03)
                assert library.standin_idle_uploads() == 0
            library.standin_hold_device(0, 0)  # a quick twin may have had the third replay
            through_twin(executable, times=1)
        """,
        "--timing=all",
        env={"TRACK_GRAPH_MEMORY": "100"},
    )


def test_a_large_twin_is_not_uploaded_behind_the_hosts_work_and_runs_as_soon_as_it_can(track):
    run(
        track,
        """
        executable = instantiate(graph(*[node(function("k"))] * 2500)[0])
        replay(executable)
        library.standin_hold_device(1, 0)
        launch(function("busy"))
        until(lambda: replay(executable) or library.standin_idle_uploads() == 1)
        library.standin_hold_device(0, 0)
        until(lambda: replay(executable) or library.standin_stamps_run() > 0)
        assert (library.standin_idle_uploads(), library.standin_largest_waiting_launch()) == (0, 0)
        """,
    )
    assert track.kernels()["k"]["in_graph_p50_ns"] == near(5000)


def test_twins_take_turns_within_their_memory_and_each_graph_gets_its_times(track):
    run(
        track,
        """
        handles = [function(f"k{index}_takes_{index + 1}000ns") for index in range(12)]
        executables = [instantiate(graph(*[node(handle)] * 20)[0]) for handle in handles]
        for executable in executables:
            through_twin(executable)
            assert library.standin_execs_live() <= len(executables) + 3
        """,
        env={"TRACK_GRAPH_MEMORY": "1"},
    )
    medians = [track.kernels()[f"k{n}_takes_{n + 1}000ns"]["in_graph_p50_ns"] for n in range(12)]
    assert medians == [near(1000 * (n + 1)) for n in range(12)]


def test_a_graph_too_large_for_that_memory_names_the_variable(track):
    done = run(
        track,
        """
        without_twin(instantiate(graph(*[node(function("k"))] * 300)[0]))
        """,
        env={"TRACK_GRAPH_MEMORY": "1"},
    )
    assert "TRACK_GRAPH_MEMORY" in done.stderr


def test_a_graph_with_too_many_events_to_watch_has_no_twin(track):
    done = run(
        track,
        """
        made, nodes = graph(node(function("k")))
        for _ in range(257):
            add_node("EventRecordNode", made, nodes, make("cuEventCreate", 0))
        without_twin(instantiate(made))
        """,
    )
    assert "more than 256 events" in done.stderr


def test_compare_sees_a_short_kernel_of_a_large_graph_become_a_tenth_slower(track):
    """A decoding model's top kernel is like this one, and too small a part to move the total."""
    for label, ns in ("a", 8000), ("same", 8150), ("slow", 8800):
        source = f"""
        others = [node(function(f"other{{n}}_takes_5000ns")) for n in range(99)]
        library.standin_set_kernel_ns(ctypes.c_uint64({ns}))
        tops = [node(function("top"))] * 8
        through_twin(instantiate(graph(*others, *tops)[0]), times=12)
        synchronize()
        """
        run(track, source, f"--label={label}")
    rows = track.rows("compare", "a", "slow", "--metric=device")
    slower = [row for row in rows if row["scope"] == "kernel" and row["verdict"] == "slower"]
    assert [(row["kernel"], round(row["change_percent"] / 10)) for row in slower] == [("top", 1)]
    rows = track.rows("compare", "a", "same", "--metric=device")
    assert {row["verdict"] for row in rows if row["scope"] == "kernel"} == {"noise"}
