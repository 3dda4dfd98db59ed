"""One process on the GPU, under one tool. It reads a job, does it, and prints the result."""

import contextlib
import ctypes
import functools
import json
import os
import statistics
import sys
import time
from pathlib import Path

import torch
import triton
from figures import alternate
from on_gpu import increment, label, profiled, softmax, transformer, vector_add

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
    yield
    pointer.value = hooked


@functools.cache
def prepared(name):
    if name == "step":
        work = functools.partial(transformer(8, 1024), 16, 512)
    elif name == "graph":
        add, graph = prepared("3 us"), torch.cuda.CUDAGraph()
        with torch.cuda.graph(graph):
            for _ in range(50):
                add()
        work = graph.replay
    else:
        work = vector_add({"1 us": 1 << 12, "3 us": 1 << 20, "20 us": 5 << 20}[name])
    seconds(work, 5 if name == "step" else 1000)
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


def added_by_the_shim():
    """The mean of many short pairs, so that a slow spell of the host falls on both halves."""
    work = prepared("1 us")

    def bypassed():
        with bypassing_the_shim():
            return seconds(work, 256)

    times = alternate({"hooked": lambda: seconds(work, 256), "bypassed": bypassed}, 20)
    return (statistics.mean(times["hooked"]) - statistics.mean(times["bypassed"])) * 1e6


def gpu_bound():
    """ATen, because Python cannot launch Triton kernels fast enough to keep the GPU busy."""
    if not hasattr(gpu_bound, "tensors"):
        gpu_bound.tensors = [torch.rand(5 << 20, device="cuda") for _ in range(3)]
    x, y, out = gpu_bound.tensors
    return seconds(lambda: torch.add(x, y, out=out), 5000) * 1e6


def training_step():
    return seconds(prepared("step"), 5) * 1e3


def graph_replay():
    return seconds(prepared("graph"), 1000) * 1e6


def do_bench():
    return triton.testing.do_bench(prepared("3 us"), return_mode="median") * 1e3


def dependent_chain():
    x = torch.zeros(1 << 23, device="cuda")
    return (
        seconds(lambda: increment[(x.numel() // 1024,)](x, DEPENDENT=True, launch_pdl=True), 2000)
        * 1e6
    )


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
    os.sched_setaffinity(0, [max(os.sched_getaffinity(0))])
    for line in sys.stdin:
        job, *arguments = json.loads(line)
        print(json.dumps(globals()[job](*arguments)), file=answers)


main()
