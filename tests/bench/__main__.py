"""Measures what trackd costs and how true its times are, and prints one table.

The GPU part needs an NVIDIA GPU with PyTorch and Triton; the CPU part runs on the stand-in driver.
docs/performance.md describes each method.
"""

import argparse
import fnmatch
import platform
import subprocess
import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parent.parent))

import growth
import long_jobs
import on_cpu
import on_device
import on_models
import on_tutorials
import shim_growth
from harness import TESTING, Track


def gpu_name():
    try:
        query = ["nvidia-smi", "--query-gpu=name,driver_version", "--format=csv,noheader"]
        return subprocess.check_output(query, text=True).splitlines()[0]
    except (OSError, subprocess.CalledProcessError):
        return None


def cpu_name():
    lines = Path("/proc/cpuinfo").read_text().splitlines()
    names = [line.partition(": ")[2] for line in lines if line.startswith("model name")]
    return f"{names[0]} x {len(names)}" if names else platform.machine()


def main():
    standin = {"LD_LIBRARY_PATH": TESTING / "standin", "TRITON_LIBCUDA_PATH": TESTING / "standin"}
    parts = {
        f"gpu.{measure.__name__}": (measure, {})
        for measure in on_device.MEASURES + on_models.MEASURES + on_tutorials.MEASURES
    }
    parts |= {
        f"cpu.{measure.__name__}": (measure, standin)
        for module in (on_cpu, long_jobs, shim_growth, growth)
        for measure in module.MEASURES
    }
    parser = argparse.ArgumentParser(prog="./dev bench", description=__doc__)
    parser.add_argument("globs", nargs="*", default=["*"], help="of " + ", ".join(parts))
    globs = parser.parse_args().globs
    chosen = [name for name in parts if any(fnmatch.fnmatch(name, glob) for glob in globs)]
    if not chosen:
        parser.error("nothing matches; choose from " + ", ".join(parts))

    gpu = gpu_name()
    print(f"CPU: {cpu_name()}. GPU: {gpu or 'none, so the GPU part is skipped'}.\n")
    print("| What | Measured | Goal | Result |\n|---|---|---|---|", flush=True)
    for name in chosen:
        if name.startswith("gpu.") and not gpu:
            continue
        measure, variables = parts[name]
        track = Track(**variables)
        track.env["TRITON_CACHE_DIR"] = track.root / "triton"
        try:
            for what, measured, goal, met in measure(track):
                result = {True: "met", False: "**missed**", None: ""}[met]
                print(f"| {what} | {measured} | {goal} | {result} |", flush=True)
        finally:
            track.close()


main()
