"""Whole models on a GPU, in the default mode, beside torch.profiler in the same process."""

import itertools
import statistics
import sys
from collections import Counter, defaultdict
from pathlib import Path

from figures import mean_change
from harness import reach
from on_device import Worker, take_turns
from slower_kernel import slow_down

JOBS = {
    "decode": "Llama decode",
    "train": "Llama training",
    "train_compiled": "Compiled Llama training",
    "jax_step": "JAX step",
}
WITH_GRAPHS = {"decode", "jax_step"}


def explain(miss):
    print(miss, file=sys.stderr)


def own_ns(row):
    return (row["device_total_ns"] or 0) + (row["in_graph_total_ns"] or 0)


def name_of(row, names):
    """The profiler leaves a very long name mangled."""
    return row["symbol"] if row["symbol"] in names else row["kernel"]


def totals(title, rows, seen, scale):
    theirs, ours = Counter(), Counter()
    for kernel in seen:
        theirs[kernel["name"]] += kernel["ns"] * scale
    for row in rows:
        if row["kind"] == "kernel":
            ours[name_of(row, theirs)] += own_ns(row)
    whole = theirs.total()
    named = 100 * sum(ns for name, ns in theirs.items() if ours[name]) / whole
    yield f"{title}: device time that has a kernel's name", f"{named:.1f}%", "99%", named >= 99
    error = 100 * (ours.total() / whole - 1)
    yield (
        f"{title}: total of its kernels",
        f"{error:+.1f}% of {whole / 1e9:.1f} s",
        "2%",
        abs(error) <= 2,
    )
    errors = []
    for name, ns in theirs.items():
        if ns >= whole / 50:
            errors.append(100 * (ours[name] / ns - 1))
            if abs(errors[-1]) > 5:
                mean_us = statistics.mean(k["ns"] for k in seen if k["name"] == name) / 1000
                explain(f"{title}: {errors[-1]:+.1f}% of {mean_us:.2f} us for {name:.100}")
    measured = f"{min(errors):+.1f}% to {max(errors):+.1f}%, for {len(errors)} kernels"
    yield f"{title}: each kernel with 2% of that", measured, "5%", max(map(abs, errors)) <= 5


def node_times(seen):
    """For each kernel and grid, the profiler's times of each of its nodes, the shortest node first.
    A replay's kernels share a launch, and a node is known by its place among its like."""
    launches, nodes = defaultdict(list), defaultdict(lambda: defaultdict(list))
    for kernel in sorted(seen, key=lambda kernel: kernel["at"]):
        launches[kernel["launch"]].append(kernel)
    for kernels in launches.values():
        places = Counter()
        for kernel in kernels * (len(kernels) > 1):
            key = kernel["name"], tuple(kernel["grid"])
            places[key] += 1
            nodes[key][len(kernels), places[key]].append(kernel["ns"])
    return {key: sorted(times.values(), key=statistics.median) for key, times in nodes.items()}


def medians(title, rows, seen):
    theirs, ours = node_times(seen), defaultdict(list)
    names = {name for name, _ in theirs}
    for row in sorted(rows, key=lambda row: row["in_graph_p50_ns"] or 0):
        if row["graph_launches"]:
            ours[name_of(row, names), tuple(row["grid"])].append(row)
    right = count = 0
    for key, nodes in theirs.items():
        count += len(nodes)
        per_node = sum(row["graph_launches"] for row in ours[key]) / len(nodes)
        for row in ours[key]:  # its shapes, each with its share of the nodes
            share = round(row["graph_launches"] / per_node)
            own, nodes = nodes[:share], nodes[share:]
            if own and row["in_graph_p50_ns"]:
                median = statistics.median(ns for node in own for ns in node)
                off_ns = row["in_graph_p50_ns"] - median
                if abs(off_ns) <= max(500, 0.03 * median):
                    right += len(own)
                else:
                    explain(
                        f"{title}: {off_ns:+.0f} of {median:.0f} ns for {len(own)} x {key[0]:.100}"
                    )
    if count:
        what = f"{title}: graph nodes whose p50 is within 0.5 us or 3%"
        yield what, f"{100 * right / count:.1f}% of {count}", "95%", right >= 0.95 * count


def without_overlap(seen):
    """A dependent launch starts early and waits, and the profiler counts that time twice."""
    ends = {}
    for kernel in sorted(seen, key=lambda kernel: kernel["at"]):
        early_ns = max(0, ends.get(kernel["stream"], 0) - kernel["at"]) * 1000
        ends[kernel["stream"]] = kernel["at"] + kernel["ns"] / 1000
        yield {**kernel, "ns": max(0, kernel["ns"] - early_ns)}


