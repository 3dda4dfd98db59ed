"""One process on the GPU, under one tool. It reads a job, does it, and prints the result."""

import contextlib
import ctypes
import functools
import itertools
import json
import os
import random
import statistics
import sys
import time
from pathlib import Path

import models
import torch
import triton
from figures import alternate
from on_gpu import (
    increment,
    label,
    numbered,
    profiled,
    set_recording,
    softmax,
    transformer,
    unrecorded,
    vector_add,
)

TOOL = sys.argv[1]


def seconds(work, times):
    torch.cuda.synchronize()
    began = time.perf_counter()
    for _ in range(times):
        work()
    torch.cuda.synchronize()
    return (time.perf_counter() - began) / times


@functools.cache
def launcher_pointer():
    """Where Triton's launcher keeps the shim's cuLaunchKernelEx, and the driver's own function."""
    driver, libc = ctypes.CDLL("libcuda.so.1"), ctypes.CDLL("libc.so.6")
    hooked = ctypes.cast(driver.cuLaunchKernelEx, ctypes.c_void_p).value
    libc.dlsym.restype = ctypes.c_void_p
    unhooked = libc.dlsym(ctypes.c_void_p(driver._handle), b"cuLaunchKernelEx")
    assert unhooked != hooked
    for line in Path("/proc/self/maps").read_text().splitlines():
        if " rw" in line and ("__triton_launcher" in line or "cuda_utils" in line):
            for address in range(*(int(end, 16) for end in line.split()[0].split("-")), 8):
                if ctypes.c_void_p.from_address(address).value == hooked:
                    return ctypes.c_void_p.from_address(address), hooked, unhooked
    raise RuntimeError("Triton's launcher does not hold the hooked function")


@contextlib.contextmanager
def bypassing_the_shim():
    """Two processes differ by more than trackd adds, so its baseline is the same process."""
    pointer, hooked, pointer.value = launcher_pointer()
    with unrecorded():
        yield
    pointer.value = hooked


@functools.cache
def prepared(name):
    if name == "graph":
        add, graph = prepared("3 us"), torch.cuda.CUDAGraph()
        with torch.cuda.graph(graph):
            for _ in range(50):
                add()
        work = graph.replay
    else:
        work = vector_add({"1 us": 1 << 12, "3 us": 1 << 20, "20 us": 5 << 20}[name])
    seconds(work, 1000)
    return work


def host_bound():
    work = prepared("1 us")
    if TOOL == "torch.profiler":
        with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CUDA]):
            return seconds(work, 2000) * 1e6
    return seconds(work, 100 if TOOL == "TritonParse" else 2000) * 1e6


def host_bound_aten():
    x = torch.zeros(64, device="cuda")
    return seconds(x.neg_, 2000) * 1e6


def off_and_on(work, times, rounds, baseline=unrecorded):
    """Seconds for each call, in each round. A slow spell of the host falls on both halves."""

    def off():
        with baseline():
            return seconds(work, times)

    return alternate({"on": lambda: seconds(work, times), "off": off}, rounds)


def added_by_the_shim(work=None):
    times = off_and_on(
        work or prepared("1 us"), 256, 20, unrecorded if work else bypassing_the_shim
    )
    return (statistics.mean(times["on"]) - statistics.mean(times["off"])) * 1e6


@functools.cache
def small_call(name):
    x, pinned = torch.zeros(64, device="cuda"), torch.zeros(64).pin_memory()
    work = {
        "launch": x.neg_,
        "copy": lambda: x.copy_(pinned, non_blocking=True),
        "synchronisation": torch.cuda.current_stream().synchronize,
    }[name]
    seconds(work, 20_000)
    return work


def added_to(name):
    return added_by_the_shim(small_call(name))


@functools.cache
def with_many_rows():
    """150 kernels, each launched at 1,000 grids in turn."""
    x = torch.zeros(1 << 12, device="cuda")
    rows = itertools.cycle(itertools.product(range(1, 1001), range(150)))

    def work():
        grid, number = next(rows)
        numbered[(grid,)](x, NUMBER=number)

    seconds(work, 2 * 150_000)
    return work


def added_with_many_rows():
    return added_by_the_shim(with_many_rows())


