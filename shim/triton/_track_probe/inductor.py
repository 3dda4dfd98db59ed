"""Follows torch.compile's kernels through Inductor's static launcher and its autotuners.

Inductor loads a binary itself, and on a warm cache never calls Triton's compiler, so the variant is
described from what Inductor keeps. Nothing here imports PyTorch or runs at a launch.
"""

from __future__ import annotations

import base64
import functools
import sys
import time
from collections.abc import Callable
from contextlib import nullcontext
from pathlib import Path
from types import SimpleNamespace
from typing import Any

from _track_probe import loads, other_tuners, shim, tunings, values, variants, wire
from _track_probe.wire import Message, guarded

HEURISTICS = "torch._inductor.runtime.triton_heuristics"
TEMPLATES = "torch._inductor.select_algorithm"
BENCHMARKING = "torch._inductor.runtime.benchmarking"
HELION = "helion.runtime.kernel"
HELION_WORKER = "helion.autotuner.benchmark_worker"

watched_modules: set[str] = set()


def describe_variant(result: Any, path: str | None) -> Message:
    kernel, meta = result.kernel, result.compile_meta
    names = kernel.arg_names
    declared = {names[index] for index in kernel.declared_constexprs}
    constants = {name: value for name, value in meta["constants"].items() if name in names}
    return variants.describe_arguments(
        names, declared, constants, meta["signature"], meta["configs"][0]
    ) | {
        "id": kernel.hash,
        "kernel": kernel.name,
        "target": variants.target_name(
            SimpleNamespace(backend=meta["device_type"], arch=meta["cc"])
        ),
        "options": values.describe_all({name: meta[name] for name in ("num_warps", "num_stages")}),
        "binary_digest": shim.digest(Path(path).read_bytes()) if path else None,
        "binary_path": path,
    }


def handles_of(kernel: Any) -> list[object]:
    """With compile_on_one_rank, a kernel has a handle for each device, and none as `function`."""
    handles = kernel.function, *getattr(kernel, "functions", {}).values()
    return [handle for handle in handles if handle is not None]


def report_load(result: Any, handle: object, path: str | None, started_ns: int) -> None:
    kernel, took_ns = result.kernel, time.monotonic_ns() - started_ns
    variant = describe_variant(result, path)
    meta = result.compile_meta
    passed = {
        name: kind for name, kind in meta["signature"].items() if name not in meta["constants"]
    }
    function = loads.bind(kernel, meta["device_type"], (handle, None), variant, passed)
    if shim.is_recorded(kernel.name):
        load = loads.describe(kernel, variant, started_ns)
        load.update(function=function, module_ns=took_ns, shared_bytes=kernel.shared)
        wire.send_soon(loads=load, variants=variant)


def watch_static_launcher(heuristics: Any) -> None:
    make_launcher = heuristics.StaticTritonCompileResult.make_launcher

    @functools.wraps(make_launcher)
    def watched_make_launcher(self: Any) -> Any:
        started_ns, loaded, path = time.monotonic_ns(), None, None
        with guarded("starting a static load"):
            loaded = handles_of(self.kernel)
            if not loaded and not self.kernel.cubin_path:
                self.reload_cubin_path()  # as make_launcher would; the load forgets the path
            path = self.kernel.cubin_path
        launcher = make_launcher(self)
        if loaded is not None:
            with guarded("reporting a static load"):
                for handle in handles_of(self.kernel)[len(loaded) :]:
                    report_load(self, handle, path, started_ns)
        return launcher

    heuristics.StaticTritonCompileResult.make_launcher = watched_make_launcher


def trial_of(search: tunings.Search, launcher: Any) -> Message:
    config = launcher.config
    options = {"num_warps": config.num_warps, "num_stages": config.num_stages}
    trial = search.trial(launcher, {**config.kwargs, **options})
    directory = getattr(launcher, "cache_hash", "")  # the id in base 32
    trial["variant"] = base64.b32decode(directory + "====").hex() if len(directory) == 52 else None
    return trial


def add_starting_point(tuner: Any, search: tunings.Search, launcher: Any) -> None:
    """If an earlier search has measured it, and has its compile. Otherwise this one will."""
    timing = tuner.coordesc_tuner.lookup_in_cache(launcher.config)
    if timing is not None:
        trial_of(search, launcher).update(variant=None, measured_ns=tunings.measured_ns(timing))


def searching(method: Callable[..., Any], winner_of: Callable[[Any], Any]) -> Callable[..., Any]:
    @functools.wraps(method)
    def search_with(self: Any, *args: Any, **kwargs: Any) -> Any:
        search, winner = None, None
        with guarded("starting a tuning"):
            search = tunings.Search("inductor", self.fn.__name__)
            tunings.searches()[id(self)] = search, {}
            if method.__name__ == "coordinate_descent_tuning":
                add_starting_point(self, search, args[0])
        try:
            with tunings.trying():
                result = method(self, *args, **kwargs)
            with guarded("finding a tuning's winner"):
                winner = winner_of(result)
            return result
        finally:
            tunings.searches().pop(id(self), None)
            with guarded("reporting a tuning"):
                if search and len(search.trials) > 1:
                    search.report(self.size_hints or {}, winner)

    return search_with


