"""The measures that need no GPU."""

import json
import os
import shutil
import sys
import time
from functools import partial
from importlib.util import find_spec
from pathlib import Path

from figures import added, alternate, megabytes, percent_added, spread
from harness import RELEASED, SHIM, TESTING, WORKLOAD, finish


def workload(track, steps, recorded=True, **variables):
    env = {"LD_PRELOAD": SHIM if recorded else None, **variables}
    return track.call([WORKLOAD, *steps.split()], env=env).stdout


def launch(track):
    track.ctl("status")
    for threads in (1, 8):
        # In bursts that fit the ring, so that every launch also goes into the timeline.
        steps = f"kernel=k grids=8 threads={threads} launch=100" + " sleep=45 launch=30000 cost" * 5

        def cost(shim, steps=steps):
            printed = workload(track, steps, LD_PRELOAD=shim, TRACK_TIMING="off")
            return spread(list(map(float, printed.split()))).median

        shims = {"plain": None, "trackd": SHIM}
        if RELEASED.is_dir():
            shims["released"] = RELEASED / "lib/libtrack.so"
        ns = alternate({name: partial(cost, shim) for name, shim in shims.items()}, 11)
        extra = added(ns["trackd"], ns["plain"])
        what = f"CPU time added to a launch, timing off, threads: {threads}"
        yield what, f"{extra: ns|.0f}", "50 ns", extra.median <= 50
        if "released" in ns:
            change = added(ns["trackd"], ns["released"])
            yield (
                "The same, less the first release's",
                f"{change: ns|+.1f}",
                "0 ns",
                change.low <= 0,
            )


def error_bars(track):
    held, errors = 0, []
    for seed in range(200):
        truth = int(
            track.run(sys.executable, Path(__file__).with_name("seeded_job.py"), str(seed)).stdout
        )
        [row] = track.query("--by", "session")
        held += abs(row["device_total_ns"] - truth) <= row["device_total_error_ns"]
        errors.append(100 * (row["device_total_ns"] / truth - 1))
    measured = f"{held / 2:.1f}%; the totals are off by {spread(errors):%|+.1f}"
    yield (
        "Seeded jobs whose stated 95% error holds the truth",
        measured,
        "90 to 99%",
        180 <= held <= 198,
    )


def level_zero_launch(track):
    track.ctl("status")

    def cost(preload, *how):
        env = {"LD_PRELOAD": preload, "ZE_ENABLE_ALT_DRIVERS": TESTING / "libze_standin.so"}
        printed = track.call([TESTING / "ze_launches", *how], env=env).stdout
        return spread(list(map(float, printed.split()))).median

    def extra(*how):
        ns = alternate(
            {"plain": partial(cost, None, *how), "trackd": partial(cost, SHIM, *how)}, 11
        )
        return added(ns["trackd"], ns["plain"])

    alone = extra()
    yield "CPU time added to a Level Zero launch", f"{alone: ns|.0f}", "50 ns", alone.median <= 50
    yield (
        "The same with a `zeKernelSetGroupSize` before each",
        f"{extra('sizes'): ns|.0f}",
        "",
        None,
    )


def hip_launch(track):
    track.ctl("status")
    steps = "kernel=k grids=8 launch=100" + " sleep=45 launch=30000 cost" * 5
    programs = {"hip": [TESTING / "hip_launches"], "cuda": [WORKLOAD, *steps.split()]}
    libraries = f"{track.env['LD_LIBRARY_PATH']}:{TESTING / 'standin-hip'}"

    def cost(program, preload):
        env = {"LD_PRELOAD": preload, "LD_LIBRARY_PATH": libraries, "TRACK_TIMING": "off"}
        return spread(list(map(float, track.call(program, env=env).stdout.split()))).median

    jobs = {
        (name, preload): partial(cost, program, preload)
        for name, program in programs.items()
        for preload in (None, SHIM)
    }
    ns = alternate(jobs, 11)
    extra = added(ns["hip", SHIM], ns["hip", None])
    yield "CPU time added to a HIP launch", f"{extra: ns|.0f}", "50 ns", extra.median <= 50
    hip, cuda = ([a - b for a, b in zip(ns[name, SHIM], ns[name, None])] for name in programs)
    change = added(hip, cuda)
    yield "The same, less a CUDA launch's", f"{change: ns|+.1f}", "0 ns", change.low <= 0


