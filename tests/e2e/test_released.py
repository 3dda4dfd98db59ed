"""The released shim, daemon and trackctl, built from git history, against today's."""

import itertools
import json
import sys
from collections import Counter

import pytest
from harness import BUILD, RELEASED, WORKLOAD, Track, finish, wait_until

pytestmark = [
    pytest.mark.unsanitized,
    pytest.mark.skipif(
        not RELEASED.is_dir(),
        reason="no released build: ./dev test makes it, unless the clone has no history",
    ),
]

TREES = {"old": RELEASED, "new": BUILD}
RELEASES = {"first": RELEASED, "last": RELEASED.with_name("last-release")}
STEPS = "kernel=k_takes_20000ns launch=3000 push=inner grids=2 launch=500 pop fork launch=7 sync"


@pytest.fixture(params=RELEASES)
def each_release(request, monkeypatch):
    """Makes that one the old one."""
    if not RELEASES[request.param].is_dir():
        pytest.skip("run ./dev needs last_release")
    monkeypatch.setitem(TREES, "old", RELEASES[request.param])


def start_daemon(track, age):
    track.env["TRACK_SOCKET"] = track.socket
    daemon = track.start([TREES[age] / "bin/trackd", "--dir", track.directory])
    assert "listening" in daemon.stderr.readline()
    return daemon


def record(track, age, label="job"):
    env = {"LD_PRELOAD": TREES[age] / "lib/libtrack.so", "TRACK_LABEL": label}
    assert track.call([WORKLOAD, *STEPS.split()], env=env).stderr == ""


@pytest.mark.parametrize("client", TREES)
@pytest.mark.parametrize("daemon", TREES)
@pytest.mark.parametrize("shim", TREES)
def test_every_pairing_counts_and_times(track, each_release, shim, daemon, client):
    start_daemon(track, daemon)
    track.trackctl = TREES[client] / "bin/trackctl"
    record(track, shim)
    assert track.counts(by="label") == {"job": 3014, "job/inner": 500}
    assert track.kernels()["k_takes_20000ns"]["device_p50_ns"] == pytest.approx(20000, rel=0.03)
    assert "k_takes_20000ns" in track.ctl("query").stdout
    session = track.session()
    assert (session["state"], session["dropped"], session["missing_batches"]) == ("ended", 0, 0)
    assert "unknown_to_daemon" not in session["problems"]


def test_an_older_daemon_gets_no_copy_as_a_launch(track, each_release):
    start_daemon(track, "old")
    done = track.cuda("""
        memory = make("cuMemAlloc_v2", c_size_t(64))
        for _ in range(20):
            call("cuMemcpyDtoD_v2", memory, memory, c_size_t(64))
            launch(function("k")), synchronize()
    """)
    assert "copies, fills and waits" in done.stderr
    assert "restart it from the newer trackd" in done.stderr
    assert (track.counts(), track.session()["launches"]) == ({"k": 20}, 20)
    assert list(track.problems()) == ["older_daemon"]


def test_an_older_daemon_gets_times_by_events_once_it_has_answered(track, each_release):
    start_daemon(track, "old")
    source = """
        launch(function("early"))
        while not os.path.exists("stored"):
            time.sleep(0.01)
        stamps = library.standin_stamps_queued()
        launch(function("k_takes_20000ns"), 20)
        assert library.standin_stamps_queued() == stamps
    """
    script = track.script("import os, time\nfrom cuda_driver import *\nstart()", source)
    job = track.start([sys.executable, script], env={"LD_PRELOAD": BUILD / "lib/libtrack.so"})
    wait_until(lambda: [s["launches"] for s in track.rows("sessions")] == [1], "it is stored")
    (track.root / "stored").touch()
    finish(job)
    assert track.kernels()["k_takes_20000ns"]["device_p50_ns"] == pytest.approx(20000, rel=0.03)


GRAPH_JOB = """
    executable = instantiate(graph(node(function("k_takes_20000ns")))[0])
    for _ in range(30):
        replay(executable)
        time.sleep(0.01)
"""


def test_what_the_old_daemon_cannot_keep_is_named_and_the_rest_is_right(track):
    start_daemon(track, "old")
    done = track.cuda(GRAPH_JOB)
    assert "kernels' times inside graphs" in done.stderr
    assert list(track.problems()) == ["older_daemon"]
    assert [(row["launches"], row["device_total_ns"]) for row in track.query()] == [
        (30, 600_000),
        (30, None),
    ]


def test_a_new_spool_file_waits_for_a_daemon_that_can_keep_all_of_it(track):
    script = track.script("import time\nfrom cuda_driver import *\nstart()", GRAPH_JOB)
    track.directory.mkdir(mode=0o700)
    track.call([sys.executable, script], env={"LD_PRELOAD": BUILD / "lib/libtrack.so"})
    old = track.start([RELEASED / "bin/trackd", "--dir", track.directory])
    assert "listening" in old.stderr.readline()
    assert "waits" in track.ctl("sessions").stderr
    old.terminate()
    finish(old)
    assert track.kernels()["k_takes_20000ns"]["in_graph_total_ns"] == pytest.approx(
        600_000, rel=0.02
    )
    assert track.problems() == {}


COMMANDS = [
    "query",
    "query --by label,kernel,rank",
    "sessions",
    "compiles",
    "why",
    "autotune",
    "compare before after",
    "top --frames 1",
    "status",
    "export --format csv",
    "export --format perfetto",
    "export --format hatchet",
    "export --format html",
    "export --format bundle -o out.bundle",
    "pin --label before",
]


@pytest.mark.parametrize(("client", "daemon"), [("old", "new"), ("new", "old")])
def test_each_command_works_across_versions(track, each_release, client, daemon):
    start_daemon(track, daemon)
    track.trackctl = TREES[client] / "bin/trackctl"
    track.ctl("import", RELEASED / "share/doc/trackd/examples/two-runs.bundle")
    for command in COMMANDS:
        track.ctl(*command.split())
    track.workload("kernel=k launch=5")
    assert track.counts() == {"k": 5}


def test_the_old_trackctl_gets_the_same_rows_from_both_daemons(track):
    answers = {}
    for age in TREES:
        own = Track()
        own.trackctl = RELEASED / "bin/trackctl"
        daemon = start_daemon(own, age)
        own.ctl("import", RELEASED / "share/doc/trackd/examples/two-runs.bundle")
        answers[age] = [own.rows(command, "--all") for command in ("query", "compiles", "why")]
        daemon.terminate()
        finish(daemon)
        own.close()

    def exact(row, fields):
        """Estimates may improve."""
        estimates = ("device_total_ns", "timed_launches", "device_mean_ns", "tflops", "timing")
        return json.dumps([row[field] for field in fields if field not in estimates])

    def by_change(rows):
        """A search's row is now split by the argument that caused it."""
        sums = Counter()
        for row, field in itertools.product(rows, ("compiles", "blocked_ns")):
            sums[row["kernel"], row["change"], field] += row[field] or 0
        return sums

    assert by_change(answers["new"].pop()) == by_change(answers["old"].pop())
    for old, new in zip(answers["old"], answers["new"]):
        fields = list(old[0])
        assert sorted(exact(row, fields) for row in new) == sorted(
            exact(row, fields) for row in old
        )
