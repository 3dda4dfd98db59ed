"""Streams that make no progress, and the rank that the others are waiting for."""

import json
import os
import re
import signal
import sys
import textwrap
import time

import pytest
import synthetic
import with_triton
from flight_jobs import PRELUDE, PROGRESS, details, findings, launches, start, suspects
from harness import SHIM, WORKLOAD, finish, reach, resume, wait_until
from servers import fetch
from test_fleet import scrape, serve_metrics
from test_ranks import mpirun, section

# Long enough for a stream that stands still to be called stuck.
QUIET_S = 2


def stuck(track, *arguments):
    return wait_until(lambda: suspects(track, *arguments), "it is stuck")


@pytest.mark.parametrize("options", [[], [PROGRESS], ["--timing=off"]], ids=str)
def test_a_stream_that_spins_is_seen_while_it_does(track, options):
    source = """
        launch(before, 300)
        synchronize()
        launch(function("it_spins"))
        launch(after, 3)
        waiter = in_thread(synchronize)
        pause()
        library.standin_end_spins()
        waiter.join()
        pause()
    """
    job = start(track, source, *options)
    assert stuck(track) == ["it_spins", *([] if PROGRESS in options else 3 * ["after"])]
    assert launches(track, "suspect")[0]["no_progress_ns"] >= 10**9
    [thread] = wait_until(lambda: details(track, "thread"), "the thread is blocked")
    assert thread["blocked_in"] == "wait for device"
    assert thread["blocked_thread"] != thread["pid"]
    for command in ["last"], ["top", "--frames=1"]:
        assert re.search("has made no progress for .* it_spins", track.ctl(*command).stdout)
    resume(job)
    reach(job, "paused")
    wait_until(lambda: track.rows("last")[-1]["state"] == "finished", "it has gone on")
    wait_until(lambda: not details(track, "thread"), "the wait has ended")
    assert findings(track) == []
    finish(job)


def test_a_threads_own_stream_is_stuck_if_the_thread_waits_for_it(track):
    source = """
        def work():
            launch(function("it_spins"), on=PER_THREAD_STREAM)
            call("cuStreamSynchronize_ptsz", None)
        in_thread(work)
        pause()
    """
    start(track, source)
    assert stuck(track) == ["it_spins"]


def test_the_node_of_a_graph_that_spins_is_named(track):
    source = """
        on = stream()
        replay(replay_until_twin("it_spins", on), 3, on=on)
        pause()
    """
    start(track, source, PROGRESS)
    assert stuck(track) == ["it_spins"]


HEALTHY = {
    "idle": ("launch(before, 300)", []),
    "idle on its own stream": ("launch(before, 5, on=PER_THREAD_STREAM)", ["--timing=off"]),
    "always behind, with no marks": (
        """
        library.standin_hold_device(1, 0)
        in_thread(lambda: [(launch(before), time.sleep(0.01)) for _ in range(10**5)])
        """,
        ["--timing=off"],
    ),
    "destroyed while busy": (
        """
        on = stream()
        launch(function("it_spins"), on=on)
        time.sleep(0.4)
        call("cuStreamDestroy_v2", on)
        library.standin_end_spins()
        """,
        [],
    ),
    "capturing": (
        """
        on = stream()
        launch(function("it_spins"), on=on)
        time.sleep(0.4)
        call("cuStreamBeginCapture_v2", stream(), 0)
        library.standin_end_spins()
        """,
        [],
    ),
}


def test_a_job_that_is_healthy_or_idle_gets_no_note(track):
    for label, (source, options) in HEALTHY.items():
        start(track, textwrap.dedent(source) + "\npause()", f"--label={label}", *options)
    time.sleep(QUIET_S)
    assert len({row["session"] for row in track.rows("last", "--all")}) == len(HEALTHY)
    assert findings(track, "--all") == suspects(track, "--all") == []


def test_captures_are_not_broken_by_questions_about_a_stuck_stream(track):
    source = """
        launch(function("it_spins"), on=stream(blocking=True))
        launch(before)
        on, until = stream(blocking=True), time.monotonic() + 1.5
        while time.monotonic() < until:
            capture(on, lambda: (launch(after, on=on), time.sleep(0.003)))
            time.sleep(0.001)
        pause()
    """
    job = start(track, source)
    assert "it_spins" in stuck(track)
    finish(job)