def memory(track):
    track.ctl("status")
    steps = "kernel=k grids=100 launch=10000000 status=VmRSS launch=90000000 status=VmRSS"
    ours, plain = (megabytes(workload(track, steps, recorded)) for recorded in (True, False))
    early, late = (with_us - without for with_us, without in zip(ours, plain))
    what = "Memory added after 10 and 100 million launches"
    yield what, f"{early:.1f} MB, {late:.1f} MB", "8 MB, flat", late <= min(8, early + 0.5)


def bystander(track):
    program = shutil.which("true")

    def spawn_ms(env):
        began = time.perf_counter()
        os.waitpid(os.posix_spawn(program, [program], env), 0)
        return (time.perf_counter() - began) * 1000

    plain, preloaded = track.environment(), track.environment({"LD_PRELOAD": SHIM})
    ms = alternate(
        {"plain": partial(spawn_ms, plain), "trackd": partial(spawn_ms, preloaded)}, 1000
    )
    extra = added(ms["trackd"], ms["plain"])
    look = ["sh", "-c", "ls /proc/$$/task | wc -l; ls /proc/$$/fd; true"]
    same = track.call(look).stdout == track.call(look, env={"LD_PRELOAD": SHIM}).stdout
    measured = f"{extra: ms|+.2f}, {'no' if same else 'a new'} thread or descriptor"
    yield "A process that never touches a GPU", measured, "+0.3 ms", same and extra.median <= 0.3


def call_sites(track):
    """As CuPy's and custom operators' are, these launches are made without the GIL."""
    source = """
        handle = function("k")
        launch(handle, 1000)
        began = time.perf_counter()
        launch(handle, 10_000)
        print((time.perf_counter() - began) * 100)
    """

    def launch_us(*options):
        return float(track.cuda(source, *options).stdout)

    us = alternate({"off": launch_us, "on": partial(launch_us, "--capture=callsites")}, 11)
    what = "Added by `--capture callsites` to a launch that is not ATen's or Triton's"
    yield what, f"{added(us['on'], us['off']): us|.1f}", "", None


def compile_time(track):
    source = """
        import json, time
        import kernels, standin_triton, triton
        from figures import alternate
        standin_triton.activate()
        types = {"x": "*fp32", "out": "*fp32", "COLUMNS": "constexpr"}
        source = triton.compiler.ASTSource(kernels.softmax, types, {"COLUMNS": 4096})
        def timed(compile):
            began = time.perf_counter()
            compile(source)
            return time.perf_counter() - began
        ways = {"trackd": triton.compile, "plain": triton.compile.__wrapped__}
        jobs = {name: lambda way=way: timed(way) for name, way in ways.items()}
        print(json.dumps(alternate(jobs, 400)))
    """
    path = f"{track.env['PYTHONPATH']}:{Path(__file__).parent}"
    for always in ("1", "0"):
        done = track.python(source, env={"TRITON_ALWAYS_COMPILE": always, "PYTHONPATH": path})
        seconds = json.loads(done.stdout)
        usual = f"{spread(seconds['plain']).median * 1000:.1f} ms"
        if always == "1":
            extra = percent_added(seconds["trackd"], seconds["plain"])
            yield (
                f"Triton compile time, of a {usual} compile",
                f"{extra:%|+.1f}",
                "+1%",
                extra.median <= 1,
            )
        else:
            extra = added(*([1000 * s for s in seconds[name]] for name in ("trackd", "plain")))
            yield f"Added to a {usual} hit in Triton's disk cache", f"{extra: ms|+.2f}", "", None


def cpu_seconds(pid):
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def anonymous_mb(pid):
    lines = Path(f"/proc/{pid}/smaps").read_text().splitlines()
    return sum(megabytes("\n".join(line for line in lines if line.startswith("Anonymous:"))))