@functools.cache
def loop(name):
    """A function that does some 10 ms of work."""
    x, y, out = (torch.rand(5 << 20, device="cuda") for _ in range(3))
    work, times = {
        # ATen, because Python cannot launch Triton kernels fast enough to keep the GPU busy.
        "gpu_bound": (lambda: torch.add(x, y, out=out), 500),
        "graph_replay": (prepared("graph"), 100),
        "dependent_chain": (lambda: increment[(5 << 10,)](x, DEPENDENT=True, launch_pdl=True), 500),
    }[name]
    seconds(work, 100 * times)
    return work, times


def loop_off_and_on(name):
    return off_and_on(*loop(name), rounds=150)


def do_bench_off_and_on():
    def median():
        return (
            triton.testing.do_bench(prepared("3 us"), warmup=5, rep=20, return_mode="median") / 1e3
        )

    def off():
        with unrecorded():
            return median()

    return alternate({"on": median, "off": off}, 60)


def new_do_bench_off_and_on():
    """With its defaults, and as a new point of a sweep, which gets the most samples. Those move
    the mean alone, while both figures move by a tenth from one call to the next."""
    points, x = itertools.count(), torch.zeros(1 << 20, device="cuda")

    def mean_over_median(way):
        with way:
            times = triton.testing.do_bench(x.neg_, return_mode="all")
        return statistics.mean(times) / statistics.median(times)

    ways = {
        "on": lambda: mean_over_median(label(f"{next(points)}")),
        "off": lambda: mean_over_median(unrecorded()),
    }
    return alternate(ways, 20)


def long_call_off_and_on():
    """The same for a call of one long kernel and five short ones, which all get samples for it."""
    points = itertools.count()
    large, small = (torch.zeros(1 << bits, device="cuda") for bits in (27, 20))

    def mean(way):
        with way:
            return triton.testing.do_bench(lambda: [x.neg_() for x in (large, *[small] * 5)]) / 1e3

    ways = {"on": lambda: mean(label(f"long{next(points)}")), "off": lambda: mean(unrecorded())}
    return alternate(ways, 20)


def graph_beside_an_unused_twin():
    """What a twin does to the device outlasts a switching off, so this is before and after."""

    def replays():
        with unrecorded():
            return [seconds(prepared("graph"), 50) for _ in range(20)]

    add, other = prepared("3 us"), torch.cuda.CUDAGraph()
    with torch.cuda.graph(other):
        for _ in range(20):
            add()
    before = replays()
    seconds(other.replay, 3)
    time.sleep(0.1)
    return {"off": before, "on": replays()}


@functools.cache
def single_kernels():
    def matmul(n):
        a, out = (torch.ones(n, n, device="cuda", dtype=torch.bfloat16) for _ in range(2))
        return lambda: torch.mm(a, a, out=out)

    small = torch.rand(1 << 16, device="cuda")
    rows, out = (torch.rand(2048, 2048, device="cuda") for _ in range(2))
    heads = torch.rand(4, 8, 1024, 64, device="cuda", dtype=torch.bfloat16)
    flash = torch.ops.aten._scaled_dot_product_flash_attention
    return {
        **{f"Triton add, 2^{n}": vector_add(1 << n) for n in (16, 20, 22, 25, 28)},
        "ATen add, 2^16": lambda: small + small,
        "ATen layer norm, 2048 x 2048": lambda: torch.layer_norm(rows, [2048]),
        "Triton softmax, 2048 x 2048": lambda: softmax[(2048,)](rows, out, COLUMNS=2048),
        "flash attention, 4 x 8 x 1024": lambda: flash(heads, heads, heads),
        **{f"bf16 matmul {n}": matmul(n) for n in (512, 2048, 4096, 8192, 12288)},
    }


def kernel_names():
    return list(single_kernels())


def kernel_times(name):
    """Labels some launches for trackd; with no tool, returns torch.profiler's times for them."""
    work = single_kernels()[name]
    seconds(work, 1)
    times = max(10, min(500, int(0.02 / seconds(work, 3))))
    with contextlib.nullcontext([]) if TOOL == "trackd" else profiled() as seen:
        time.sleep(0.05)  # after a rest, the GPU's power limit treats both processes alike
        with label(name):
            seconds(work, times)
    return [kernel["ns"] for kernel in seen]


