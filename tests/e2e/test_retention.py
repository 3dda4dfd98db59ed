"""Retention by size and by age."""

import pytest
from harness import anonymous_kb, finish, reach, resume, wait_until

ROWS = "grids=1000" + "".join(f" kernel=k{i} launch=1000" for i in range(8))
TIMELINE = "kernel=k grids=7" + " launch=30000 sleep=45" * 40


def status(track):
    return track.rows("status")[0]


def labels(track):
    return [session["label"] for session in track.rows("sessions")]


@pytest.mark.unsanitized
def test_a_soak_at_ten_times_the_limit_has_flat_disk_and_memory(track):
    limit = 8 << 20
    daemon = track.start_daemon("--max-size", "8M")
    track.workload(ROWS, "--label=baseline", "--quiet")
    track.ctl("pin", "--label=baseline")
    running = track.start_workload("kernel=long launch=77 pause=a", "--label=running")
    reach(running, "a")
    runs = 10 * limit // status(track)["used_bytes"] + 1
    memory = []
    for index in range(runs):
        track.workload(ROWS, f"--label=run{index}", "--quiet")
        memory.append(anonymous_kb(daemon.pid))
        assert status(track)["store_bytes"] <= limit
    assert max(memory[runs // 2 :]) < max(memory[: runs // 2]) + 4000
    kept = labels(track)
    assert kept == [f"run{runs - 1 - age}" for age in range(len(kept) - 2)] + [
        "running",
        "baseline",
    ]
    assert status(track)["evicted_sessions"] == runs + 2 - len(kept)
    assert track.counts("--label=running") == {"long": 77}
    assert {session["launches"] for session in track.rows("sessions")} == {8000, 77}
    used = status(track)["used_bytes"]
    track.ctl("delete", "--label", kept[0])
    track.workload("kernel=k launch=1")
    assert status(track)["used_bytes"] < used
    finish(running)


def test_old_timelines_go_before_any_session_and_the_loss_is_shown(track):
    track.start_daemon("--max-size", "4M")
    track.workload(TIMELINE, "--label=pinned", "--quiet")
    track.ctl("pin", "--label=pinned")
    whole = track.session()["timeline_missed"]
    track.workload(TIMELINE, "--label=old", "--quiet")
    while status(track)["evicted_timelines"] == 0:
        track.workload("grids=1000 kernel=k launch=500", "--quiet")
    assert track.session("--label=old")["timeline_missed"] == 1_200_000
    assert track.session("--label=pinned")["timeline_missed"] == whole
    assert track.counts("--label=old") == {"k": 1_200_000}


def test_a_store_full_of_pinned_sessions_refuses_and_resumes_with_nothing_lost(track):
    track.start_daemon("--max-size", "4M")
    runs = 0
    while status(track)["health"] == "ok":
        runs += 1
        # Pinned while it runs: once it has ended, it may go at any moment.
        job = track.start_workload(f"kernel=first launch=1 pause=a {ROWS}", "--quiet")
        reach(job, "a")
        wait_until(
            lambda runs=runs: len(labels(track)) == runs or status(track)["health"] != "ok",
            "it is stored or refused",
        )
        track.ctl("pin", "--all")
        resume(job)
        finish(job)
    assert "unpin some, or raise max-size" in track.workload("kernel=last launch=3").stderr
    assert "is pinned" in track.ctl("delete", "--all", status=1).stderr
    assert status(track)["evicted_sessions"] == 0
    track.ctl("unpin", "--all")
    wait_until(lambda: status(track)["health"] == "ok", "it has made room")
    assert track.counts() == {"last": 3}


def test_sessions_go_by_age_unless_pinned_or_running(track):
    track.directory.mkdir()
    (track.directory / "trackd.conf").write_text("max-age = 3s\n")
    running = track.start_workload("kernel=k launch=1 pause=a", "--label=running")
    reach(running, "a")
    track.workload("kernel=k launch=1", "--label=pinned")
    assert [row["pinned"] for row in track.rows("pin", "--label=pinned")] == [True]
    track.workload("kernel=k launch=1", "--label=old")
    wait_until(lambda: labels(track) == ["pinned", "running"], "the old one is gone")
    track.stop_daemon()
    assert status(track)["evicted_sessions"] == 1
    finish(running)