@pytest.mark.parametrize(
    "destroy",
    ['"cuStreamDestroy_v2", abandoned', '"cuCtxDestroy_v2", other'],
    ids=["stream", "context"],
)
def test_a_stuck_stream_is_found_after_a_capture_was_abandoned(track, destroy):
    source = f"""
        other = make("cuCtxCreate_v2", 0, 0)
        abandoned = stream()
        call("cuStreamBeginCapture_v2", abandoned, 2)
        call({destroy})
        start()
        launch(function("it_spins"), on=stream())
        pause()
    """
    job = start(track, source, "--timing=off")
    assert stuck(track) == ["it_spins"]
    finish(job)


@pytest.mark.unsanitized
def test_an_idle_process_falls_silent_and_a_stuck_one_reports_seldom(track):
    def size(name):
        return sum(path.stat().st_size for path in (track.root / name).iterdir())

    for name in "idle", "it_spins":
        start(track, f"launch(function('{name}')); pause()", f"--output={name}", "--timing=off")
    time.sleep(QUIET_S + 1)
    began, sizes = time.monotonic(), (size("idle"), size("it_spins"))
    wait_until(lambda: size("it_spins") > sizes[1], "it has reported again")
    assert size("idle") == sizes[0]
    assert size("it_spins") - sizes[1] < 200 * (2 + time.monotonic() - began)


# A collective spins until all ranks have launched it. Rank 2 never does.
RANKS = """
    rank = int(os.environ["OMPI_COMM_WORLD_RANK"])
    for _ in range(5):
        launch(before, 10)
        launch(function("ncclDevKernel_AllReduce"))
    synchronize()
    if rank != 2:
        launch(function("ncclDevKernel_AllReduce_spins"))
        synchronize()
"""
CAUSES = {
    "behind": ("launch(after, 10); time.sleep(300)", "has launched fewer collectives: 5, not 6"),
    "compiling": (
        textwrap.dedent(with_triton.PRELUDE)
        + "triton.compiler.ASTSource.make_ir = lambda *_: time.sleep(300)\n"
        + "fill[(1,)](Tensor(), 8, BLOCK=4096)",
        r"has been compiling fill \(triton\) for",
    ),
    "killed": ("time.sleep(1); os.kill(os.getpid(), 9)", "was killed"),
    "exited": ("sys.exit(0)", "has exited with status 0"),
    "failed": (
        "launch(function('it_faults')); fail(); time.sleep(300)",
        "has failed with CUDA_ERROR_ILLEGAL_ADDRESS",
    ),
    "stuck": (
        "launch(function('gemm_spins')); synchronize()",
        "is stuck in work that is no collective",
    ),
}


def ranks_command(track, cause, *flags):
    script = track.script(PRELUDE, RANKS, CAUSES[cause][0])
    return mpirun(*flags, sys.executable, script)


def end(job):
    """mpirun gives each rank a process group of its own, and passes the signal on."""
    os.killpg(job.pid, signal.SIGTERM)
    job.communicate()


def odd_ranks(track):
    done = track.ctl("ranks", "--format=json", status=None)
    rows = json.loads(done.stdout or "[]")
    waiting = sum("nccl" in (row["stuck_in"] or "") for row in rows)
    return waiting == 3 and {row["rank"]: row["odd"] for row in rows if row["odd"]}


@pytest.mark.unsanitized
@pytest.mark.parametrize(
    ("cause", "through"),
    [
        *((cause, "daemon") for cause in CAUSES),
        *((cause, "output") for cause in ("behind", "compiling", "killed")),
    ],
)
def test_the_odd_rank_out_is_named_with_the_reason(track, cause, through):
    command = ranks_command(track, cause, "--enable-recovery")
    job = track.start(track.run_command(command, ["--output=out"] if through == "output" else []))

    def is_named():
        if through == "output":
            time.sleep(0.2)
            track.ctl("import", "out", status=None)
        return odd_ranks(track) == {2: cause}

    try:
        wait_until(is_named, "rank 2 is named")
        for command in ["last"], ["top", "--frames=1"], ["ranks"]:
            done = track.ctl(*command)
            text = done.stdout + done.stderr
            assert re.search(f"rank 2 is the odd one out: it {CAUSES[cause][1]}", text)
            assert re.search("ranks 0-1,3: a stream ha. made no progress .* ncclDevKernel", text)
        assert {row["odd"] for row in track.rows("last", "--rank=2")} == {cause}
    finally:
        end(job)
    if through == "output":
        track.ctl("import", "out")
    # Once all are dead, it takes some seconds of silence to tell that one died first.
    assert odd_ranks(track)[2] in (cause, "behind" if cause == "killed" else None)