def training_run(name):
    """Five seconds of steps over many shapes. Returns torch.profiler's sum for those launches."""
    step, lengths = transformer(4, 1024), range(128, 1024, 40)
    with profiled() as seen, label(name):
        began = time.monotonic()
        while time.monotonic() - began < 5:
            for length in lengths:
                step(16, length)
    return sum(kernel["ns"] for kernel in seen)


@functools.cache
def model(name):
    step = getattr(models, name)()
    seconds(step, 5)
    return step, seconds(step, 3)


def model_warm(name):
    return model(name)[1]


def steps_in(name, wall_seconds):
    return 1 + int(wall_seconds / seconds(model(name)[0], 2))


def model_then_profiler(name):
    """Labels some steps. Returns the kernels that torch.profiler saw in later ones, and how many
    labelled steps go to each of those. A profiler changes how launches are timed, widens the gaps
    in a graph, and slows the process for good."""
    step = model(name)[0]
    # Flat out, the power limit would slow the GPU by more without the profiler than with it.
    period = 1.5 * seconds(step, 3)
    steps = 2 * int(2.5 / period)

    def paced_step():
        due = time.perf_counter() + period
        step()
        while time.perf_counter() < due:
            pass

    seconds(paced_step, steps // 4)
    with label(name):
        seconds(paced_step, steps)
    with unrecorded(), profiled() as seen:
        seconds(paced_step, steps // 2)
    return seen, 2


def model_under_profiler(name):
    """Labels some steps, and returns the kernels that torch.profiler saw in the same ones."""
    step, steps = model(name)[0], steps_in(name, 3)
    with profiled() as seen, label("profiled"):
        seconds(step, steps)
    return seen


def model_off_and_on(name, wall_seconds):
    """Each pair of steps, or of tokens, has recording on for one and off for the other."""
    seconds(model(name)[0], steps_in(name, 2))  # past the first samples
    step, times, turns = model(name)[0], {"on": [], "off": []}, []
    began, state = None, None

    def next_turn():
        nonlocal began, state
        if state:
            times[state].append(time.perf_counter() - began)
        turns.extend(() if turns else random.sample(list(times), 2))
        state = turns.pop()
        set_recording(state == "on")
        began = time.perf_counter()

    deadline = time.monotonic() + wall_seconds
    while time.monotonic() < deadline:
        if name == "decode":
            step(lambda token: next_turn() if 2 <= token <= 62 else None)
            turns.append(
                state
            )  # the rest of this step is the prompt's and the end's, and not timed
            state = None
        else:
            next_turn()
            step()
    set_recording(True)
    return times


def many_graphs(count, nodes):
    """Captures them, and replays them in turn. Returns the most megabytes that this added."""

    def resident():
        return (
            int(Path("/proc/self/statm").read_text().split()[1]) * os.sysconf("SC_PAGESIZE") / 1e6
        )

    x = torch.zeros(1 << 18, device="cuda")
    before, graphs = resident(), [torch.cuda.CUDAGraph() for _ in range(count)]
    for number, graph in enumerate(graphs):
        with torch.cuda.graph(graph):
            for index in range(nodes):
                x[: 1024 * (1 + index % 50) + number * (index == 0) * 1024].neg_()
    most, deadline = 0, time.monotonic() + 12
    while time.monotonic() < deadline:
        for graph in graphs:
            graph.replay()
        torch.cuda.synchronize()
        most = max(most, resident())
    return most - before


def attach_tool():
    if TOOL == "Proton":
        import triton.profiler as proton

        proton.start("proton")
    elif TOOL == "TritonParse":
        import tritonparse.structured_logging

        tritonparse.structured_logging.init("tritonparse", enable_trace_launch=True)


def main():
    answers = os.fdopen(os.dup(1), "w", buffering=1)
    os.dup2(2, 1)  # whatever the tools print
    torch.zeros(1, device="cuda")
    attach_tool()
    prepared("1 us")
    # After the tools' threads exist, so that only this one is tied to the core that all share.
    if "ON_ANY_CORE" not in os.environ:
        os.sched_setaffinity(0, [max(os.sched_getaffinity(0))])
    for line in sys.stdin:
        job, *arguments = json.loads(line)
        print(json.dumps(globals()[job](*arguments)), file=answers)


main()
