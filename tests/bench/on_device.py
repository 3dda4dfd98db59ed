"""The measures on a GPU. Each tool has a process of its own, and they take turns."""

import json
import statistics
import sys
from functools import partial
from importlib.util import find_spec
from itertools import chain
from pathlib import Path

from figures import added, alternate, mean_change, megabytes, percent_added, spread
from harness import finish, reach, resume
from on_cpu import workload


class Worker:
    def __init__(self, track, tool, *options, **variables):
        command = [sys.executable, Path(__file__).with_name("worker.py"), tool]
        if tool == "trackd":
            named = any(option.startswith("--label") for option in options)
            command = track.run_command(command, [*["--label=bench"] * (not named), *options])
        self.process = track.start(command, env={"PYTHONHASHSEED": "0", **variables})

    def begin(self, *job):
        self.process.stdin.write(json.dumps(job) + "\n")
        self.process.stdin.flush()

    def result(self):
        return json.loads(self.process.stdout.readline() or finish(self.process))

    def do(self, *job):
        self.begin(*job)
        return self.result()

    def close(self):
        finish(self.process)


def take_turns(runs):
    """Each is ready, does its work when it is resumed, and exits when it is resumed again."""
    for run in runs:
        resume(run)
        reach(run, "done")
    for run in runs:
        resume(run)
    for run in runs:
        finish(run)


def launch(track):
    peers = ["Proton", "torch.profiler", *(["TritonParse"] if find_spec("tritonparse") else [])]
    us = {}
    with_many_rows = Worker(track, "trackd")
    with_many_rows.do("added_with_many_rows")
    for _ in range(3):  # new processes, since each is a little faster or slower for life
        workers = {tool: Worker(track, tool) for tool in ("none", "trackd", *peers)}
        jobs = {tool: partial(worker.do, "host_bound") for tool, worker in workers.items()}
        workers["off"] = Worker(track, "trackd", "--timing=off")
        jobs |= {tool: partial(workers[tool].do, "added_by_the_shim") for tool in ("trackd", "off")}
        for tool, results in alternate(jobs, 18).items():
            us.setdefault(tool, []).extend(results[2:])
        for worker in workers.values():
            worker.close()
    yield "Host-bound Triton loop, no tool", f"{spread(us['none']): us|.1f} a launch", "", None
    for peer in peers:
        yield f"Added by {peer}", f"{added(us[peer], us['none']): us|.2f}", "", None
    if "TritonParse" not in peers:
        yield "Added by TritonParse", "not installed", "", None
    ours, protons = spread(us["trackd"]), added(us["Proton"], us["none"]).median
    measured = f"{ours: us|.2f}, {ours.median / protons:.2f} of Proton's"
    yield "Added by trackd", measured, "0.05 of Proton's", ours.median <= protons / 20
    yield "Added by trackd with `--timing off`", f"{spread(us['off']): us|.2f}", "", None
    ours = spread([with_many_rows.do("added_with_many_rows") for _ in range(30)])
    with_many_rows.close()
    measured = f"{ours: us|.2f}, {ours.median / protons:.2f} of Proton's"
    yield (
        "Added by trackd with 150,000 rows in use",
        measured,
        "0.1 of Proton's",
        ours.median <= protons / 10,
    )


def calls(track):
    workers = [Worker(track, "trackd", *options) for options in ([], ["--capture=progress"])]
    usual, marking = workers
    jobs = {
        name: partial(usual.do, "added_to", name) for name in ("launch", "copy", "synchronisation")
    }
    jobs["marked"] = partial(marking.do, "added_to", "launch")
    us = {name: spread(results[2:]) for name, results in alternate(jobs, 30).items()}
    yield "Added to an ATen launch", f"{us['launch']: us|.2f}", "", None
    for name in "copy", "synchronisation":
        met = us[name].median <= us["launch"].median
        yield f"Added to a {name}", f"{us[name]: us|.2f}", "As to a launch", met
    yield "Added to a launch with `--capture progress`", f"{us['marked']: us|.2f}", "", None
    change = mean_change(**marking.do("loop_off_and_on", "gpu_bound"))
    yield "GPU-bound loop with `--capture progress`", f"{change}", "", None
    for worker in workers:
        worker.close()


def wall_time(track):
    worker = Worker(track, "trackd")
    means = worker.do("new_do_bench_off_and_on")
    change = percent_added(means["on"], means["off"])
    yield "The user's `do_bench` mean, for a new label", f"{change:%|+.1f}", "", None
    change = mean_change(**worker.do("long_call_off_and_on"))
    yield "The same, for a call of six kernels", f"{change}", "", None
    for what, *job in (
        ("Replays of a short graph, beside an unused twin", "graph_beside_an_unused_twin"),
        ("GPU-bound loop", "loop_off_and_on", "gpu_bound"),
        ("Replays of a short graph", "loop_off_and_on", "graph_replay"),
        ("Chain of dependent launches", "loop_off_and_on", "dependent_chain"),
        ("The user's `do_bench` median", "do_bench_off_and_on"),
    ):
        change = mean_change(**worker.do(*job))
        yield what, f"{change}", "1%", abs(change.percent) <= 1
    worker.close()