def fastest(timings: Any) -> Any:
    return min(timings, key=timings.get, default=None)


def watch_autotuner(autotuner: Any) -> None:
    bench, make_launchers = autotuner.bench, autotuner._make_launchers

    @functools.wraps(bench)
    def watched_bench(self: Any, launcher: Any, *args: Any, **kwargs: Any) -> Any:
        search, _ = tunings.searches().get(id(self), (None, None))
        if not search:
            return bench(self, launcher, *args, **kwargs)
        trial: Message = {}
        with guarded("starting a trial"):
            trial = trial_of(search, launcher)
        with tunings.timed(trial):
            timing = bench(self, launcher, *args, **kwargs)
        trial["measured_ns"] = tunings.measured_ns(timing)
        return timing

    @functools.wraps(make_launchers)
    def watched_make_launchers(self: Any) -> Any:
        watch_imported()
        return make_launchers(self)

    autotuner.bench, autotuner._make_launchers = watched_bench, watched_make_launchers
    autotuner.benchmark_all_configs = searching(autotuner.benchmark_all_configs, fastest)
    autotuner.coordinate_descent_tuning = searching(
        autotuner.coordinate_descent_tuning, lambda launcher: launcher
    )


def watch_candidates(autotuner: Any) -> None:
    """max-autotune compiles its candidates ahead of the search, in threads or in workers. Only a
    kernel that has been chosen gets a name in place of the placeholder."""
    precompile = autotuner._precompile_config

    @functools.wraps(precompile)
    def watched_precompile(self: Any, *args: Any, **kwargs: Any) -> Any:
        is_candidate = False
        with guarded("looking at an Inductor kernel"):
            is_candidate = self.inductor_meta.get("kernel_name") == "Placeholder.DESCRIPTIVE_NAME"
        with tunings.trying(labelled=False) if is_candidate else nullcontext():
            return precompile(self, *args, **kwargs)

    autotuner._precompile_config = watched_precompile


def watch_templates(templates: Any) -> None:
    """max-autotune's choice among matmul templates and library calls."""
    selector = templates.AlgorithmSelectorCache
    benchmark = selector.benchmark_choices.__func__

    @functools.wraps(benchmark)
    def watched_benchmark(*args: Any, **kwargs: Any) -> Any:
        search = tunings.Search("inductor", "max-autotune")
        with tunings.trying():
            timings = benchmark(*args, **kwargs)
        with guarded("reporting a choice of templates"):
            for choice, timing in timings.items():
                config = {"choice": choice.name, "with": choice.description or None}
                search.trial(choice, config)["measured_ns"] = tunings.measured_ns(timing)
            inputs = next(iter(timings)).input_nodes
            search.report({"inputs": [str(node.get_size()) for node in inputs]}, fastest(timings))
        return timings

    selector.benchmark_choices = classmethod(watched_benchmark)


def try_to_watch(watch: Callable[[Any], None], subject: Any, what: str) -> None:
    try:
        watch(subject)
    except Exception as error:
        wire.report_lack(what, error)


def watch_imported() -> None:
    """Call it whenever one of Inductor's modules may have been imported since the last time."""
    for name, watch, needs, what in (
        (HEURISTICS, watch_static_launcher, "StaticTritonCompileResult", "Inductor's loads"),
        (TEMPLATES, watch_templates, "AlgorithmSelectorCache", "max-autotune's trials"),
        (BENCHMARKING, other_tuners.watch_benchmarker, "benchmarker", "Inductor's other trials"),
        (HELION, other_tuners.watch_helion, "BoundKernel", "Helion's trials"),
        (HELION_WORKER, other_tuners.watch_helion_worker, "_worker_loop", "Helion's worker"),
    ):
        if name not in watched_modules and hasattr(sys.modules.get(name), needs):
            watched_modules.add(name)
            try_to_watch(watch, sys.modules[name], what)


def attach(compiler: Any) -> None:
    """Inductor's autotuner derives from a class of Triton's, which tells when it is defined."""
    interface = sys.modules["triton.runtime.jit"].KernelInterface

    def on_subclass(subclass: Any, /, **kwargs: Any) -> None:
        super(interface, subclass).__init_subclass__(**kwargs)
        if (subclass.__module__, subclass.__name__) == (HEURISTICS, "CachingAutotuner"):
            try_to_watch(watch_autotuner, subclass, "Inductor's autotuning")
            try_to_watch(watch_candidates, subclass, "max-autotune's early compiles")
            watch_imported()
            for name in TEMPLATES, HELION, HELION_WORKER:
                shim.after_import(name, lambda _: watch_imported())

    interface.__init_subclass__ = classmethod(on_subclass)
