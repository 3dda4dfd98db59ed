"""Reports each load of a compiled kernel, and ties the driver's handle to its variant.

Triton calls CompiledKernel._init_handles at every launch, so that is not wrapped. What is watched
is the attributes that it sets once: the launcher first, then the handles and register counts.
"""

from __future__ import annotations

import functools
import os
import sys
import threading
import time
from typing import Any

from _track_probe import compiles, shim, wire
from _track_probe.wire import guarded

last_launcher = threading.local()


def watch_launcher_class(launcher_class: Any) -> None:
    """Building a launcher can run the C compiler."""
    build = launcher_class.__init__

    @functools.wraps(build)
    def watched_build(self: Any, *args: Any, **kwargs: Any) -> None:
        started_ns = time.monotonic_ns()
        build(self, *args, **kwargs)
        last_launcher.build = (id(self), started_ns, time.monotonic_ns())

    launcher_class.__init__ = watched_build


def report_load(kernel: Any, spills: int) -> None:
    loaded_ns = time.monotonic_ns()
    has_handles = isinstance(kernel.function, int) and isinstance(kernel.module, int)
    function = has_handles and shim.bind(kernel.function, kernel.module, kernel.name, kernel.hash)
    if not shim.is_recorded(kernel.name):
        return
    number, label = shim.begin_event()
    load = {"number": number, "label": label, "started_ns": loaded_ns, "variant": kernel.hash}
    load.update(function=function, registers=kernel.n_regs, spills=spills)
    load["shared_bytes"] = getattr(kernel.metadata, "shared", None)

    launcher, started_ns, built_ns = vars(last_launcher).pop("build", (None, 0, 0))
    if launcher == id(vars(kernel).get("_run") or vars(kernel).get("run")):
        load.update(
            started_ns=started_ns, launcher_ns=built_ns - started_ns, module_ns=loaded_ns - built_ns
        )
    pid, load["compile"] = getattr(kernel, "_track_compile", (None, None))
    if pid == os.getpid():
        wire.send(loads=load)
    else:  # it was compiled before a fork, or came in a pickle
        load["compile"] = None
        wire.send(loads=load, variants=compiles.describe_variant(kernel, {}))


class SpillCount:
    """Stands in for CompiledKernel.n_spills, which is set right after the handles."""

    def __get__(self, kernel: Any, owner: type | None = None) -> Any:
        if kernel is None or "n_spills" not in vars(kernel):
            raise AttributeError("'CompiledKernel' object has no attribute 'n_spills'")
        return vars(kernel)["n_spills"]

    def __set__(self, kernel: Any, spills: int) -> None:
        vars(kernel)["n_spills"] = spills
        if getattr(kernel, "function", None) is not None:
            with guarded("reporting a load"):
                report_load(kernel, spills)


def attach(compiler: Any) -> None:
    compiler.CompiledKernel.n_spills = SpillCount()
    for backend in compiler.backends.values():
        module = sys.modules.get(backend.driver.__module__)
        for name, value in vars(module).items() if module else ():
            if name.endswith("Launcher") and isinstance(value, type):
                watch_launcher_class(value)
