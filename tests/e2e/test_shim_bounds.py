"""What grows in a recorded process has a bound, and counts stay exact past it."""

import contextlib
import re
from collections import Counter

import pytest
from harness import SERVE, SHIM, anonymous_kb, finish, frame, reach, resume, wait_until
from raw_client import listen, receive

pytestmark = pytest.mark.unsanitized
UNTIMED = "--timing=off", "--quiet"


def notes(track):
    return track.ctl("query", "--by=session").stderr


def test_params_and_then_labels_give_way_before_any_launch(track):
    track.serve("kernels=1 labels=70000,300 name=late steps=1000,1", *UNTIMED)
    assert track.counts() == {"kernel_0_takes_20000ns": 70000, "late": 1000}
    assert set(track.problems()) == {"params_dropped", "bad_label"}
    assert "first 16 MiB of labels" in notes(track)
    assert "more than 65536 labels" in notes(track)


def test_long_labels_leave_room_for_kernels(track):
    track.cuda(
        """
        early = function("early")
        for index in range(21000):
            push_label(f"{index:01000}"), launch(early), pop_label()
        launch(function("late"), 3)
        """,
        *UNTIMED,
    )
    assert track.counts() == {"early": 21000, "late": 3}
    assert "more than 20 MiB of labels" in notes(track)


def test_long_names_are_shortened_and_each_kernel_keeps_its_row(track):
    track.serve("modules=6000,4000 name=late steps=10,1", *UNTIMED)
    counts = track.counts()
    assert counts.pop("late") == 10
    assert list(counts.values()) == [1] * 6000
    assert {len(name) for name in counts} == {4004, 128}
    assert "past 16 MiB of kernels" in notes(track)


def test_kernels_past_the_last_limit_are_counted_together(track):
    track.serve("modules=4200,4000 modules=131000,124", *UNTIMED)
    assert (track.session()["launches"], track.session()["dropped"]) == (135200, 0)
    merged = track.problems()["kernels_merged"]
    assert track.counts("--kernel", "(other kernels)") == {"(other kernels)": merged}
    assert "in 32 MiB at most" in notes(track)


def megabytes(done):
    return float(re.findall(r"anon +([\d.]+) MB", done.stdout)[-1])


def test_graphs_past_their_limit_share_rows_and_each_kernel_keeps_its_count(track):
    steps = "kernels=300 graphs=2000,100,1 name=late graphs=5,200 push=inner steps=1,1"
    assert megabytes(track.serve(steps, *UNTIMED)) < 25
    counts = track.counts()
    assert counts.pop("late") == 5 * 200 * 3 + 1
    assert sum(counts.values()) == 2000 * 100 * 3
    assert track.session()["launches"] == 2000 * 100 * 3 + 3001
    rows = track.query("--by=kernel")
    assert sum(row["launches"] for row in rows if row["kind"] != "kernel") == 2005 * 3
    assert len(rows) < 1900
    assert list(track.problems()) == ["graphs_merged"]
    assert "131072 kernels in all" in notes(track)


def test_a_graph_under_ever_new_labels_keeps_to_the_row_limit(track):
    track.cuda(
        """
        kernel = function("k")
        executable = instantiate(graph(*(node(kernel, 1 + grid) for grid in range(1000)))[0])
        for index in range(300):
            push_label(str(index)), replay(executable), pop_label()
        """,
        *UNTIMED,
    )
    counts = track.counts(by="label")
    assert sorted(counts.values()) == [1000] * 261 + [39 * 1000]
    assert "a process keeps 262144 rows" in notes(track)


def test_a_child_stores_only_what_it_uses(track):
    steps = "kernels=300 fill=20 labels=20,1000 push=outer push=inner forks=3,1 forks=2,2"
    track.serve(steps, "--output=out", *UNTIMED)
    *children, parent = sorted(file.stat().st_size for file in (track.root / "out").iterdir())
    assert (len(children), max(children) < 2000, parent > 200_000) == (6, True, True)
    track.ctl("import", "out")
    [row] = track.query("--label=serve/outer/inner")
    assert (row["kernel"], row["launches"]) == ("kernel_0_takes_20000ns", 3)
    assert track.session()["launches"] == 12003


