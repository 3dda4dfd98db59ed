"""How the commands grow with the store, and what large queries do to small ones."""

import ctypes
import resource
import shutil
import statistics
import time

import synthetic
from harness import finish

# The first is multiplied by ten.
SHAPES = {
    "ranks": {"ranks": 100, "variants": 20},
    "ranks with 32 workers": {"ranks": 51, "workers": 32},
    "variants": {"variants": 3000},
    "kernels": {"kernels": 2000, "variants": 2000},
    "rows": {"rows": 15000, "variants": 100, "kernels": 100},
    "labels": {"labels": 3000, "rows": 3000},
    "sessions": {"sessions": 200, "variants": 10},
}
GROWS_WITH = {"kernels": "variants", "labels": "rows"}

EXPORTS = "html perfetto tritonparse hatchet csv jsonl clickhouse clickhouse-compiles bundle"
COMMANDS = [
    "status",
    "sessions",
    "summary --all",
    "summary --all --last 1h",
    "last --all",
    "query --all",
    "query --all --by time",
    "export --all --last 1h --format jsonl -o out",
    "query --all --by session,label,rank,variant,grid --format json",
    "compiles --all",
    "compiles --all --by kernel",
    "why --all",
    "autotune --all",
    f"show --all {synthetic.digest(1)}",
    "ranks --all",
    "operators --all",
    "top --all --frames 1",
    "compare job other",
    "compare job other --format html -o out",
    "trend job",
    *(f"export --all --format {name} -o out" for name in EXPORTS.split()),
    "export --all --format bench-csv -o out",
    "export --all --format triton-track",
    "pin --all",
    "unpin --all",
]


def cpu_seconds(daemon):
    """Of the daemon, and of the commands that have ended."""
    clock = ctypes.c_int()
    assert ctypes.CDLL(None).clock_getcpuclockid(daemon.pid, ctypes.byref(clock)) == 0
    children = resource.getrusage(resource.RUSAGE_CHILDREN)
    return time.clock_gettime(clock.value) + children.ru_utime + children.ru_stime


def cost(track, daemon, command, rounds):
    """The least CPU time, or None if the command fails: it has nothing to say, or is refused."""
    spent = []
    for _ in range(rounds):
        before = cpu_seconds(daemon)
        done = track.ctl(*command.split(), status=None)
        spent.append(cpu_seconds(daemon) - before)
        shutil.rmtree(track.root / "out", ignore_errors=True)
        (track.root / "out").unlink(missing_ok=True)
    return min(spent) if done.returncode == 0 else None


def costs(track, shape, commands, rounds):
    daemon = track.start_daemon()
    synthetic.load(track, **{**shape, "sessions": 1}, name="other")
    synthetic.load(track, **shape)
    spent = {command: cost(track, daemon, command, rounds) for command in commands}
    track.ctl("export", "--all", "--format=bundle", "-o", "all.bundle")
    for once in "delete --all", "import all.bundle":
        spent[once] = cost(track, daemon, once, 1)
    daemon.terminate()
    finish(daemon)
    shutil.rmtree(track.directory)
    return spent


def tenfold(shape):
    first = next(iter(shape))
    return {
        name: size * 10 if name in (first, GROWS_WITH.get(first)) else size
        for name, size in shape.items()
    }


def growth(track):
    for axis, shape in SHAPES.items():
        small, large = (costs(track, sizes, COMMANDS, 3) for sizes in (shape, tenfold(shape)))
        ratios = {name: large[name] / small[name] for name in small if small[name] and large[name]}
        worst = max(ratios, key=ratios.get)
        refused = [name for name in small if small[name] and not large[name]]
        yield (
            f"CPU time of {len(ratios)} commands at ten times the {axis}",
            f"{statistics.median(ratios.values()):.1f} times in the median; at most "
            f"{ratios[worst]:.1f}, to {large[worst]:.2f} s (`{worst}`)"
            + "".join(f"; `{name}` fails" for name in refused),
            "12 times",
            ratios[worst] <= 12 and not refused,
        )


def large_queries(track):
    daemon = track.start_daemon()
    synthetic.load(track, ranks=1024, variants=200, kernels=20)
    spent = cost(track, daemon, "ranks", 3)
    yield "`ranks` over 1,024 ranks of 200 variants, CPU time", f"{spent:.2f} s", "2 s", spent <= 2
    track.workload("kernel=k launch=3", "--label=small")
    small = {
        "`status`": lambda: track.ctl("status"),
        "A frame of `top`": lambda: track.ctl("top", "--label=small", "--frames=1"),
        "A whole `run`, with its summary": lambda: track.workload("kernel=k launch=3"),
    }
    large = track.start(
        ["sh", "-c", 'while "$0" ranks --label=job >/dev/null; do :; done', track.trackctl]
    )
    for what, ask in small.items():
        waits = []
        for _ in range(20):
            time.sleep(0.05)
            began = time.perf_counter()
            ask()
            waits.append(1000 * (time.perf_counter() - began))
        assert large.poll() is None
        measured = f"{statistics.median(waits):.0f} ms, at most {max(waits):.0f}"
        yield f"{what}, while that runs", measured, "200 ms", max(waits) <= 200


MEASURES = [growth, large_queries]
