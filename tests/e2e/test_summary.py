"""Where the wall time went. Jobs that are written as records have exact times."""

import shlex
import time

import pytest
from harness import HOSTILE, ROOT, as_shown
from synthetic import framed

MS = 1_000_000
DIRECT, COPY, SYNC, HOST_NS, BYTES, FIRST_CALL_ROW = 0, 3, 5, 6, 7, 1 << 24
TIMESTAMPS, WAITING, COMPILED = 3, 2, 1
BEGAN_NS = (time.time_ns() // (60_000 * MS) - 1) * 60_000 * MS  # on the edge of a window


def clock(ms):
    return {"monotonic_ns": (1000 + ms) * MS, "unix_ns": BEGAN_NS + ms * MS}


def at(ms):
    return clock(ms)["monotonic_ns"]


def moment(seconds):
    return time.strftime("%Y-%m-%d %H:%M:%S", time.localtime(BEGAN_NS // 10**9 + seconds))


class Process:
    """Times are in milliseconds since the job began."""

    def __init__(self, track, name="a", start=0, first_use=None, device=None, **facts):
        self.track, self.name, self.batches, self.rows, self.calls = track, name, [], 0, 0
        facts = {"session": "s", "label": "job", "clock": clock(start), **facts}
        self.hello = {"protocol": 1, "process": {"id": name.encode().ljust(16), **facts}}
        usual = {"number": 1, "backend": "cuda", "first_used_ns": at(first_use or start)}
        device = usual | (device or {})
        labels = [{"number": 1, "name": "step"}, {"number": 2, "parent": 1, "name": "inner"}]
        self.add(start, devices=device, labels=labels, functions={"number": 1, "name": "k"})

    def add(self, ms, **fields):
        self.batches.append({"number": len(self.batches) + 1, "clock": clock(ms), **fields})

    def timed(self, row, ms, method):
        return {"rows": [row], "raw_ns": [round(ms * MS)], "weights": [1], "methods": [method]}

    def launch(self, by, count, each_ms, label=0, method=TIMESTAMPS, function=1):
        self.rows += 1
        self.add(
            by,
            rows={"number": self.rows, "function": function, "label": label, "device": 1},
            counts={"rows": [self.rows], "launches": [count]},
            samples=self.timed(self.rows, each_ms, method) if each_ms else None,
        )

    def call(self, by, kind, host_ms, device_ms=0, label=0):
        first, self.calls = FIRST_CALL_ROW + 3 * self.calls, self.calls + 1
        kinds = (kind, HOST_NS, BYTES)
        self.add(
            by,
            rows=[{"number": first + i, "kind": k, "label": label} for i, k in enumerate(kinds)],
            counts={"rows": [first, first + 1, first + 2], "launches": [1, host_ms * MS, 64]},
            samples=self.timed(first, device_ms, TIMESTAMPS) if device_ms else None,
        )

    def enter(self, *changes):
        labels, times = zip(*changes, strict=True)
        self.add(times[-1], label_changes={"labels": labels, "at_ns": [*map(at, times)]})

    def stall(self, compiler, start, end, label=0):
        stall = {"number": len(self.batches), "compiler": compiler, "outcome": COMPILED}
        times = {"started_ns": at(start), "duration_ns": (end - start) * MS}
        self.add(end, stalls={**stall, **times, "thread": 1, "label": label})

    def flight(self, ms, **fields):
        self.add(ms, flights={"number": 1, "at_ns": at(ms), **fields})

    def end(self, ms, status=0):
        """With no status, it is killed."""
        self.add(ms, ending=None if status is None else {"how": 1, "status": status})
        frames = [framed(hello=self.hello), *(framed(batch=batch) for batch in self.batches)]
        path = self.track.root / f"{self.name}.spool"
        path.write_bytes(b"trackd spool 1\n" + b"".join(frames))
        self.track.ctl("import", path)


def summary(track, *arguments):
    return {row["label"]: row for row in track.rows("summary", *arguments)}


def in_ms(row, *fields):
    return [row[f"{field}_ns"] and round(row[f"{field}_ns"] / MS) for field in fields]


def test_each_label_has_its_own_time_and_that_of_the_labels_below(track):
    job = Process(track, first_use=3000)
    job.stall("dynamo", 1000, 2000)
    job.enter((1, 4000), (2, 5000), (1, 7000), (0, 8000), (1, 9000), (0, 11000))
    job.stall("dynamo", 4000, 6000, label=1)
    job.stall("inductor", 5000, 5500, label=2)
    job.launch(11000, 100, 10, label=1)
    job.launch(11000, 50, 20, label=2)
    job.call(11000, COPY, 5, device_ms=300, label=2)
    job.call(11000, SYNC, 700, label=1)
    job.end(12000)
    rows = summary(track)
    fields = "wall", "entry", "start_up", "device", "copy", "sync", "compile", "unexplained"
    assert in_ms(rows["job"], *fields) == [12000, 12000, 2000, 2000, 300, 700, 3000, 4700]
    assert in_ms(rows["job/step"], *fields) == [6000, 3000, 0, 2000, 300, 700, 2000, 1700]
    assert in_ms(rows["job/step/inner"], *fields) == [2000, 2000, 0, 1000, 300, 0, 500, 200]
    assert [(row["entries"], row["launches"]) for row in rows.values()] == [
        (1, 150),
        (2, 150),
        (1, 50),
    ]
    assert rows["job/step"]["busy"] == pytest.approx(1 / 3)
    assert list(rows["job"]["compilers"].items()) == [("dynamo", 2500 * MS), ("inductor", 500 * MS)]
    assert list(summary(track, "--label", "job/step")) == ["job/step", "job/step/inner"]
    assert "takes no --kernel" in track.refusal("summary", "--kernel", "k", status=2)


@pytest.mark.parametrize(
    ("work", "verdict", "command"),
    [
        (lambda job: job.launch(9000, 1000, 4.5), "GPU-bound", "query"),
        (lambda job: job.launch(9000, 400_000, 0.002), "launch-bound", "query --sort launches"),
        (lambda job: job.launch(9000, 400_000, 0.007), "launch-bound", "query --sort launches"),
        (lambda job: job.launch(9000, 100, 1), "host-bound", "query --by time"),
        (lambda job: job.call(9000, COPY, 3, 4000), "copy-bound", "query --kind copy,fill"),
        (lambda job: job.call(9000, COPY, 4000), "copy-bound", "query --kind copy,fill"),
        (lambda job: (job.call(9000, COPY, 4500), job.launch(9000, 9, 490)), "GPU-bound", "query"),
        (lambda job: job.stall("nvrtc", 5000, 9000), "compiling", "why"),
        (lambda job: job.launch(9000, 9, 450, method=WAITING), "waiting for other ranks", "ranks"),
    ],
)
def test_the_verdict_leaves_out_the_start_up_and_names_a_command(track, work, verdict, command):
    job = Process(track, first_use=5000, rank=0)
    work(job)
    job.end(10000)
    row = summary(track)["job"]
    assert (row["verdict"], row["command"]) == (verdict, f"trackctl {command} --session s")
    *_, sentence, advice = track.ctl("summary").stdout.splitlines()
    assert sentence.lower() == f"{verdict}: {row['reason']}.".lower()
    assert advice == f"For more: {row['command']}"


def test_without_device_times_the_busy_share_is_unknown(track):
    job = Process(track)
    job.launch(900, 100_000, None)
    job.end(1000)
    row = summary(track)["job"]
    assert {row[field] for field in ("device_ns", "busy", "unexplained_ns", "verdict")} == {None}
    assert "No verdict: the launches have no device times." in track.ctl("summary").stdout


def test_ranks_are_averaged_and_programs_in_a_row_are_added(track):
    for name, start, each_ms in ("a", 0, 1), ("b", 0, 3), ("c", 5000, 1):
        job = Process(track, name, start, rank=int(name == "b"))
        job.stall("xla", start, start + 1000)
        job.launch(start + 4000, 1000, each_ms)
        job.end(start + 4000)
    row = summary(track)["job"]
    assert in_ms(row, "wall", "device", "compile") == [8000, 3000, 2000]
    assert (row["processes"], row["launches"]) == (3, 3000)
    assert in_ms(summary(track, "--rank=1")["job"], "wall", "device") == [4000, 3000]


def test_a_window_has_its_own_part_of_each_figure(track):
    job = Process(track, first_use=1000)
    job.enter((1, 2000), (0, 11000), (1, 12000), (0, 13000), (1, 19000), (0, 30000))
    job.launch(5000, 100, 10, label=1)
    job.stall("xla", 8000, 10500, label=1)
    job.launch(15000, 7, 100, label=1)
    job.call(15000, SYNC, 600, label=1)
    job.end(30000)

    rows = summary(track, "--window", f"{moment(10)}..{moment(20)}")
    assert in_ms(rows["job"], "wall", "start_up") == [10000, 0]
    step = rows["job/step"]
    assert in_ms(step, "wall", "device", "sync", "compile") == [3000, 700, 600, 500]
    assert (step["entries"], step["launches"]) == (2, 7)


def test_start_up_inside_a_label_is_not_its_idle_time(track):
    job = Process(track, first_use=6000)
    job.enter((1, 1000), (2, 5000), (0, 10000))
    job.stall("xla", 2000, 3000, label=1)
    job.launch(10000, 390, 10, label=2)
    job.end(10000)
    assert [
        [*in_ms(row, "wall", "start_up", "compile", "unexplained"), row["verdict"]]
        for row in summary(track).values()
    ] == [
        [10000, 5000, 1000, 100, "GPU-bound"],
        [9000, 4000, 1000, 100, "GPU-bound"],
        [5000, 1000, 0, 100, "GPU-bound"],
    ]


WAITS = "the host's waits for the GPU add up to 80% of the time"


@pytest.mark.parametrize(
    ("each_ms", "call", "verdict", "reason", "unexplained_ms"),
    [
        (1, (SYNC, 800), "host-bound", "the GPU was idle for 90% of the time, and", 900),
        (1, (COPY, 800, 10), "host-bound", "the GPU was idle for 89% of the time, and", 890),
        (6, (SYNC, 4800), "GPU-bound", "the GPU was at work for 60% of the time", 400),
        (1, (COPY, 800), "copy-bound", "the host's waits in copies add up to 70%", 200),
        (None, (SYNC, 800), "GPU-bound", WAITS, 200),
        (None, (COPY, 800), None, "the host waited in copies, for them or for kernels", None),
    ],
)
def test_waits_stand_in_only_for_times_that_are_lacking(
    track, each_ms, call, verdict, reason, unexplained_ms
):
    """Eight threads that wait for the same kernels have eight times their time."""
    job = Process(track)
    job.launch(900, 100, each_ms)
    job.call(900, *call)
    job.end(1000)
    row = summary(track)["job"]
    assert (row["verdict"], *in_ms(row, "unexplained")) == (verdict, unexplained_ms)
    assert row["reason"].startswith(reason)


def test_a_label_may_wait_for_the_kernels_of_another(track):
    job = Process(track)
    job.launch(10, 90, 10)
    job.enter((1, 10), (0, 1010))
    job.launch(1010, 1, 1, label=1)
    job.call(1010, SYNC, 800, label=1)
    job.end(1010)
    step = summary(track)["job/step"]
    assert (step["verdict"], step["reason"]) == ("GPU-bound", WAITS)


@pytest.mark.parametrize("device", [{"backend": "level_zero"}, {"first_used_ns": None}])
def test_copies_that_were_not_recorded_are_not_idle_time(track, device):
    job = Process(track, device=device)
    job.enter((1, 0), (0, 100))
    job.launch(100, 90, 1, label=1)
    job.end(1000)
    whole, step = summary(track).values()
    assert {whole[field] for field in ("copy_ns", "sync_ns", "verdict")} == {None}
    assert whole["unexplained_ns"] > 0.9 * (whole["wall_ns"] - (whole["start_up_ns"] or 0))
    assert "for 91% of the time, but copies and waits were not recorded" in whole["reason"]
    assert step["verdict"] == "GPU-bound"


def test_a_host_that_launches_without_a_pause_is_launch_bound_even_then(track):
    job = Process(track, device={"backend": "level_zero"})
    job.launch(1000, 50_000, 0.004)
    job.end(1000)
    whole = summary(track)["job"]
    assert whole["verdict"] == "launch-bound"
    assert whole["reason"].endswith("every 20 us; copies were not recorded")


def test_a_filter_that_matches_no_kernel_is_named_too(track):
    track.workload("kernel=k launch=100 sleep=50 sync", "--kernel=other")
    assert "was recorded with --kernel" in track.ctl("summary").stderr


def test_what_else_the_gpu_did_in_a_filtered_run_is_unknown(track):
    for name in "whole", "part":
        job = Process(track, name, session=name, label=name)
        job.enter((1, 0), (0, 300))
        job.stall("xla", 0, 200, label=1)
        job.launch(900, 60, 0.005)
        job.flight(900, is_filtered=name == "part")
        job.end(1000)
    whole, step = summary(track, "--label=part").values()
    assert {whole[field] for field in ("busy", "unexplained_ns", "waiting_ns", "verdict")} == {None}
    assert (whole["device_ns"], step["device_ns"], step["verdict"]) == (300_000, None, "compiling")
    assert "recorded with --kernel" in whole["reason"]
    for command in ["compare", "whole", "part"], ["query", "--label=part"]:
        assert "session part was recorded with --kernel" in track.ctl(*command).stderr
    assert "--kernel" not in track.ctl("summary", "--label=whole").stderr


def wait_for_kernel(track, each_ms=None, **flight):
    """It launches under job/step/inner at 1 s, and is still waiting for that at 10 s."""
    job = Process(track)
    job.launch(500, 50, 0.1)
    job.enter((1, 900), (2, 900))
    job.add(900, functions={"number": 2, "name": "long"})
    job.launch(1000, 1, each_ms, label=2, function=2)
    job.call(1000, SYNC, 0, label=2)
    stream = {"number": 1, "launches": 51, "is_busy": True, "progress_ns": at(1000)}
    stream |= {"rows": [2], "at_ns": [at(1000)], "suspects": 1}
    blocked = {"row": FIRST_CALL_ROW, "since_ns": at(1000)}
    job.flight(10000, streams=stream, blocked=blocked, **flight)
    return job


def test_a_stuck_stream_is_not_an_idle_gpu(track):
    wait_for_kernel(track).end(10000, status=None)
    for row in summary(track).values():
        assert (row["verdict"], row["reason"]) == ("stuck", "a stream made no progress for 9.0 s")
        assert (row["busy"], *in_ms(row, "sync", "unexplained")) == (None, 9000, None)
        assert row["command"] == "trackctl last --session s"
    before = summary(track, "--window", f"..{moment(2)}")["job"]
    assert in_ms(before, "wall", "sync") == [2000, 1000]


@pytest.mark.parametrize(("each_ms", "status"), [(None, 0), (9500, None)])
def test_a_long_kernel_that_ends_well_or_is_not_overdue_is_not_stuck(track, each_ms, status):
    wait_for_kernel(track, each_ms).end(10000, status)
    row = summary(track)["job"]
    assert (row["verdict"], *in_ms(row, "sync")) == ("GPU-bound", 9000)


def test_a_gpu_error_is_the_verdict_of_the_job_and_of_the_labels_that_may_have_caused_it(track):
    job = Process(track)
    job.enter((1, 0), (2, 5000), (0, 6000))
    job.launch(5000, 9, 1, label=1)
    job.launch(6000, 9, 100, label=2)
    stream = {"number": 1, "rows": [1], "at_ns": [at(4000)], "suspects": 1}
    error = {"code": 700, "name": "CUDA_ERROR_ILLEGAL_ADDRESS", "at_ns": at(7000)}
    job.flight(7000, streams=stream, error=error)
    job.end(7000, status=1)
    assert [row["verdict"] for row in summary(track).values()] == ["failed", "failed", "GPU-bound"]
    assert track.ctl("summary").stdout.splitlines()[-2:] == [
        "Failed: the GPU reported CUDA_ERROR_ILLEGAL_ADDRESS.",
        "For more: trackctl last --session s",
    ]
    assert summary(track, "--window", f"..{moment(4)}")["job"]["verdict"] == "host-bound"


def keep_busy(track, name, start, end, **facts):
    job = Process(track, name, start, **facts)
    job.enter((1, start), (0, end))
    job.launch(end, 1000, 0.9 * (end - start) / 1000, label=1)
    job.end(end)


def test_a_parent_counts_for_the_time_in_which_its_children_do_not_run(track):
    parent = Process(track, first_use=500)
    parent.stall("nvcc", 500, 900)
    parent.launch(1000, 1, 0.005)
    parent.end(9200)
    for start in range(1000, 9000, 2000):
        keep_busy(track, f"child{start}", start, start + 2000)
    whole, step = summary(track).values()
    fields = "wall", "start_up", "compile", "device", "unexplained"
    assert in_ms(whole, *fields) == [9200, 500, 400, 7200, 1100]
    assert in_ms(step, *fields) == [8000, 0, 0, 7200, 800]
    assert (whole["verdict"], whole["launches"]) == ("GPU-bound", 4001)


def test_helpers_do_not_dilute_the_busy_share(track):
    keep_busy(track, "main", 0, 5000)
    for name in "bc":
        helper = Process(track, name, 100, first_use=3000)
        helper.stall("xla", 3000, 4900)
        helper.launch(4900, 1, 0.005)
        helper.end(4900)
    row = summary(track)["job"]
    assert in_ms(row, "wall", "start_up", "compile", "device") == [5000, 0, 0, 4500]
    assert (row["verdict"], row["processes"]) == ("GPU-bound", 3)


@pytest.mark.parametrize(
    "lives",
    [
        [(0, 2100), (2000, 4100), (4000, 6000)],
        [(0, 6000), *[(1000, 1500)] * 8],
        [(start, start + 2000) for start in range(0, 5000, 1000)],
        [(start, start + 100) for start in range(0, 6000, 100)] * 2,  # over 32 groups apart
    ],
)
def test_processes_that_overlap_in_part_keep_the_wall_time(track, lives):
    for number, life in enumerate(lives):
        keep_busy(track, f"p{number}", *life)
    for row in summary(track).values():
        assert in_ms(row, "wall", "device", "unexplained") == [6000, 5400, 600]


def test_a_rank_that_ends_early_is_still_averaged(track):
    keep_busy(track, "a", 0, 6000, rank=0)
    keep_busy(track, "b", 0, 2000, rank=1)
    assert in_ms(summary(track)["job/step"], "wall", "entry") == [4000, 4000]


def test_the_command_selects_what_the_row_covers(track):
    for age in 2, 1, 0:
        for rank in 0, 1:
            job = Process(track, f"p{age}{rank}", 2 - age, session=f"run{age}", rank=rank)
            job.enter((1, 1000), (0, 9000))
            job.launch(3000, 1000, 1, label=1)
            job.launch(7000, 100 * age + rank + 10, 1000, label=1)
            job.end(10000)

    def launches(*selection):
        command = shlex.split(summary(track, *selection)["job/step"]["command"])
        return sum(row["launches"] for row in track.rows(*command[1:]))

    assert launches("--label=job/step") == 2021
    assert launches("--label=job/step~2") == 2421
    assert launches("--session=run1", "--rank=1") == 1111
    assert launches("--session=run1", "--rank=1", f"--window={moment(6)}..{moment(8)}") == 111
    assert "\nAbout" not in track.ctl("summary").stdout
    assert "\nAbout job/step:\n" in track.ctl("summary", "--sort=+wall_ns").stdout
    assert "\nAbout job in session run2:\n" in track.ctl("summary", "--all").stdout


def test_a_run_ends_with_it_and_says_that_streams_overlap(track):
    done = track.cuda("""
        kernel, streams = function("takes_900000000ns"), [stream(), stream()]
        push_label("it's")
        for side in streams * 50:
            launch(kernel, on=side)
        pop_label()
    """)
    assert "The job used 2 streams, where kernels can overlap" in done.stderr
    assert done.stderr.splitlines()[-2].startswith("GPU-bound: ")
    row = summary(track)["script.py/it's"]
    assert row["busy"] == 1
    shown = track.call(["sh", "-c", row["command"].replace("trackctl", str(track.trackctl), 1)])
    assert "takes_900000000ns" in shown.stdout


def test_threads_labels_have_their_entries(track):
    track.cuda(
        """
        kernel = function("k")
        import trackd
        def work():
            call("cuCtxSetCurrent", context)
            for _ in range(3):
                with trackd.label("request", scope="thread"):
                    launch(kernel, 2), time.sleep(0.01)
        threads = [threading.Thread(target=work) for _ in range(2)]
        [thread.start() for thread in threads], [thread.join() for thread in threads]
    """,
        env={"PYTHONPATH": f"{track.env['PYTHONPATH']}:{ROOT}/client/python"},
    )
    row = summary(track)["script.py/request"]
    assert (row["entries"], row["launches"]) == (6, 12)
    assert row["entry_ns"] >= 10 * MS


@pytest.mark.parametrize("text", HOSTILE)
def test_a_labels_text_stays_text(track, text):
    track.cuda(
        f"ctypes.CDLL(None).track_shim_label_push({text.encode(errors='surrogateescape')})\n"
        "launch(function('takes_9000000000ns'), 9)",
        "--label=job",
    )
    assert f"job/{as_shown(text)}" in summary(track)
    table = track.ctl("summary", "--sort", "+wall_ns").stdout
    assert not set(table) & set("\x1b\x07")


@pytest.mark.parametrize(("pace_us", "verdict"), [(10, "host-bound"), (90, "launch-bound")])
def test_bursts_with_pauses_between_them_are_not_launch_bound(track, pace_us, verdict):
    """Each step of 100 ms has 1,000 launches, so the mean gap is the same."""
    job = Process(track)
    job.launch(1000, 10_000, 0.002)
    gaps = ([100_000 - 999 * pace_us] + [pace_us] * 999) * 10
    run = {"start_ns": at(0), "unit_ns": 1000, "rows": [1] * len(gaps), "deltas": [0, *gaps[1:]]}
    job.add(1000, timeline=run)
    job.end(1000)
    assert summary(track)["job"]["verdict"] == verdict


def test_the_verdict_says_when_the_compilers_time_was_autotuning(track):
    job = Process(track)
    stall = {"number": 1, "compiler": "inductor", "step": "autotuning", "outcome": COMPILED}
    job.add(900, stalls=stall | {"started_ns": at(100), "duration_ns": 800 * MS, "thread": 1})
    job.end(1000)
    assert summary(track)["job"]["reason"].endswith("most of that was autotuning's benchmarks")


def test_a_label_of_many_threads_does_not_displace_the_jobs_verdict(track):
    source = """
        from trackd import label
        together, handle = threading.Barrier(8), function("k")
        def serve():
            call("cuCtxSetCurrent", context)
            with label("request", scope="thread"):
                together.wait(), launch(handle, 5), time.sleep(2)
        for thread in [threading.Thread(target=serve) for _ in range(8)]:
            thread.start()
    """
    track.cuda(source, "--label=job")
    assert list(summary(track)) == ["job/request", "job"]
    assert "About" not in track.ctl("summary").stdout


def test_a_label_beside_a_session_is_said_to_add_to_it(track):
    Process(track).end(1000)
    assert "--label adds to that" in track.ctl("summary", "--session=s", "--label=job").stderr
