"""Many clients and bad ones: each limit refuses or folds, and the others are served."""

import contextlib
import os
import re
import struct
import threading
import time
from pathlib import Path

import pytest
from harness import SHIM, WORKLOAD, anonymous_kb, finish, frame, reach, resume, wait_until
from raw_client import batch, connect, hello, send

ASKER = frame("hello { protocol: 1 }")


@pytest.mark.unsanitized
def test_512_clients_at_once(track):
    track.start_daemon()
    steps = [WORKLOAD, "kernel=k", "launch=10", "pause=here", "launch=5"]
    env = track.environment({"LD_PRELOAD": SHIM, "TRACK_SESSION": "s"})
    waiting, go = os.pipe()
    actions = [(os.POSIX_SPAWN_DUP2, waiting, 0), (os.POSIX_SPAWN_OPEN, 1, os.devnull, 1, 0)]
    with open(waiting), open(go, "w"):
        pids = [os.posix_spawn(WORKLOAD, steps, env, file_actions=actions) for _ in range(512)]
        wait_until(lambda: track.rows("status")[0]["connections"] > 512, "all are connected")
    assert {os.waitpid(pid, 0)[1] for pid in pids} == {0}
    assert track.counts() == {"k": 512 * 15}
    assert (track.session()["processes"], track.session()["state"]) == (512, "ended")


def test_connections_past_a_users_limit_are_refused_at_once(track):
    track.start_daemon("--max-connections", "8")
    held = [connect(track) for _ in range(8)]
    assert "raise max-connections" in track.refusal("status", status=1)
    track.workload("kernel=k launch=3")
    for connection in held:
        connection.close()
    wait_until(lambda: track.ctl("status", status=None).returncode == 0, "they are counted out")
    assert track.counts() == {"k": 3}


def test_rows_past_a_sessions_limit_fold_and_keep_their_counts(track):
    track.start_daemon("--max-rows", "20")
    steps = "kernel=k grids=30 launch=30 pause=a sleep=1000 push=late grids=500 launch=500"
    process = track.start_workload(steps, "--label=j")
    reach(process, "a")
    wait_until(lambda: track.counts() == {"k": 30}, "they are stored")
    resume(process)
    assert "lost their label and grid, but not their count" in finish(process)[1]
    rows = track.query()
    assert len(rows) == 31
    assert [row["launches"] for row in rows if row["grid"] is None] == [500]


def test_names_past_their_limits_are_refused(track):
    track.start_daemon()
    for kind, size in ("functions", 65537), ("labels", 1025):
        long = frame(f'batch {{ number: 1 {kind} {{ number: 1 name: "{"x" * size}" }} }}')
        assert f"at most {size - 1} bytes".encode() in send(track, hello() + long)


@pytest.mark.unsanitized
def test_unfinished_frames_take_bounded_memory_and_hurt_no_other(track):
    daemon = track.start_daemon()
    most_of_a_frame = struct.pack(">I", 32 << 20) + bytes(31 << 20)
    with contextlib.ExitStack() as stack:
        for _ in range(20):
            with contextlib.suppress(ConnectionError):
                stack.enter_context(connect(track)).sendall(most_of_a_frame)
        assert anonymous_kb(daemon.pid) < 350_000
        assert "LAUNCHES" in track.workload("kernel=k launch=3").stderr
        assert track.rows("status")[0]["refused_connections"] >= 10


def test_a_flood_and_a_stalled_client_hurt_no_other(track):
    track.start_daemon()
    over = threading.Event()
    many = batch(1) * 20_000

    def flood():
        with connect(track) as connection:
            connection.sendall(hello())
            while not over.is_set():
                connection.sendall(many)

    flooder = threading.Thread(target=flood)
    flooder.start()
    try:
        with connect(track) as stalled:
            stalled.sendall(hello("b")[:9])
            for index in range(5):
                track.workload(f"kernel=k launch={index + 1}", "--label=good")
                assert track.counts("--label=good") == {"k": index + 1}
        assert flooder.is_alive()
    finally:
        over.set()
        flooder.join()


@pytest.mark.unsanitized
def test_stalled_and_killed_readers_do_not_make_the_store_grow(track):
    track.start_daemon()
    rows = "grids=1000" + "".join(f" kernel=k{i} launch=1000" for i in range(10))
    track.workload(rows, "--label=large", "--quiet")
    load = track.start_workload("kernel=k grids=20 until=1", "--timing=off")
    question = frame('request { command: "query" selection { references: "large" } }')
    with connect(track) as stalled:
        stalled.sendall(ASKER + question)
        assert stalled.recv(10)
        before = track.rows("status")[0]
        for index in range(200):
            asking = track.start([track.trackctl, "query", "--label=large", "--limit=1"])
            time.sleep(index % 20 / 1000)
            asking.kill()
            asking.communicate()
        after = track.rows("status")[0]
    assert after["commits"] > before["commits"] + 20
    assert after["store_bytes"] < before["store_bytes"] + 1_500_000
    assert len(track.query("--label=large")) == 10_000
    finish(load)


def cpu_ticks(pid):
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    return int(fields[11]) + int(fields[12])


def test_without_descriptors_it_backs_off_logs_once_and_recovers(track):
    daemon = track.start_daemon(through=["prlimit", "--nofile=64"])
    clients = [connect(track) for _ in range(300)]
    assert "cannot accept clients for now" in daemon.stderr.readline()
    before = cpu_ticks(daemon.pid)
    time.sleep(2)
    assert cpu_ticks(daemon.pid) - before < 20  # a loop that spins would have 200
    for client in clients:
        client.close()
    track.workload("kernel=k launch=3")
    assert track.counts() == {"k": 3}
    daemon.terminate()
    assert re.fullmatch("trackd: stopped\n", finish(daemon)[1])
