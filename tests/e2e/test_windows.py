"""The time axis: --last, --window and query --by time."""

import bisect
import json
import lzma
import random
import re
import signal
import time
from collections import Counter
from datetime import datetime

import pytest
from harness import RELEASED, ROOT, SERVE, finish, reach, resume, wait_until
from synthetic import compile_records
from timed_job import S, TimedJob

HOUR, DAY = 3600, 86400


def seconds(text):
    return datetime.fromisoformat(text.replace("Z", "+00:00")).timestamp()


def bounds(row):
    return seconds(row["window_start"]), seconds(row["window_end"])


def assert_windows_are_true(track, job):
    """Each has exactly the launches that were made in it, and is as short as is promised."""
    rows = track.query("--by=time,kernel", "--label=job")
    windows = sorted({bounds(row) for row in rows})
    for (start, end), (next_start, _) in zip(windows, windows[1:]):
        assert end <= next_start
        assert end - start <= max(2, (time.time() - end) / 30)
    truth = Counter()
    for at_s, row, count in job.launches:
        window = windows[bisect.bisect(windows, (at_s, float("inf"))) - 1]
        assert window[0] <= at_s < window[1]
        truth[window, f"k{row - 1}"] += count
    assert {(bounds(row), row["kernel"]): row["launches"] for row in rows} == truth
    assert track.counts("--label=job") == {f"k{row - 1}": n for row, n in job.counts.items()}
    assert track.session("--label=job")["launches"] == sum(job.counts.values())
    return windows


def slowing_job(**options):
    """Two hours, of which the last 10 minutes are three times as slow."""
    job = TimedJob(2 * HOUR, kernels=2, **options)
    for at_s in range(1, 2 * HOUR, 5):
        job.launch(at_s, {1: 100, 2: 10}, 60_000 if at_s > 2 * HOUR - 600 else 20_000)
    return job


def test_the_last_minutes_show_a_slowdown_that_the_whole_job_hides(track):
    job = slowing_job()
    job.deliver(track)
    assert track.kernels()["k0"]["device_p50_ns"] == pytest.approx(20_000, rel=0.01)
    row = track.kernels("--last", "5m")["k0"]
    start, end = bounds(row)
    assert row["device_p50_ns"] == pytest.approx(60_000, rel=0.01)
    assert row["launches"] == sum(n for at, r, n in job.launches if r == 1 and start <= at < end)
    assert row["device_total_ns"] == row["launches"] * 60_000
    assert time.time() - 400 < start <= time.time() - 300
    assert "\nfrom " in track.ctl("query", "--last=5min").stdout
    early = track.kernels(job.window(60, HOUR))["k0"]
    assert early["device_mean_ns"] == 20_000
    assert bounds(early)[0] <= job.began_s + 60 < job.began_s + HOUR <= bounds(early)[1]
    series = [row["device_mean_ns"] for row in track.query("--by=time", "--kernel=k0")]
    assert series == sorted(series)
    assert (series[0], series[-1]) == (20_000, 60_000)
    table = track.ctl("query", "--by=time").stdout.splitlines()
    assert table[1].split()[:2] == ["FROM", "FOR"]
    assert "59.8 us" in table[2], "a table that is cut short keeps the newest"


@pytest.mark.parametrize("seed", range(4))
def test_windows_are_exact_in_any_order_and_through_kills_repeats_and_bundles(track, seed):
    rng = random.Random(seed)
    job = TimedJob(3 * DAY, kernels=5)
    for at_s in sorted(3 * DAY - 10 ** rng.uniform(0, 5.4) for _ in range(600)):
        rows = rng.sample(range(1, 6), rng.randint(1, 5))
        job.launch(round(at_s, 2), {row: rng.randint(1, 999) for row in rows}, 5000)
    if seed % 2:
        job.end(3 * DAY - 1)
    stretches = [job.batches[at : at + 60] for at in range(0, len(job.batches), 60)]
    stretches += rng.sample(stretches, 3)
    rng.shuffle(stretches)
    for index, stretch in enumerate(stretches):
        job.deliver(track, stretch[:: 1 if index % 3 else -1])
        if index % 5 == 1:
            track.stop_daemon(signal.SIGKILL)
    windows = assert_windows_are_true(track, job)
    bundle = track.root / "job.bundle"
    track.ctl("export", "--format=bundle", "-o", bundle)
    track.ctl("delete", "--label=job")
    for _ in range(2):
        track.ctl("import", bundle)
    job.deliver(track)
    assert assert_windows_are_true(track, job) == windows