@pytest.mark.parametrize("daemon_lags", [False, True])
def test_153600_rows_take_20_mb(track, daemon_lags):
    track.start_daemon()
    steps = "kernels=300 pause=a fill=512 steps=100,512 pause=b"
    process = track.start([SERVE, *steps.split()], env={"LD_PRELOAD": SHIM, "QUIET": 1})
    reach(process, "a")
    before = anonymous_kb(process.pid)
    with track.daemon_paused() if daemon_lags else contextlib.nullcontext():
        resume(process), reach(process, "b")
        if daemon_lags:
            wait_until(lambda: any(track.directory.glob("spool/*")), "batches have piled up")
    wait_until(lambda: [s["launches"] for s in track.rows("sessions")] == [183600], "it is stored")
    wait_until(lambda: (anonymous_kb(process.pid) - before) * 1024 < 20e6, "its batches are freed")
    resume(process), finish(process)


def test_counts_are_exact_with_more_rows_in_turn_than_a_threads_table_holds(track):
    """The handles are then given to other kernels, which are launched in the same order."""
    track.cuda(
        """
        def sweep(handles):
            call("cuCtxSetCurrent", context)
            for grid in range(1, 1001):
                for handle in handles:
                    launch(handle, grid=(grid, 1, 1))
        for name in "ab":
            modules, handles = zip(*(load(f"{name}{index}") for index in range(26)))
            sweep(handles), sweep(handles)
            other = threading.Thread(target=sweep, args=[handles])
            other.start(), sweep(handles), other.join()
            for module in modules:
                call("cuModuleUnload", module)
        """,
        *UNTIMED,
    )
    assert track.counts() == {f"{name}{index}": 4000 for name in "ab" for index in range(26)}
    assert {row["launches"] for row in track.query("--by=grid")} == {52 * 4}


def take_rows(listener, rows):
    """Plays the daemon until it has that many counts. Gives what it was told, and in what sizes."""
    defined, counted, sizes = Counter(), Counter(), []
    with listener.accept()[0] as connection:
        receive(connection)
        connection.sendall(frame('welcome { protocol: 1 version: "0" }'))
        while len(counted) < rows:
            batch = receive(connection)
            if batch.startswith("request"):  # sent before the welcome was read
                continue
            numbers = re.findall(r"^  rows \{\n    number: (\d+)", batch, re.M)
            defined.update(numbers)
            sizes.append(len(numbers))
            for counts in re.findall(r"^  counts \{([^}]*)", batch, re.M):
                counted.update(re.findall(r"rows: (\d+)", counts))
            number = re.search(r"number: (\d+)", batch)[1]
            connection.sendall(frame(f"ack {{ batch: {number} }}"))
    return defined, sizes


def test_a_reconnect_says_each_row_again_in_pieces(track):
    env = {
        "LD_PRELOAD": SHIM,
        "QUIET": 1,
        "TRACK_TIMING": "off",
        "TRACK_SOCKET": track.root / "mock.sock",
    }
    process = track.start([SERVE, "kernels=300", "fill=100", "pause=a"], env=env)
    reach(process, "a")
    wait_until(
        lambda: sum(file.stat().st_size for file in track.directory.glob("spool/*")) > 900_000,
        "the rows are spooled",
    )
    with listen(track) as listener:
        defined, sizes = take_rows(listener, 30000)
    assert len(defined) == 30000
    assert max(sizes) < 6000
    assert sum(defined.values()) < 2 * 30000
    resume(process), finish(process)


def test_a_graph_that_is_updated_node_by_node_is_described_once_for_each_replay(track):
    track.serve("kernels=1 updates=2000,4", *UNTIMED)
    rows = [row for row in track.query("--by=kernel,grid") if row["kind"] == "kernel"]
    assert sorted((row["grid"][0], row["launches"]) for row in rows) == [(2, 4000), (3, 4000)]


def test_timing_threads_sleep_between_rare_launches(track):
    done = track.cuda(
        """
        from pathlib import Path

        def wakes():
            tasks = [(task / "status").read_text() for task in Path("/proc/self/task").iterdir()]
            field = "\\nvoluntary_ctxt_switches:"
            return {text.split()[1]: int(text.partition(field)[2].split()[0]) for text in tasks}

        kernel = function("k_takes_20000ns")
        launch(kernel, 50), time.sleep(1.5)
        before = wakes()
        for _ in range(4):
            launch(kernel), time.sleep(0.5)
        print(*(wakes()[name] - before[name] for name in ("track-watchdog", "track-collect")))
        """,
        "--timing=all",
        "--quiet",
    )
    assert all(0 < int(wakes) <= 4 * 20 for wakes in done.stdout.split()), done.stdout
    assert len(done.stdout.split()) == 2