def busy_share(title, row, seen, scale):
    ours, theirs = 100 * row["busy"], 100 * scale * sum(k["ns"] for k in seen) / row["wall_ns"]
    measured = f"{ours:.1f}% against {theirs:.1f}%"
    return f"{title}: busy share", measured, "3 points", abs(ours - theirs) <= 3


def warm_workers(track, names, *options):
    """The jobs compile together, and then have the GPU one after another."""
    variables = {"ON_ANY_CORE": 1, "XLA_PYTHON_CLIENT_PREALLOCATE": "false"}
    workers = {
        name: Worker(track, "trackd", f"--label={name}", *options, **variables) for name in names
    }
    for name, worker in workers.items():
        worker.begin("model_warm", name)
    for worker in workers.values():
        worker.result()
    return workers


def models_untimed(track):
    """The part of the wall time that counting adds, without samples, twins and marks."""
    for name, worker in warm_workers(
        track, ["decode", "train", "jax_step"], "--timing=off"
    ).items():
        change = mean_change(**worker.do("model_off_and_on", name, 10))
        worker.close()
        yield f"{JOBS[name]}: wall time with `--timing off`", f"{change}", "", None


def models(track):
    for name, worker in warm_workers(track, JOBS).items():
        change = mean_change(**worker.do("model_off_and_on", name, 10))
        seen, scale = worker.do("model_then_profiler", name)
        same = None if name in WITH_GRAPHS else worker.do("model_under_profiler", name)
        worker.close()
        seen = list(without_overlap(seen))
        rows = track.query("--label", f"{name}/{name}", "--by", "kernel,grid,shape")
        yield from totals(JOBS[name], rows, seen, scale)
        yield from medians(JOBS[name], rows, seen)
        [whole] = track.rows("summary", "--label", f"{name}/{name}")
        yield busy_share(JOBS[name], whole, seen, scale)
        yield f"{JOBS[name]}: wall time", f"{change}", "0.5%", change.percent <= 0.5
        if same:
            rows = track.query("--label", f"{name}/profiled", "--by", "kernel,grid,shape")
            title = f"{JOBS[name]}, under the profiler"
            yield from totals(title, rows, list(without_overlap(same)), 1)


def graph_memory(track):
    workers = [Worker(track, tool, ON_ANY_CORE=1) for tool in ("none", "trackd")]
    for worker in workers:
        worker.begin("many_graphs", 200, 500)
    plain, ours = (worker.result() for worker in workers)
    for worker in workers:
        worker.close()
    graphs = [row for row in track.query("--by", "kernel") if row["kind"] == "graph"]
    timed = sum(row["graph_note"] is None for row in graphs)
    measured = f"{ours - plain:.0f} MB; {timed} of them had their kernels timed within 12 s"
    yield "Memory added with 200 graphs of 500 nodes", measured, "64 MB", ours - plain <= 64


def record_in_turn(track, job, lengths, steps):
    """The runs warm up together, and then have the GPU one after another."""
    command = [sys.executable, Path(__file__).with_name("model_run.py"), job]
    runs = [
        track.start(
            track.run_command(
                [*command, f"{length}", f"{steps}"], [f"--label={n}", f"--output={n}"]
            ),
            env={"OMP_NUM_THREADS": 1, "TORCHINDUCTOR_COMPILE_THREADS": 2},
        )
        for n, length in lengths.items()
    ]
    for run in runs:
        reach(run, "ready")
    take_turns(runs)


def gate_of(job, length, longer, steps):
    def measure(track):
        same = [f"run{index}" for index in range(5)]
        record_in_turn(track, job, dict.fromkeys([*same, "slow"], length) | {"more": longer}, steps)
        track.ctl("import", *same, "more")
        rows = track.query("--label", "run0/steady", "--by", "kernel")
        top = max((row for row in rows if row["kind"] == "kernel"), key=own_ns)
        for path in (track.root / "slow").iterdir():
            slow_down(path, top["symbol"], 1.1)
        track.ctl("import", "slow")
        for what, pairs, wanted in (
            ("passes identical runs", list(itertools.permutations(same, 2)), 0),
            ("catches its top kernel 10% slower", [(a, "slow") for a in same], 3),
            ("catches 8% more work", [(a, "more") for a in same], 3),
        ):
            right = sum(
                track.ctl(
                    "compare", f"{a}/steady", f"{b}/steady", "--fail-above=5", status=None
                ).returncode
                == wanted
                for a, b in pairs
            )
            goal = f"{len(pairs)} of {len(pairs)}"
            yield (
                f"{JOBS[job]}: the gate {what}",
                f"{right} of {len(pairs)}",
                goal,
                right == len(pairs),
            )

    measure.__name__ = f"gate_{job}"
    return measure


MEASURES = [
    models,
    models_untimed,
    graph_memory,
    gate_of("train", 1024, 1120, steps=60),
    gate_of("train_compiled", 1024, 1120, steps=60),
    gate_of("decode", 64, 69, steps=15),
]
