"""Retention by size and by age."""

import json
import random
from collections import Counter

import pytest
from harness import SERVE, anonymous_kb, finish, reach, resume, wait_until
from timed_job import S, TimedJob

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


def others_survive(track, size):
    """Returns a check that the owner's other runs are still there."""
    track.start_daemon("--max-size", size)
    for index in range(3):
        track.workload("kernel=k launch=5", f"--label=other{index}", "--quiet")

    def check():
        assert status(track)["evicted_sessions"] == 0
        assert status(track)["health"] == "ok"
        assert track.counts("--label=other*") == {"k": 15}

    return check


def test_entering_the_same_labels_for_ever_keeps_to_a_share_and_keeps_the_counts(track):
    check = others_survive(track, "4M")
    for label, entries in ("few", 2000), ("many", 600_000):
        track.run(SERVE, "kernels=1", f"same={entries},500", options=[f"--label={label}"])
    check()
    assert status(track)["used_bytes"] < (4 << 20) / 3
    assert track.counts("--label=many", by="label") == dict.fromkeys(
        ["many/decode", "many/prefill"], 300_000
    )
    total = next(row for row in track.rows("compare", "few", "many") if row["scope"] == "total")
    assert abs(total["change_percent"]) < 5


def test_a_labels_entries_outlive_its_changes(track):
    track.start_daemon("--max-size", "4M")
    for name, batches in ("few", 1), ("many", 30):
        job = TimedJob(3600, session=name)
        job.add(0, labels={"number": 1, "name": "step"})
        job.add(0, rows={"number": 2, "function": 1, "label": 1, "device": 1})
        job.counts[2] = 0
        for at_s in range(1, batches + 1):
            changes = {"labels": [1, 0] * 1000, "at_ns": range(at_s * S, at_s * S + 2000)}
            job.launch(at_s, {2: 1000}, 5000, label_changes=changes)
        job.end(60)
        job.deliver(track)
    details = {row["detail"] for row in track.rows("compare", "few", "many")}
    assert "at A's count of entries: B has 30 times as many" in details
    assert "lacks its oldest labels" in track.ctl("export", "--format=perfetto").stderr


def test_a_session_past_its_share_pushes_no_other_out(track):
    check = others_survive(track, "4M")
    job = TimedJob(60)
    for number in range(2, 2 + 29 * 25):
        job.add(1, functions={"number": number, "binary_path": "x" * 4000})
    for at in range(0, len(job.batches), 25):
        job.deliver(track, job.batches[at : at + 25])
    assert status(track)["used_bytes"] > 0.7 * (4 << 20)
    track.workload("kernel=k launch=5", "--label=later", "--quiet")
    check()


@pytest.mark.unsanitized
def test_a_simulated_month_stays_flat_and_keeps_the_newest(track):
    check = others_survive(track, "16M")
    rng = random.Random(1)
    jobs = [TimedJob(31 * 86400, kernels=10, rank=rank) for rank in range(2)]
    used = []
    for day in range(31):
        for job in jobs:
            first = len(job.batches) if day else 0
            for at_s in range(day * 86400 + 1799, (day + 1) * 86400, 1800):
                start_ns = (1 + at_s) * S
                run = {"start_ns": start_ns, "unit_ns": 1, "rows": [1] * 2000}
                job.launch(
                    at_s,
                    dict.fromkeys(job.counts, 2000),
                    rng.randrange(20_000, 21_000),
                    timeline=run | {"deltas": [gap & 127 for gap in rng.randbytes(2000)]},
                    label_changes={"labels": [0] * 60, "at_ns": range(start_ns, start_ns + 60)},
                    launcher_calls=[{"compile": 1, "grid": [1, 1, 1], "duration_ns": 9}] * 25,
                )
            job.deliver(track, job.batches[first:])
        used.append(status(track)["used_bytes"])
    check()
    assert max(used) < (16 << 20) / 3
    assert max(used[25:]) < 1.1 * max(used[15:25])
    windows = track.query("--by=time", "--label=job")
    assert sum(row["launches"] for row in windows) == 2 * 31 * 48 * 10 * 2000
    assert len(windows) < 600

    def in_timeline(*window):
        trace = json.loads(track.ctl("export", "--format=perfetto", "--label=job", *window).stdout)
        return Counter(event["pid"] for event in trace["traceEvents"] if event["name"] == "k0")

    assert list(in_timeline(jobs[0].window(31 * 86400 - 3000, 31 * 86400)).values()) == [4000] * 2
    assert not in_timeline(jobs[0].window(0, 10 * 86400))
    assert track.session("--label=job")["timeline_missed"] > 2 * 10 * 48 * 2000
