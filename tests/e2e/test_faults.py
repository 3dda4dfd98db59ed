"""Nothing is lost when the daemon, the disk or the workload fails."""

import os
import random
import re
import signal
import time

import pytest
from harness import (
    SHIM,
    TESTING,
    TRACKD,
    WORKLOAD,
    anonymous_kb,
    finish,
    frame,
    reach,
    resume,
    wait_until,
)
from raw_client import listen, receive


def kill(daemon):
    daemon.kill()
    _, log = daemon.communicate()
    assert daemon.returncode == -signal.SIGKILL, log


def launched(process):
    resume(process)
    return int(finish(process)[0])


@pytest.mark.unsanitized
def test_200_kills_of_the_daemon_under_load_lose_and_double_nothing(track):
    track.env["TRACK_SOCKET"] = track.socket
    steps = [WORKLOAD, "kernel=k", "grids=50", "until=400"]
    env = {"LD_PRELOAD": SHIM, "TRACK_SESSION": "s"}
    loads = [track.start(steps, env={**env, "RANK": rank}) for rank in range(8)]
    chance = random.Random(1)
    for index in range(200):
        # Some while it starts; and with a query, so that commits are under way at any moment.
        starts = index % 10 == 0
        daemon = track.start([TRACKD, "--dir", track.directory]) if starts else track.start_daemon()
        asking = track.start([track.trackctl, "query"])
        time.sleep(chance.uniform(0, 0.005 if starts else 0.3))
        kill(daemon)
        asking.communicate()
    counts = {rank: launched(load) for rank, load in enumerate(loads)}
    track.start_daemon()
    assert track.counts(by="rank") == counts
    session = track.session()
    assert (session["state"], session["dropped"], session["missing_batches"]) == ("ended", 0, 0)


@pytest.mark.unsanitized
@pytest.mark.parametrize("trouble", ["absent", "paused", "gone at the exit"])
def test_the_workload_goes_on_in_bounded_memory_and_every_count_arrives(track, trouble):
    daemon = track.start_daemon()
    if trouble == "absent":
        kill(daemon)
    burst = "launch=30000 sleep=20 " * 50
    steps = f"kernel=k grids=1000 launch=9 pause=a {burst} pause=b {burst * 2} pause=c"
    process = track.start([WORKLOAD, *steps.split()], env={"LD_PRELOAD": SHIM})
    reach(process, "a")
    if trouble == "paused":
        daemon.send_signal(signal.SIGSTOP)
    sizes = []
    for word in "bc":
        resume(process)
        reach(process, word)
        sizes.append(anonymous_kb(process.pid))
    assert sizes[1] < min(sizes[0] + 3000, 12000)
    if trouble == "gone at the exit":
        kill(daemon)
    finish(process)
    if trouble == "paused":
        daemon.send_signal(signal.SIGCONT)
    else:
        track.start_daemon()
    assert track.counts() == {"k": 4_500_009}
    assert (track.session()["dropped"], track.session()["missing_batches"]) == (0, 0)
    assert track.rows("status")[0]["refused_connections"] == 0


@pytest.mark.unsanitized
def test_counts_arrive_even_with_no_room_for_a_spool(track):
    daemon = track.start_daemon()
    (track.directory / "spool").touch()
    steps = "kernel=k grids=1000 launch=9 pause=a " + "launch=30000 sleep=20 " * 80 + "pause=b"
    process = track.start([WORKLOAD, *steps.split()], env={"LD_PRELOAD": SHIM})
    reach(process, "a")
    daemon.send_signal(signal.SIGSTOP)
    resume(process)
    reach(process, "b")
    kill(daemon)
    track.start_daemon()
    wait_until(lambda: track.counts() == {"k": 2_400_009}, "it is back")
    finish(process)
    assert "batches that have not arrived" in track.ctl("query").stderr


@pytest.mark.unsanitized
@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGSEGV])
@pytest.mark.parametrize("with_daemon", [True, False])
def test_what_was_launched_a_moment_before_a_fatal_signal_is_kept(track, number, with_daemon):
    if with_daemon:
        track.ctl("status")
    steps = f"kernel=k launch=100 pause=a raise={number}"
    limited = ["sh", "-c", 'ulimit -c 0; exec "$@"', "sh", WORKLOAD]
    process = track.start([*limited, *steps.split()], env={"LD_PRELOAD": SHIM})
    reach(process, "a")
    if not with_daemon:
        wait_until(lambda: list(track.directory.glob("spool/*")), "it has spooled")
    wait_until(lambda: [s["launches"] for s in track.rows("sessions")] == [100], "it is stored")
    resume(process)
    finish(process, -number)
    assert track.counts() == {"k": 100}
    assert track.session()["state"] == "cut"
    assert "is cut" in track.ctl("compiles").stderr


@pytest.mark.unsanitized
def test_the_shim_sends_at_least_every_50_ms(track):
    """So a kill loses no more. Load lengthens some intervals, but never all of them."""
    with listen(track) as listener:
        process = track.start([WORKLOAD, "kernel=k", "until=10"], env={"LD_PRELOAD": SHIM})
        with listener.accept()[0] as connection:
            receive(connection)
            connection.sendall(frame('welcome { protocol: 1 version: "0" }'))
            batches = [receive(connection) for _ in range(20)]
    launched(process)
    sent_ns = [int(ns) for batch in batches for ns in re.findall(r"monotonic_ns: (\d+)", batch)]
    assert min(later - earlier for earlier, later in zip(sent_ns, sent_ns[1:])) <= 50e6


@pytest.mark.unsanitized
@pytest.mark.parametrize("failing_size", [1 << 30, 4096], ids=["any write", "the meta page"])
def test_a_full_disk_degrades_the_daemon_until_there_is_room(track, failing_size):
    full = track.root / "full"
    env = {"LD_PRELOAD": TESTING / "libinterposer.so", "INTERPOSER_FULL": full}
    daemon = track.start_daemon(env=env)
    track.workload("kernel=k launch=3", "--label=before")
    full.write_text(str(failing_size))
    assert "No space left" in track.workload("kernel=k launch=5 exit=4", status=4).stderr
    [status] = track.rows("status")
    assert (status["health"], "No space left" in status["error"]) == ("degraded", True)
    assert track.counts("--label=before") == {"k": 3}
    assert "degraded" in track.ctl("query").stderr
    full.unlink()
    lines = [daemon.stderr.readline() for _ in range(2)]  # with no client to prompt it
    assert "degraded: cannot write" in lines[0]
    assert "takes writes again" in lines[1]
    assert track.counts("--all") == {"k": 8}
    assert track.rows("status")[0]["health"] == "ok"


def test_a_restart_keeps_the_directory_and_a_new_store_gets_the_names_again(track):
    daemon = track.start_daemon()
    inode = track.directory.stat().st_ino
    process = track.start_workload("push=inner kernel=named launch=5 pause=a launch=2 pause=b")
    reach(process, "a")
    wait_until(lambda: track.counts() == {"named": 5}, "it is stored")
    kill(daemon)
    assert track.socket.is_socket()
    os.remove(track.directory / "store.mdb")
    track.start_daemon()
    resume(process)
    reach(process, "b")
    wait_until(lambda: track.counts() == {"named": 7}, "it is back")
    assert track.query()[0]["label"] == "workload/inner"
    assert track.directory.stat().st_ino == inode
    finish(process)