@pytest.mark.unsanitized
@pytest.mark.parametrize(
    ("on", "options"), [("stream()", []), ("stream()", [PROGRESS]), ("None", [PROGRESS])], ids=str
)
def test_a_rank_that_queues_a_collective_behind_a_stuck_kernel_is_named(track, on, options):
    source = f"""
        on, event = {on}, make("cuEventCreate", 2)
        launch(function("gemm_spins") if os.environ["OMPI_COMM_WORLD_RANK"] == "2" else before)
        call("cuEventRecord", event, None)
        call("cuStreamWaitEvent", on, event, 0)
        launch(function("ncclDevKernel_AllReduce_spins"), on=on)
        synchronize()
    """
    command = mpirun(sys.executable, track.script(PRELUDE, source))
    job = track.start(track.run_command(command, options))
    try:
        wait_until(lambda: odd_ranks(track) == {2: "stuck"}, "rank 2 is named")
        assert section(track, "rank")[2]["stuck_in"] == "gemm_spins"
    finally:
        end(job)


@pytest.mark.unsanitized
def test_a_rank_whose_death_makes_mpirun_kill_the_others_is_named(track):
    script = track.script(PRELUDE, RANKS.replace("if rank != 2", "meet()\n    if rank != 2"))
    meet = """
        def meet():
            open(f"ready{rank}", "w").close()
            while not all(os.path.exists(f"ready{each}") for each in range(4)):
                time.sleep(0.01)
            time.sleep(1)
    """
    script = track.script(PRELUDE, meet, script.read_text(), "os.kill(os.getpid(), 9)")
    track.run(*mpirun(sys.executable, script), status=137)
    assert [row["rank"] for row in section(track, "rank") if row["odd"] == "killed"] == [2]
    assert "rank 2 is the odd one out: it was killed" in findings(track)[0]


@pytest.mark.unsanitized
def test_a_hang_that_a_watchdog_ends_is_still_told_of(track):
    watchdog = """
        def await_file(name):
            while not os.path.exists(name):
                time.sleep(0.01)
        in_thread(lambda: (await_file("timeout"), library.standin_end_spins()))
    """
    script = track.script(PRELUDE, watchdog, RANKS, "await_file('abort'); os.abort()")
    job = track.start(track.run_command(mpirun(sys.executable, script)))
    try:
        wait_until(lambda: odd_ranks(track) == {2: "behind"}, "rank 2 is named")
        (track.root / "timeout").touch()
        wait_until(lambda: {row["state"] for row in track.rows("last")} == {"finished"}, "it ends")
        assert findings(track) == []
    finally:
        (track.root / "timeout").touch()
        (track.root / "abort").touch()
        job.communicate()
    wait_until(lambda: track.session()["state"] == "cut", "all are gone")
    assert odd_ranks(track) == {2: "behind"}
    odd, stuck, hint = findings(track)
    assert odd == "rank 2 is the odd one out: it has launched fewer collectives: 5, not 6"
    assert re.fullmatch(r"ranks 0-1,3: a stream had made no progress for .* s, in nccl\w+", stuck)
    assert "watchdog" in hint
    assert suspects(track) == []


@pytest.mark.unsanitized
def test_a_compile_is_shown_before_any_launch(track):
    source = (
        with_triton.PRELUDE
        + """
    triton.compiler.ASTSource.make_ir = lambda *_: (print("paused", flush=True), input())
    fill[(1,)](Tensor(), 8, BLOCK=8192)  # here
    """
    )
    reach(track.start(track.run_command([sys.executable, track.script(source)])), "paused")
    [thread] = details(track, "thread")
    assert thread["blocked_in"] == "compiling fill (triton)"
    assert thread["callsite"] == track.place_of("# here")
    assert findings(track) == []


def stored_rank(rank, collectives=9, is_waiting=True, silent_s=0, **process):
    """A rank that was last heard of `silent_s` before the others, which have waited for 50 s."""
    at_ns = (90 - silent_s) * 10**9
    stream = {"number": 1, "rows": [1] * 32 + [2], "at_ns": [40 * 10**9] * 33, "finished": 32}
    stream |= {"suspects": 1, "is_busy": is_waiting, "progress_ns": at_ns - 50 * 10**9}
    flight = {"number": 1, "at_ns": at_ns, "collectives": collectives, "next_within_ns": 6 * 10**9}
    process = {"id": os.urandom(16), "session": "big", "pid": 5_000_000 + rank, **process}
    process |= {"rank": rank, "clock": {"monotonic_ns": 0, "unix_ns": BEGAN_NS}}
    batch = {
        "number": 1,
        "clock": {"monotonic_ns": at_ns, "unix_ns": BEGAN_NS + at_ns},
        "functions": [{"number": 1, "name": "gemm"}, {"number": 2, "name": "ncclKernel"}],
        "rows": [{"number": n, "function": n} for n in (1, 2)],
        "counts": {"rows": [1, 2], "launches": [32, collectives]},
        "flights": flight | {"streams": stream | {"collective_row": 2}},
    }
    hello = synthetic.framed(hello={"protocol": 1, "process": process})
    return hello + synthetic.framed(batch=batch)