def accuracy(track):
    workers = {tool: Worker(track, tool) for tool in ("none", "trackd")}
    medians = {}
    for name in workers["none"].do("kernel_names"):
        jobs = {tool: partial(worker.do, "kernel_times", name) for tool, worker in workers.items()}
        medians[name] = statistics.median(chain(*alternate(jobs, 4)["none"]))
    for worker in workers.values():
        worker.close()
    for name, theirs in sorted(medians.items(), key=lambda item: item[1]):
        [row] = track.query("--label", f"bench/{name}", "--by", "kernel")
        ours, samples = row["device_p50_ns"], row["samples"]
        measured = f"{ours / 1000:.2f} us against {theirs / 1000:.2f}, from {samples} samples"
        met = abs(ours - theirs) <= max(500, 0.03 * theirs)
        yield f"p50 of {name}", measured, "0.5 us or 3%", met


def training(track):
    worker = Worker(track, "trackd")
    sums = {name: worker.do("training_run", name) for name in ("cold", "warm")}
    worker.close()
    for name, theirs in sums.items():
        rows = track.query("--label", f"bench/{name}")
        frequent = [row for row in rows if row["launches"] >= 10]
        share = 100 * sum(row["device_p50_ns"] is not None for row in frequent) / len(frequent)
        what = f"Rows with a p50, of those launched 10 times in a {name} 5 s training run"
        yield what, f"{share:.1f}% of {len(frequent)}", "99%", share >= 99
        error = 100 * (sum(row["device_total_ns"] or 0 for row in rows) / theirs - 1)
        launches, samples = (sum(row[field] for row in rows) for field in ("launches", "samples"))
        measured = f"{error:+.1f}%, from {samples:,} samples of {launches:,} launches"
        yield "Its total device time, against torch.profiler's", measured, "5%", abs(error) <= 5


def footprint(track):
    track.ctl("status")
    steps = "kernel=k grids=100 launch=3000000 sync status=VmRSS"
    track.workload("kernel=k launch=1 sync")  # the driver's first compile of PTX takes memory
    [plain] = megabytes(workload(track, steps, recorded=False))
    [ours] = megabytes(workload(track, steps))
    yield "Memory added, with the real driver", f"{ours - plain:.1f} MB", "8 MB", ours - plain <= 8
    size = track.rows("status")[0]["store_bytes"] / track.session()["launches"]
    yield "Disk, with the real driver's pace", f"{size:.1f} bytes a launch", "4 bytes", size <= 4


def call_sites(track):
    workers = {
        "none": Worker(track, "none"),
        "ours": Worker(track, "trackd", "--capture=callsites"),
    }
    for job, what in ("host_bound", "Triton launch"), ("host_bound_aten", "ATen call"):
        us = alternate({tool: partial(worker.do, job) for tool, worker in workers.items()}, 20)
        measured = f"{added(us['ours'], us['none']): us|.2f}, to {spread(us['none']).median:.1f} us"
        yield f"Added by `--capture callsites`, per {what}", measured, "", None
    for worker in workers.values():
        worker.close()


def gate(track):
    """The runs import PyTorch together, and then have the GPU one after another."""
    pairs, usual, slower = 20, 10, 11  # rounds of the subject's loop
    command = [sys.executable, Path(__file__).with_name("gated_run.py")]
    plan = {"0": usual}
    for index in range(1, pairs + 1):
        plan |= {f"slow{index}": slower, str(index): usual}
    runs = {name: track.start(track.run_command(command, [f"--label={name}"])) for name in plan}
    for run in runs.values():
        reach(run, "ready")
    for name, run in runs.items():
        run.stdin.write(f"{plan[name]}")  # resuming it ends the line
    take_turns(runs.values())
    for kind, wanted, what in (
        ("", 0, "passes identical runs"),
        ("slow", 3, "catches 10% more work"),
    ):
        right, subjects = 0, []
        for index in range(1, pairs + 1):
            arguments = str(index - 1), f"{kind}{index}", "--fail-above=5", "--format=json"
            done = track.ctl("compare", *arguments, status=None)
            right += done.returncode == wanted
            if done.returncode != wanted:
                print(track.ctl("compare", *arguments[:3], status=None).stdout, file=sys.stderr)
            subjects.append(next(r for r in json.loads(done.stdout) if r["kernel"] == "subject"))
        changes = [row["change_percent"] for row in subjects]
        measured = (
            f"{right} of {pairs}; a {subjects[0]['a'] / 1000:.0f} us kernel moved by "
            f"{min(changes):+.1f}% to {max(changes):+.1f}%"
        )
        yield f"`compare --fail-above 5` {what}", measured, f"{pairs} of {pairs}", right == pairs


MEASURES = [launch, calls, wall_time, accuracy, training, footprint, call_sites, gate]