def test_a_late_spool_moves_launches_out_of_the_window_of_the_reconnect(track):
    job = TimedJob(HOUR, kernels=1)
    for at_s in range(1, HOUR, 20):
        job.launch(at_s, {1: 10})
    job.end(HOUR - 1)
    job.deliver(track, job.batches[:20] + job.batches[150:])
    assert max(row["launches"] for row in track.query("--by=time")) > 1300
    job.deliver(track, job.batches[20:150])
    assert_windows_are_true(track, job)


def test_a_real_job_adds_up_through_kills_of_the_daemon(track):
    job = track.start(track.run_command([SERVE, "kernels=20", "paced=5,8,2000"], ["--quiet"]))
    while job.poll() is None:
        time.sleep(0.6)
        track.stop_daemon(signal.SIGKILL)
    launched = int(finish(job)[0].split("launches")[1].split()[0])
    rows = track.query("--by=time")
    assert sum(row["launches"] for row in rows) == launched == track.session()["launches"]
    assert len(rows) >= 3
    assert {bounds(row)[1] - bounds(row)[0] for row in rows} == {2}


def test_compare_takes_two_stretches_of_one_job(track):
    job = slowing_job()
    job.deliver(track)

    def total(*arguments):
        return next(row for row in track.rows("compare", *arguments) if row["scope"] == "total")

    change = total("job", "--last=8m")
    assert (change["verdict"], change["window_end_a"]) == ("slower", change["window_start_b"])
    assert total("job", "job", "--last=8m")["verdict"] == "slower"
    # A stretch that is longer has more work, which is no regression.
    same = total("job", job.window(0, 600), job.window(600, HOUR))
    assert abs(same["change_percent"]) < 1
    change = total("job", job.window(0, HOUR), "--window=5m..")
    assert change["change_percent"] == pytest.approx(200, abs=4)
    assert "; from " in track.ctl("compare", "job", "--last=8m", "--fail-above=5", status=3).stdout
    assert "or A with --last" in track.refusal("compare", "job", status=2)


def test_ranks_finds_the_rank_that_is_slow_now(track):
    for rank in range(3):
        job = TimedJob(HOUR, rank=rank)
        for at_s in range(1, HOUR, 10):
            is_slow = rank == (2 if at_s > HOUR - 200 else 1)
            job.launch(at_s, {1: 100}, 30_000 if is_slow else 20_000)
        job.deliver(track)

    def slowest(*options):
        rows = [row for row in track.rows("ranks", *options) if row.get("rank") is not None]
        return max(rows, key=lambda row: row["device_total_ns"] or 0)["rank"]

    assert (slowest(), slowest("--last=2m")) == (1, 2)
    assert "window_start" in track.rows("ranks", "--last=2m")[0]


def test_compiles_and_exports_keep_to_the_window(track):
    job = TimedJob(HOUR)
    job.add(1, compile_records(2, "early"))
    for at_s in (10, HOUR - 30):
        run = {"start_ns": (1 + at_s) * S, "unit_ns": 1, "rows": [1] * 3, "deltas": [1] * 3}
        job.launch(at_s, {1: 3}, 1000, timeline=run)
    job.deliver(track)
    for command in ("why", "compiles"):
        assert len(track.rows(command, job.window(0, 60))) == 1
        assert track.rows(command, "--last=30m") == []

    def export(form, *options):
        return track.ctl("export", "--format", form, *options).stdout

    (row,) = map(json.loads, export("jsonl", "--last=5m").splitlines())
    assert row["launches"] == 3
    assert time.time() - 400 < bounds(row)[0]
    for options, launches in ((), 6), (["--last=5m"], 3):
        events = json.loads(export("perfetto", *options))["traceEvents"]
        assert sum(event.get("name") == "k0" for event in events) == launches
    for form, words in ("clickhouse", "whole life"), ("bundle", "whole sessions"):
        assert words in track.refusal("export", "--format", form, "--last=5m", status=2)


def test_a_window_finds_the_job_that_ran_then_and_says_when_none_did(track):
    slowing_job().deliver(track)
    short = TimedJob(HOUR, session="short")
    short.launch(1, {1: 7})
    short.end(2)
    short.deliver(track)
    assert track.counts() == {"k0": 7}
    assert set(track.counts("--last=5m")) == {"k0", "k1"}
    done = track.ctl("query", "--label=short", "--last=5m", "--format=json")
    assert (json.loads(done.stdout), "ended before that window" in done.stderr) == ([], True)
    assert "use --last 5m" in track.ctl("query", "--since=30m").stderr
    assert "--last" not in track.ctl("query", "--since=3h").stderr


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ("--last=5", "such as 30s"),
        ("--last=0s", "such as 30s"),
        ("--window=1h", "FROM..TO"),
        ("--window=soon..now", "FROM..TO"),
        ("--window=1h..2h", "earlier time first"),
        ("--last=1h --window=2h..1h", "one --last or one --window"),
        ("--window=3h..2h --window=2h..1h", "only compare takes two"),
    ],
)
def test_a_wrong_window_is_refused_with_the_cause(track, options, words):
    assert words in track.refusal("query", *options.split(), status=2)


