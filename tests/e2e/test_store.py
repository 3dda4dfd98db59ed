"""A damaged store; check, backup and repair; the migration; and a limit on address space.

tests/unit/test_damage.c tries more kinds of damage, on the store alone."""

import fcntl
import itertools
import json
import os
import random
import re
import select
import shutil
import signal
import struct
import subprocess
from pathlib import Path

import pytest
from harness import RELEASED, TRACKD, finish, reach, resume
from test_formats import FORMATS, assert_same_answers, unpack_store

PAGE = min(os.sysconf("SC_PAGESIZE"), 32768)
REPAIR = "trackctl repair"
JOBS = {"one": 100, "two": 200, "three": 300}


def record_jobs(track):
    for label, launches in JOBS.items():
        steps = f"kernel={label}_{'x' * 9000} launch={launches}"
        track.workload(steps, f"--label={label}")
    return track.directory / "store.mdb"


def launches(track):
    return track.counts("--all", by="label")


def overwrite(store, at, data):
    with store.open("r+b") as file:
        file.seek(at)
        file.write(data)


def spoil_job(store, label):
    """A page in the middle of each copy of its kernel's name, which is that job's alone."""
    for name in re.finditer(f"{label}_x{{9000}}".encode(), store.read_bytes()):
        overwrite(store, (name.start() + 4096) // 4096 * 4096, bytes(4096))


def health(track):
    [status] = track.rows("status")
    assert (status["health"] == "damaged") == (REPAIR in (status["error"] or ""))
    return status["health"]


COMMANDS = [
    "query --all --format json",
    "sessions --format json",
    "compiles --all --details --format json",
    "why --all --format json",
    "autotune --all --format json",
    "ranks --label old --format json",
    "compare old old --format json",
    "export --all --format perfetto",
    "export --all --format tritonparse",
    "export --all --format bundle",
]


def test_no_damaged_page_crashes_the_daemon_or_changes_an_answer(track):
    store = unpack_store(track, FORMATS[0])
    daemon = track.start_daemon()
    answers = {command: track.ctl(*command.split(), status=None) for command in COMMANDS}
    assert sum(done.returncode == 0 for done in answers.values()) >= 8
    whole = store.read_bytes()
    noise = random.Random(1)
    refused = 0
    for at in range(0, len(whole), PAGE):
        overwrite(store, at, noise.choice([bytes(PAGE), noise.randbytes(PAGE)]))
        for command, right in answers.items():
            done = track.ctl(*command.split(), status=None)
            if (done.returncode, done.stdout) != (right.returncode, right.stdout):
                assert (done.returncode, REPAIR in done.stderr) == (1, True), (at, command)
                refused += 1
        is_damaged = health(track) == "damaged"
        assert track.ctl("check", status=None).returncode == is_damaged
        overwrite(store, 0, whole)
        assert track.ctl("repair").stdout.endswith("is whole, so nothing was changed\n")
        assert health(track) != "damaged"
    assert refused > len(whole) // PAGE
    assert daemon.poll() is None


@pytest.mark.parametrize("running", [False, True], ids=["stopped", "running"])
def test_damage_is_named_runs_wait_in_the_spool_and_repair_keeps_the_rest(track, running):
    store = record_jobs(track)
    assert "is whole: 3 sessions" in track.ctl("check").stdout
    if not running:
        track.stop_daemon()
    spoil_job(store, "two")
    damaged = store.read_bytes()
    assert health(track) == "damaged"
    pid = track.daemon_pid()
    assert REPAIR in track.ctl("query", "--label=two", status=1).stderr
    assert track.counts("--label=one", by="label") == {"one": 100}
    assert REPAIR in track.workload("kernel=k launch=7", "--label=late").stderr
    for command in ["check"], ["backup", "copy"], ["delete", "--label=one"]:
        assert REPAIR in track.ctl(*command, status=1).stderr
    assert not list(track.root.glob("copy*"))
    assert store.read_bytes() == damaged

    report = track.ctl("repair").stdout
    assert "kept 2 sessions, and could not keep 1" in report
    assert [line[-5:] for line in report.splitlines() if line.startswith("lost: ")] == ["(two)"]
    assert (track.directory / "store.mdb.damaged-1").read_bytes() == damaged
    assert launches(track) == {"one": 100, "three": 300, "late": 7}
    assert (health(track), track.daemon_pid()) == ("ok", pid)


def test_a_job_that_runs_through_damage_and_repair_loses_nothing(track):
    store = record_jobs(track)
    job = track.start_workload("kernel=k launch=5 pause=a launch=6 pause=b launch=7", "--label=job")
    reach(job, "a")
    spoil_job(store, "one")
    track.ctl("check", status=1)
    resume(job)
    reach(job, "b")
    track.ctl("repair")
    resume(job)
    finish(job)
    assert launches(track) == {"two": 200, "three": 300, "job": 18}


@pytest.mark.parametrize("share", [0, 0.01, 0.6])
def test_a_file_cut_short_is_named_and_repaired(track, share):
    store = record_jobs(track)
    track.stop_daemon()
    os.truncate(store, int(store.stat().st_size * share))
    assert health(track) == "damaged"
    assert REPAIR in track.ctl("query", "--all", status=1).stderr
    track.stop_daemon()
    report = track.ctl("repair").stdout
    assert "lost" in report
    track.workload("kernel=k launch=7", "--label=late")
    assert {"late": 7}.items() <= launches(track).items() < {**JOBS, "late": 7}.items()


@pytest.mark.parametrize("how", ["zeroed", "older"])
def test_the_loss_of_the_newer_meta_page_undoes_no_commit(track, how):
    store = record_jobs(track)
    before = store.read_bytes()
    track.workload("kernel=k launch=7", "--label=late")
    track.ctl("pin", "--label=late")
    track.stop_daemon()
    after = store.read_bytes()
    at = max(0, PAGE, key=lambda at: struct.unpack_from("<Q", after, at + 144))
    overwrite(store, at, bytes(PAGE) if how == "zeroed" else before[at : at + PAGE])
    assert REPAIR in track.ctl("sessions", status=1).stderr
    assert "lost" not in track.ctl("repair").stdout
    assert launches(track) == {**JOBS, "late": 7}
    assert track.session("--label=late")["pinned"]


def test_repair_makes_the_stores_own_records_again(track):
    """They are on its first leaf. A text that was there is lost, and the report says whose."""
    store = unpack_store(track, FORMATS[0])
    counts = launches(track)
    track.stop_daemon()
    contents = store.read_bytes()
    overwrite(store, contents.rindex(b"\x15" + bytes(29) + b"\x02") + 40, b"?")
    report = track.ctl("repair").stdout
    assert ("repaired" in report, "lost: " in report) == (True, False)
    assert launches(track) == counts
    track.ctl("import", FORMATS[0] / "bundle")
    assert launches(track) == counts


def test_a_backup_of_a_store_in_use_is_compact_and_restores(track):
    store = record_jobs(track)
    track.ctl("delete", "--label=two")
    job = track.start_workload("kernel=k until=10", "--label=job")
    for name in "abc":
        assert "copy that file over" in track.ctl("backup", name).stdout
    resume(job)
    finish(job)
    assert "replaces nothing" in track.refusal("backup", "c", status=1)
    assert "must exist" in track.refusal("backup", "no/such", status=1)
    track.ctl("delete", "--label=job")
    track.stop_daemon()
    track.ctl("backup", track.root)
    assert (track.root / "store.mdb").stat().st_size < store.stat().st_size
    assert not (track.root / "store.mdb").stat().st_mode & 0o077
    track.ctl("delete", "--label=one")
    track.stop_daemon()
    shutil.copy(track.root / "c", store)
    assert launches(track).items() >= {"one": 100, "three": 300}.items()
    assert health(track) == "ok"


def test_the_commands_find_the_store_of_the_daemon_at_the_socket(track):
    for command in ["check"], ["backup", "copy"], ["repair"]:
        assert "there is no store" in track.refusal(*command, status=1)
    track.start_daemon()
    elsewhere = {"TRACK_DIR": track.root / "elsewhere"}
    assert str(track.directory) in track.ctl("check", env=elsewhere).stdout


@pytest.mark.unsanitized
@pytest.mark.skipif(os.geteuid() != 0, reason="only root can act as other users")
def test_root_repairs_another_users_store_and_leaves_it_theirs(track):
    store = record_jobs(track)
    track.stop_daemon()
    (track.directory / "store.mdb-lock").unlink()
    for path in track.directory, *track.directory.iterdir():
        os.chown(path, 61001, 61001)
    track.root.chmod(0o755)
    system = [TRACKD, "--system", "--config=/dev/null", "--dir", track.directory]
    track.call([*system, "--backup", "copy"])
    assert (track.root / "copy").stat().st_uid == 0
    spoil_job(store, "two")
    assert "kept 2 sessions" in track.call([*system, "--repair"]).stdout
    assert {path.stat().st_uid for path in track.directory.iterdir()} == {61001}
    stranger = [shutil.copy(TRACKD, track.root), *system[1:], "--verify"]
    assert "sudo" in track.call(stranger, status=1, user=61002).stderr


def kill_at_each_step(track, command, prepare):
    """Yields after each kill, until the command gets through all its changes of files."""
    killer = track.root / "killer.so"
    source = Path(__file__).with_name("killer.c")
    subprocess.run(
        ["cc", "-D_GNU_SOURCE", "-shared", "-fPIC", "-o", killer, source, "-ldl"], check=True
    )
    for step in itertools.count(1):
        shutil.rmtree(track.directory, ignore_errors=True)
        prepare()
        process = track.start(command, env={"LD_PRELOAD": killer, "KILL_AT": step})
        if "listening" in process.stderr.readline():
            track.ctl("stop", status=None, env={"TRACK_SOCKET": track.socket})
        process.communicate()
        if process.returncode != -signal.SIGKILL:
            assert (process.returncode, step > 10) == (0, True)
            return
        yield


@pytest.mark.unsanitized
def test_the_migration_survives_a_kill_at_every_step(track):
    command = [TRACKD, "--dir", track.directory]
    for _ in kill_at_each_step(track, command, lambda: unpack_store(track, FORMATS[0])):
        assert_same_answers(track, FORMATS[0])
        assert not list(track.directory.glob("*draft*"))
        track.stop_daemon()
        assert "no checksums" not in track.ctl("check").stdout


@pytest.mark.unsanitized
def test_repair_survives_a_kill_at_every_step(track):
    store = record_jobs(track)
    track.stop_daemon()
    spoil_job(store, "two")
    damaged = shutil.copytree(track.directory, track.root / "damaged")
    command = [TRACKD, "--dir", track.directory, "--repair"]
    for _ in kill_at_each_step(track, command, lambda: shutil.copytree(damaged, track.directory)):
        track.ctl("repair")
        assert "is whole: 2 sessions" in track.ctl("check").stdout
        kept = track.directory / "store.mdb.damaged-1"
        assert kept.read_bytes() == (damaged / "store.mdb").read_bytes()


def test_a_migration_without_room_says_so_and_changes_nothing(track):
    store = unpack_store(track, FORMATS[0])
    before = store.read_bytes()
    said = track.call(["prlimit", "--fsize=20000", track.trackctl, "sessions"], status=1).stderr
    assert ("is unchanged" in said, "free some space" in said) == (True, True)
    assert store.read_bytes() == before
    assert not list(track.directory.glob("*draft*"))


@pytest.mark.unsanitized
def test_a_damaged_store_of_format_1_is_not_migrated_and_can_be_repaired(track):
    store = unpack_store(track, FORMATS[0])
    whole = store.read_bytes()
    assert "no checksums" in track.ctl("check").stdout
    sessions = {row["session"]: row["launches"] for row in track.rows("sessions")}
    outcomes = set()
    for at in range(0, len(whole), 4096):
        track.stop_daemon()
        store.write_bytes(whole[:at] + bytes(4096) + whole[at + 4096 :])
        damaged = store.read_bytes()
        report = ""
        if health(track) == "damaged":
            assert store.read_bytes() == damaged
            report = track.ctl("repair").stdout
        kept = {row["session"]: row["launches"] for row in track.rows("sessions")}
        assert kept.items() <= sessions.items()
        assert all(id in kept or id in report or "cannot be named" in report for id in sessions)
        outcomes.add((bool(report), kept == sessions))
    assert outcomes >= {(True, True), (True, False)}


def test_the_daemon_listens_while_its_store_is_still_being_opened(track):
    """As during a long migration. Here the lock of a repair holds the opening up."""
    unpack_store(track, FORMATS[0])
    directory = os.open(track.directory, os.O_RDONLY)
    fcntl.flock(directory, fcntl.LOCK_EX)
    track.start_daemon()
    query = track.start([track.trackctl, "sessions", "--format=json"])
    assert not select.select([query.stdout], [], [], 0.2)[0]
    os.close(directory)
    assert json.loads(finish(query)[0])


@pytest.mark.unsanitized
@pytest.mark.skipif(not RELEASED.is_dir(), reason="no released build: ./dev test makes it")
def test_the_released_daemon_refuses_the_new_format_untouched(track):
    store = record_jobs(track)
    track.stop_daemon()
    before = store.read_bytes()
    said = track.call([RELEASED / "bin/trackd", "--dir", track.directory], status=1).stderr
    assert "has format 2" in said
    assert store.read_bytes() == before
    assert launches(track) == JOBS


def limited_to(mib):
    return ["prlimit", f"--as={mib << 20}"]


@pytest.mark.unsanitized
@pytest.mark.parametrize("mib", [128, 300, 1100, 4200])
def test_under_a_limit_on_address_space_the_daemon_works_and_says_what_fits(track, mib):
    track.start_daemon(through=limited_to(mib))
    track.workload("kernel=k launch=3")
    assert track.counts() == {"k": 3}
    held = track.rows("status")[0]["max_bytes"] >> 20
    assert (mib - 160) / 2 < held < mib
    assert f"max-size is {held} MiB in effect, not 10240" in track.ctl("status").stderr


@pytest.mark.unsanitized
def test_a_limit_that_max_size_fits_under_is_not_mentioned(track):
    track.start_daemon("--max-size=100M", through=limited_to(1000))
    assert track.rows("status")[0]["max_bytes"] == 100 << 20
    assert track.ctl("status").stderr == ""


@pytest.mark.unsanitized
def test_a_small_map_evicts_as_max_size_does_but_not_at_a_start(track):
    def fill(jobs):
        for _ in range(jobs):
            track.workload(" ".join(f"kernel={n}{'x' * 60000} launch=1" for n in range(20)))

    fill(9)
    track.stop_daemon()
    said = track.call([*limited_to(128), TRACKD, "--dir", track.directory], status=1).stderr
    assert "raise ulimit -v, or set max-size = 12M" in said
    assert len(track.rows("sessions")) == 9
    track.stop_daemon()
    track.start_daemon("--max-size=12M", through=limited_to(128))
    fill(12)
    [status] = track.rows("status")
    assert (status["health"], status["error"]) == ("ok", None)
    assert status["evicted_sessions"] > 10
