"""One of Triton's tutorials, with shorter sweeps. It compiles first, and runs again after a line of
input. Each timed loop has a label, and with `traced` a trace by Proton."""

import contextlib
import itertools
import os
import sys
import time
from pathlib import Path

import torch
import triton
import triton.profiler as proton
from on_gpu import label, unrecorded

IS_TRACED, PATH = sys.argv.pop() == "traced", Path(sys.argv.pop())
NUMBERS = itertools.count()
EDITS = {
    "triton.testing.do_bench(": "do_bench(",
    "show_plots=True": "show_plots=False",
    # Tutorial 09 has loops of its own, and one session of Proton for them all.
    "reps=10000, warmup_reps=10000": "reps=REPS, warmup_reps=REPS",
    "with proton_context():": "with timed_loop():",
    'proton.start("matmul", hook="triton")': "",
    "proton.deactivate()": "",
    "proton.finalize()": "",
    'show_profile(args.prec, "matmul")': "",
}


@contextlib.contextmanager
def timed_loop():
    name = f"{PATH.stem}-loop{next(NUMBERS)}"
    torch.cuda.synchronize()
    if IS_TRACED:
        proton.start(name, data="trace")
    time.sleep(0.1)  # after a rest, the GPU's power limit treats both runs alike
    with label(name):
        yield
    torch.cuda.synchronize()
    if IS_TRACED:
        proton.finalize()


def labelled_do_bench(work, **options):
    work()  # which may tune
    with timed_loop():
        return triton.testing.do_bench(work, **options)


def brief_do_bench(work, **options):
    return triton.testing.do_bench(work, warmup=0, rep=0, **options)


def shorten_sweeps():
    """A benchmark keeps points that double in size, and an autotuner two configs."""
    autotune = triton.autotune

    class ShorterBenchmark(triton.testing.Benchmark):
        def __init__(self, x_vals, **keywords):
            points = [x for index, x in enumerate(x_vals) if index in (0, 2, 6, 14, 30, 62)]
            super().__init__(x_vals=points, **keywords)

    def shorter_autotune(configs, **keywords):
        return autotune(configs[:2], **keywords)

    triton.testing.Benchmark, triton.autotune = ShorterBenchmark, shorter_autotune
    os.environ["PYTEST_VERSION"] = ""  # tutorial 06 then has one config


def run(**names):
    source = PATH.read_text()
    for old, new in EDITS.items():
        source = source.replace(old, new)
    edited = Path(f"{os.getpid()}-{PATH.name}").resolve()
    edited.write_text(source)  # Triton reads a kernel's source from its file
    with contextlib.redirect_stdout(None):
        exec(compile(source, edited, "exec"), {"__name__": "__main__", **names})


shorten_sweeps()
with unrecorded():
    run(do_bench=brief_do_bench, timed_loop=contextlib.nullcontext, REPS=1)
print("ready", flush=True)
sys.stdin.readline()
run(do_bench=labelled_do_bench, timed_loop=timed_loop, REPS=2000)
print("done", flush=True)
sys.stdin.readline()  # so that its exit does not disturb the next run
