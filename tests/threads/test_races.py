"""Keeps every thread of the shim and the daemon busy. ./dev test runs it under ThreadSanitizer."""

import pytest
from harness import SHIM, TESTING, WORKLOAD, Track, finish, reach, resume


@pytest.fixture
def track():
    made = Track(LD_LIBRARY_PATH=TESTING / "standin", TSAN_OPTIONS="halt_on_error=1")
    yield made
    made.close()


@pytest.mark.parametrize("timing", ["sampled", "all"])
def test_launches_labels_queries_and_evictions_at_once(track, timing):
    daemon = track.start_daemon("--max-size=4M")
    rounds = " push=a kernel=k launch=2000 pop sleep=30 kernel=ncclKernel launch=50 sync" * 4
    steps = f"threads=4 grids=300 {rounds} pause=done".split()
    env = {"LD_PRELOAD": SHIM, "TRACK_TIMING": timing, "TRACK_CAPTURE": "callsites"}
    for _ in range(4):
        jobs = [track.start([WORKLOAD, *steps], env=env) for _ in range(3)]
        for command in "query", "status", "sessions", "query --all", "pin --until=1d":
            track.ctl(*command.split(), status=None)
        for job in jobs:
            reach(job, "done")
        for job in jobs:
            resume(job)
            assert finish(job)[1] == ""
        assert track.counts() == {"k": 32_000, "ncclKernel": 800}
    daemon.terminate()
    assert "Sanitizer" not in finish(daemon)[1]


def test_twins_are_built_run_and_destroyed_while_threads_change_their_graphs(track):
    track.start_daemon()
    steps = ["threads=4", "kernel=k", "graphs=20"]
    env = {"LD_PRELOAD": SHIM, "TRACK_TIMING": "all"}
    assert track.call([WORKLOAD, *steps], env=env).stderr == ""
    row = track.kernels()["k"]
    assert (row["launches"], row["in_graph_p50_ns"]) == (4000, pytest.approx(5000, rel=0.02))