def test_a_kernel_with_no_sample_in_a_window_has_an_estimate_that_says_so(track):
    job = TimedJob(HOUR, kernels=2)
    job.launch(1, {1: 30, 2: 30}, 10_000)
    job.launch(HOUR - 20, {1: 30}, 40_000)
    job.launch(HOUR - 10, {2: 5})
    job.deliver(track)
    timed, rare = (track.kernels("--last=5m")[name] for name in ("k0", "k1"))
    assert (timed["device_total_ns"], timed["estimated_launches"]) == (1_200_000, 0)
    assert (rare["device_total_ns"], rare["estimated_launches"]) == (50_000, 5)
    assert rare["device_total_error_ns"] > 25_000
    assert rare["device_p50_ns"] is None


def test_past_2048_rows_a_window_merges_a_kernels_grids_and_says_so(track):
    job = TimedJob(60, kernels=2, grids=1500)
    job.launch(10, dict.fromkeys(job.counts, 6), 1000)
    job.deliver(track)
    rows = track.query("--last=5m")
    assert Counter(row["launches"] for row in rows if row["grid"] is None) == {476 * 6: 2}
    assert sum(row["device_total_ns"] for row in rows) == 3000 * 6 * 1000
    assert "first 2048 rows keep their grids" in track.ctl("query", "--last=5m").stderr
    assert "grids" not in track.ctl("query", "--last=5m", "--by=kernel").stderr
    assert len(track.query()) == 3000


def test_a_session_of_format_1_is_one_window_and_says_so(track):
    track.directory.mkdir(mode=0o700)
    old = lzma.decompress((ROOT / "tests/formats/1/store.mdb.xz").read_bytes())
    (track.directory / "store.mdb").write_bytes(old)
    assert sum(track.counts("--all", by="kernel").values()) == sum(
        row["launches"] for row in track.query("--all", "--by=time") if row["kind"] == "kernel"
    )
    assert "stored by trackd 0.1" in track.ctl("query", "--all", "--by=time").stderr


def test_top_shows_the_time_that_a_kernel_takes_now(track):
    job = TimedJob(HOUR)
    job.launch(1, {1: 10**6}, 20_000)
    job.launch(2 * HOUR, {1: 30}, 60_000)  # ahead, so that it is recent however slow this test is
    job.deliver(track)
    line = track.ctl("top", "--frames=1").stdout.strip().splitlines()[-1]
    assert "1,000,030" in line
    assert line.split()[-2].startswith(("59.", "60."))


def test_a_running_job_has_windows_before_any_has_been_written(track):
    job = track.start_workload("kernel=k launch=500 pause=a")
    reach(job, "a")
    wait_until(lambda: track.counts() == {"k": 500}, "they have come")
    assert track.counts("--last=1h") == {"k": 500}
    resume(job)
    finish(job)


def test_the_released_daemon_never_answers_a_window_with_all_time(track):
    if not RELEASED.exists():
        pytest.skip("this clone has no history to build the release from")
    track.call([RELEASED / "bin/trackctl", "run", "--", "true"])
    assert "too old for --last" in track.refusal("query", "--last=5m", status=1)
    assert "no launches yet" in track.ctl("top", "--frames=1").stdout


def test_a_table_by_time_shows_how_busy_each_window_was_and_the_idle_stretches(track):
    jobs = [TimedJob(40, rank=rank) for rank in range(2)]
    for job, ns in zip(jobs, [10**6, 500_000]):
        job.began_s = jobs[0].began_s
        job.launch(5, {1: 1000}, ns)
        job.launch(21, {1: 100}, ns)
        job.end(29)
        job.deliver(track)

    def table(*options):
        return track.ctl("query", "--by=time", *options).stdout

    rows = [re.split("  +", line) for line in table().splitlines()[1:]]
    shown = [dict(zip(rows[0], row)) for row in rows[1:]]
    assert [(row["FOR"], row["KIND"], row["BUSY"]) for row in shown] == [
        ("8.00 s", "no launches", "0.0%"),
        ("2.00 s", "-", "5.0%"),
        ("14.0 s", "no launches", "0.0%"),
        ("2.00 s", "-", "50.0%"),
        ("4.00 s", "no launches", "0.0%"),
    ]
    assert "SHARE" not in rows[0]
    assert "SHARE" in table("--kernel=k0")
    assert "25.0%" in table("--rank=1")
    assert [row["launches"] for row in track.query("--by=time")] == [2000, 200]
