"""The daemon: starting it, its store, and what it makes of its clients' bytes."""

from concurrent.futures import ThreadPoolExecutor

import pytest
from harness import TESTING, TRACKD, finish, frame, has_exited, reach, wait_until
from raw_client import batch, hello, send


def spool(track, name, contents):
    (track.directory / "spool").mkdir(parents=True, exist_ok=True)
    (track.directory / "spool" / f"{name}.spool").write_bytes(contents)


def test_eight_runs_at_once_share_one_daemon(track):
    def run(index):
        return track.workload(f"kernel=k launch={index}", f"--label=run{index}").stderr

    with ThreadPoolExecutor(8) as pool:
        assert all("LAUNCHES" in summary for summary in pool.map(run, range(1, 9)))
    assert track.counts("--all", by="label") == {f"run{index}": index for index in range(1, 9)}
    assert (track.directory / "trackd.log").read_text().count("\n") == 1


def test_stop_and_idle_exit(track):
    assert track.ctl("stop").stdout == "no daemon was running\n"
    pid = track.daemon_pid()
    assert track.ctl("stop").stdout == "stopped\n"
    wait_until(lambda: has_exited(pid), "it has exited")
    track.call([TRACKD, "--dir", track.directory, "--idle-exit", "1"])
    assert not track.socket.exists()


def test_a_named_socket_is_used_and_never_started(track):
    env = {"TRACK_SOCKET": track.socket, "TRACK_DIR": track.root / "elsewhere"}
    assert f"no daemon is running at {track.socket}" in track.refusal("sessions", status=1, env=env)
    assert "spool" in track.workload("kernel=k launch=3 exit=6", status=6, env=env).stderr
    track.ctl("status")
    track.ctl("sessions", env=env)
    assert track.counts() == {"k": 3}
    assert track.session()["exit_status"] == 6


def test_a_second_daemon_exits_and_the_first_is_unharmed(track):
    track.workload("kernel=k launch=3")
    pid = track.daemon_pid()
    second = track.call([TRACKD, "--dir", track.directory], status=1)
    assert f"another trackd is using {track.directory}" in second.stderr
    assert (track.daemon_pid(), track.counts()) == (pid, {"k": 3})


@pytest.mark.unsanitized
@pytest.mark.parametrize("call", ["flock", "fcntl"])
def test_a_lock_error_names_the_path_and_the_remedy(track, call):
    env = {"LD_PRELOAD": TESTING / "libinterposer.so", "INTERPOSER_FAILS": call}
    [line] = track.call([TRACKD, "--dir", track.directory], status=1, env=env).stderr.splitlines()
    for part in (str(track.directory), "No locks available", "local file system", "TRACK_DIR"):
        assert part in line


def test_a_damaged_store_is_named_and_left_alone_and_the_run_waits_in_the_spool(track):
    track.directory.mkdir()
    store = track.directory / "store.mdb"
    store.write_bytes(b"not a database" * 1000)
    assert str(store) in track.refusal("sessions", status=1)
    track.workload("kernel=k launch=3")
    assert store.read_bytes() == b"not a database" * 1000
    store.unlink()
    assert track.counts() == {"k": 3}


def test_a_file_in_the_sockets_place_is_not_removed(track):
    track.directory.mkdir()
    track.socket.write_text("mine")
    assert "is not a socket" in track.refusal("sessions", status=1)
    assert track.socket.read_text() == "mine"


@pytest.mark.parametrize("length", [107, 108, 200])
def test_a_long_socket_path_works_or_is_refused_and_the_workload_runs(track, length):
    directory = track.root / ("x" * (length - len(f"{track.root}//trackd.sock")))
    track.env["TRACK_DIR"] = directory
    track.socket = directory / "trackd.sock"
    done = track.workload("kernel=k launch=3 exit=9", status=9)
    if length == 107:
        assert track.counts() == {"k": 3}
        return
    message = f"too long ({length} bytes, and Linux allows 107); choose a shorter TRACK_DIR"
    assert done.stderr.count("\n") == 1
    assert message in done.stderr
    assert message in track.refusal("query", status=1)
    assert message in track.call([TRACKD, "--dir", directory], status=1).stderr
    assert not [path for path in track.root.rglob("*") if path.is_socket()]