def ingest_rate(track):
    pid = track.daemon_pid()
    steps = ["kernel=k", "grids=100", *["launch=20000", "sleep=45"] * 100]
    env = {"LD_PRELOAD": SHIM, "TRACK_SESSION": "ingest"}
    processes = [track.start([WORKLOAD, *steps], env=env) for _ in range(8)]
    heap_mb = 0
    while any(process.poll() is None for process in processes):
        heap_mb = max(heap_mb, anonymous_mb(pid))
        time.sleep(0.05)
    for process in processes:
        finish(process)
    session = track.session()
    in_timeline = session["launches"] - session["timeline_missed"]
    rate = in_timeline / cpu_seconds(pid) / 1e6
    measured = f"{rate:.0f} million launches per CPU second, in {heap_mb:.0f} MB"
    yield (
        "Daemon ingest from 8 processes",
        measured,
        "5 million, 64 MB",
        rate >= 5 and heap_mb <= 64,
    )
    size = track.rows("status")[0]["store_bytes"] / in_timeline
    yield "Disk, with the stand-in's even pace", f"{size:.1f} bytes a launch", "4 bytes", size <= 4


def query(track):
    track.ctl("status")
    for _ in range(998):
        workload(track, "kernel=k grids=20 launch=100")

    def query_ms(label):
        began = time.perf_counter()
        track.call(["sh", "-c", f"{track.trackctl} query --label {label} --format json >/dev/null"])
        return (time.perf_counter() - began) * 1000

    for kernels in (10, 100):
        steps = "grids=1000" + "".join(f" kernel=k{i} launch=5000" for i in range(kernels))
        workload(track, steps, TRACK_LABEL=f"rows{kernels}", TRACK_TIMING="all")
    ms = alternate({kernels: partial(query_ms, f"rows{kernels}") for kernels in (10, 100)}, 11)
    small = spread(ms[10])
    growth = spread([large / small for small, large in zip(ms[10], ms[100])])
    yield (
        "`query` of 10,000 rows as JSON, among 1,000 sessions",
        f"{small: ms|.0f}",
        "100 ms",
        small.median <= 100,
    )
    yield "The same with 100,000 rows", f"{growth: times|.1f}", "12 times", growth.median <= 12


def exports(track):
    track.ctl("status")
    workload(
        track, "grids=1000" + "".join(f" kernel=k{i} launch=30000 sleep=45" for i in range(10)) * 10
    )
    launches = track.session()["launches"] - track.session()["timeline_missed"]
    for name in "perfetto", "html":
        began = time.perf_counter()
        track.ctl("export", "--format", name, "-o", f"out.{name}")
        seconds, size = time.perf_counter() - began, (track.root / f"out.{name}").stat().st_size
        yield (
            f"`export --format {name}` of 10,000 rows and {launches / 1e6:.0f} million launches",
            f"{seconds:.1f} s, {size / 1e6:.0f} MB",
            "",
            None,
        )
    if find_spec("playwright") and shutil.which("chromium"):
        yield "That report in Chromium", time_the_report(track.root / "out.html"), "", None
    else:
        yield "That report in Chromium", "skipped: ./dev test installs it", "", None


def time_the_report(path):
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        offline = ["--host-resolver-rules=MAP * ~NOTFOUND", "--no-proxy-server"]
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=offline)
        page = browser.new_page()
        steps = {
            "opens": partial(page.goto, path.as_uri()),
            "shows the kernels": partial(page.click, "nav >> text=kernels"),
            "sorts": partial(page.click, "th >> text=Kernel"),
            "filters": partial(page.fill, "input", "k7"),
        }
        times = []
        for what, step in steps.items():
            began = time.perf_counter()
            step()
            page.evaluate("new Promise((done) => requestAnimationFrame(() => setTimeout(done)))")
            times.append(f"{what} in {time.perf_counter() - began:.1f} s")
    return ", ".join(times)


MEASURES = [
    launch,
    error_bars,
    level_zero_launch,
    hip_launch,
    memory,
    bystander,
    call_sites,
    compile_time,
    ingest_rate,
    query,
    exports,
]
