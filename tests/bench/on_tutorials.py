"""Triton's tutorials on a GPU, in the default mode, beside Proton."""

import itertools
import json
import os
import statistics
import sys
from collections import defaultdict
from pathlib import Path

from harness import reach
from on_device import take_turns

# Proton changes how launches are timed. So its times also serve a run of the tutorial without it.
RUNS = list(itertools.product(("traced", "alone"), ("02", "03", "06", "09")))


def start_tutorials(track, directory):
    script = Path(__file__).with_name("tutorial_run.py")
    runs = []
    for how, number in RUNS:
        [path] = Path(directory).resolve().glob(f"{number}-*.py")
        options = [f"--label={how}{number}", f"--timing={os.environ.get('TRACK_TIMING', 'auto')}"]
        command = track.run_command([sys.executable, script, path, how], options)
        runs.append(track.start(command, env={"MPLBACKEND": "agg", "OMP_NUM_THREADS": 1}))
    return runs


def protons_times(trace):
    """The trace has a line for each stream."""
    times = defaultdict(list)
    for line in trace.read_text().splitlines():
        for event in json.loads(line)["traceEvents"]:
            times[event["name"]].append(event["dur"] * 1000)
    return times


def agreements(track, number, how):
    """For each kernel of each timed loop, without do_bench's flush."""
    rows = track.query(f"--label={how}{number}", "--by=label,kernel")
    rows = [row for row in rows if row["kind"] == "kernel"]
    for trace in sorted(track.root.glob(f"{number}-*.chrome_trace")):
        times = protons_times(trace)
        for row in (row for row in rows if row["label"].endswith(f"/{trace.stem}")):
            ours = row["device_p50_ns"] or 0
            theirs = statistics.median(times[row["symbol"]] or times[row["kernel"]])
            agrees = abs(ours - theirs) <= max(500, 0.03 * theirs)
            if not agrees:
                what = f"{row['samples']} samples of {row['kernel']:.100} in {row['label']}"
                print(f"{ours - theirs:+.0f} of {theirs:.0f} ns, from {what}", file=sys.stderr)
            yield agrees


def finish_tutorials(track, runs):
    take_turns(runs)
    for how, number in RUNS:
        agree = list(agreements(track, number, how))
        what = f"Tutorial {number}, {how}: medians within 0.5 us or 3% of Proton's"
        yield what, f"{sum(agree)} of {len(agree)}", "All", bool(agree) and all(agree)


def tutorials(track):
    """They compile together, and then have the GPU one after another."""
    directory = os.environ.get("TRITON_TUTORIALS")
    if not directory:
        yield "Triton's tutorials", "skipped: set TRITON_TUTORIALS to their directory", "", None
        return
    runs = start_tutorials(track, directory)
    for run in runs:
        reach(run, "ready")
    yield from finish_tutorials(track, runs)


MEASURES = [tutorials]