def test_a_directory_that_cannot_be_made_does_not_stop_the_workload(track):
    (track.root / "file").touch()
    done = track.workload("kernel=k launch=3 exit=9", status=9, env={"TRACK_DIR": "file/below"})
    [line] = done.stderr.splitlines()
    assert f"cannot make the directory {track.root}/file" in line
    assert "this run is not recorded" in line


def test_two_processes_with_pid_1_keep_their_owners(track):
    with track.daemon_paused():
        send(track, hello("a", 'label: "left" rank: 0') + batch(5), await_reply=False)
        send(track, hello("b", 'label: "right" rank: 1') + batch(7), await_reply=False)
    rows = track.query("--by", "label,rank")
    assert [(row["label"], row["rank"], row["launches"]) for row in rows] == [
        ("right", 1, 7),
        ("left", 0, 5),
    ]
    assert (track.session()["processes"], track.session()["state"]) == (2, "ended")
    assert track.counts("--label", "right") == {"k": 7}


def test_a_run_ends_with_its_own_status_while_the_daemon_is_paused(track):
    with track.daemon_paused():
        done = track.workload("kernel=k launch=100 exit=3", status=3)
    assert "has not answered" in done.stderr
    assert track.counts() == {"k": 100}
    assert (track.session()["exit_status"], track.session()["processes"]) == (3, 1)


def test_malformed_clients_are_refused_with_a_reason(track):
    track.ctl("status")
    cases = [
        (b"\xff\xff\xff\xff", b"larger than"),
        (b"\0\0\0\3abc", b"not a Frame"),
        (batch(1), b"starts with a hello"),
        (frame("hello { protocol: 99 }"), b"protocol 1, not 99"),
        (frame("hello { protocol: 1 }") + batch(1), b"names their process"),
        (hello() + frame("batch { number: 1 counts { rows: 1 } }"), b"differ in length"),
        (hello() + frame('batch { number: 1 labels { number: 1 parent: 1 name: "" } }'), b"parent"),
        (hello() + frame('request { command: "dance" }'), b"does not know the request"),
    ]
    for data, reason in cases:
        assert reason in send(track, data)
    assert track.rows("sessions") == []


def test_a_bad_spool_file_is_set_aside_and_a_torn_one_gives_what_it_can(track):
    spool(track, "junk", b"junk")
    spool(track, "torn", b"trackd spool 1\n" + hello() + batch(5) + batch(6)[:9])
    notes = track.ctl("sessions").stderr
    assert "junk.spool.rejected: it is not a spool file" in notes
    assert "its last 9 bytes are damaged or cut short" in notes
    assert track.counts() == {"k": 5}
    assert track.ctl("sessions").stderr == ""


def test_a_deleted_session_is_not_revived_by_a_late_spool_but_its_id_can_be_used_again(track):
    spool(track, "first", b"trackd spool 1\n" + hello("a") + batch(5))
    assert [row["launches"] for row in track.rows("delete", "--session", "s")] == [5]
    spool(track, "late", b"trackd spool 1\n" + hello("b") + batch(7))
    assert track.rows("sessions") == []
    track.workload("kernel=k launch=2", "--session=s")
    assert track.counts() == {"k": 2}


def test_a_running_session_is_not_deleted(track):
    process = track.start_workload("pause=a", "--label=busy")
    reach(process, "a")
    wait_until(lambda: track.rows("sessions"), "the session is there")
    assert "still running" in track.refusal("delete", "--all", status=1)
    finish(process)
    assert len(track.rows("delete", "--all")) == 1