BEGAN_NS = time.time_ns() - 1000 * 10**9


def load(track, ranks):
    (track.root / "job.spool").write_bytes(b"trackd spool 1\n" + b"".join(ranks))
    track.ctl("import", "job.spool")


@pytest.mark.unsanitized
def test_a_thousand_ranks_take_a_few_lines(track):
    unusual = {
        77: {"collectives": 8},
        500: {"is_waiting": False, "collectives": 8, "silent_s": 30},
    }
    load(track, [stored_rank(n, ranks=1024, **unusual.get(n, {})) for n in range(1022)])
    assert findings(track) == [
        "rank 77 is the odd one out: it has launched fewer collectives: 8, not 9",
        "rank 500 is the odd one out: it was killed",
        "nothing is recorded here of ranks 1022-1023",
        "ranks 0-499,501-1021: a stream had made no progress for 50.0 s at the last record, "
        "in ncclKernel",
    ]
    done = track.ctl("last")
    assert done.stdout.count("\n") < 30
    assert "processes whose launches are left out: 1018" in done.stderr
    assert len(track.rows("last")) == 1022 * 33


def test_a_process_that_shares_its_rank_is_named_with_it(track):
    ranks = [stored_rank(n, collectives=9 - (n == 2)) for n in range(4)]
    load(track, [*ranks, stored_rank(2, pid=5_000_009)])
    assert [finding.split(": ")[0] for finding in findings(track)] == [
        "pid 5000002 of rank 2 is the odd one out",
        "ranks 0-1,3",
        "pids 5000002,5000009 of rank 2",
    ]


def test_the_stages_of_a_pipeline_are_not_odd(track):
    load(track, [stored_rank(n, collectives=9 + n // 4) for n in range(8)])
    counts, finding = findings(track)
    assert counts == "the numbers of collectives differ: 9 in ranks 0-3; 10 in ranks 4-7"
    assert finding.startswith("ranks 0-7: a stream had made no progress")


def test_prometheus_has_the_age_of_each_jobs_progress(track):
    _, url = serve_metrics(track)
    jobs = [
        start(track, f"launch(function('{name}')); pause()", f"--session={name}", '--label=a"\n')
        for name in ("idle", "it_spins")
    ]
    stuck(track, "--session=it_spins")

    def value(metric, session):
        labels = f'session="{session}",label="a\\"\\\\n",uid="{os.geteuid()}"'
        return scrape(url)[f"job_{metric}_seconds{{{labels}}}"]

    assert value("stuck", "idle") == 0 < value("progress_age", "idle")
    assert 1 <= value("stuck", "it_spins") <= value("progress_age", "it_spins")
    for job in jobs:
        finish(job)
    assert "session=" not in fetch(url)


@pytest.mark.unsanitized
def test_prometheus_has_a_hundred_jobs_at_most(track):
    _, url = serve_metrics(track)
    for kernel in ["it_spins", *102 * ["k"]]:
        steps = [WORKLOAD, f"kernel={kernel}", "launch=1", "pause=paused"]
        reach(track.start(steps, {"LD_PRELOAD": SHIM, "TRACK_LABEL": kernel}), "paused")
    stuck(track, "--label=it_spins")
    wait_until(lambda: len(track.rows("last", "--all")) == 103, "all have reported")
    series = [name for name in scrape(url) if name.startswith("job_stuck_seconds")]
    assert len(series) == 100
    assert 'label="it_spins"' in series[0]


def test_a_long_wait_that_has_just_ended_counts_once(track):
    source = """
        launch(function("it_spins"))
        waiter = in_thread(synchronize)
        pause()
        library.standin_end_spins(), waiter.join()
        def keep_changing():
            while True:
                launch(after), time.sleep(0.01)
        in_thread(keep_changing)
        pause()
    """
    job = start(track, source, "--timing=off")
    wait_until(lambda: details(track, "thread"), "the wait is reported")
    resume(job)
    [wait] = wait_until(lambda: track.query("--kind=sync"), "the wait has ended")
    assert track.rows("summary")[0]["sync_ns"] == wait["host_total_ns"]
    finish(job)
