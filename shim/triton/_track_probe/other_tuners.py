"""Marks the launches of tuners that report no search: Inductor's other benchmarks, and Helion's."""

from __future__ import annotations

import functools
import sys
from collections.abc import Callable
from types import FrameType
from typing import Any

from _track_probe import tunings

COMPILING = ("torch._inductor.compile_fx", "torch._inductor.fx_passes", "torch._inductor.codegen")


def is_called_by_compiler() -> bool:
    """People also use Inductor's benchmarker to time kernels of their own."""
    frame: FrameType | None = sys._getframe(1)
    while frame and not str(frame.f_globals.get("__name__")).startswith(COMPILING):
        frame = frame.f_back
    return frame is not None


def as_trial(method: Callable[..., Any], condition: Callable[[], bool]) -> Callable[..., Any]:
    @functools.wraps(method)
    def tried(*args: Any, **kwargs: Any) -> Any:
        if not condition():
            return method(*args, **kwargs)
        with tunings.trying():
            return method(*args, **kwargs)

    return tried


def watch_benchmarker(benchmarking: Any) -> None:
    kinds = [benchmarking.Benchmarker]
    for kind in kinds:
        kinds += [subclass for subclass in kind.__subclasses__() if subclass not in kinds]
        for name in "benchmark_gpu", "benchmark_gpu_with_cuda_graph":
            if name in vars(kind):
                setattr(kind, name, as_trial(vars(kind)[name], is_called_by_compiler))


def watch_helion(kernels: Any) -> None:
    for kind, name in (kernels.BoundKernel, "autotune"), (kernels.Kernel, "autotune_multi"):
        if name in vars(kind):
            setattr(kind, name, as_trial(vars(kind)[name], lambda: True))


def watch_helion_worker(worker: Any) -> None:
    """By default, Helion runs its trials in a process that it spawns with this function."""
    worker._worker_loop = as_trial(worker._worker_loop, lambda: True)
