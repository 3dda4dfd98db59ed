"""Gives each point of a triton.testing.Benchmark a label: plot/line name/M=512,N=64.

Triton's Mark drives a Benchmark, and so do other projects' own, such as Intel's. Each reads x_vals
and then calls its own `fn` for each point. So whoever reads x_vals has its `fn` wrapped.
"""

from __future__ import annotations

import functools
import json
import sys
from collections.abc import Mapping
from typing import Any

from _track_probe import shim, values, wire
from _track_probe.wire import guarded


def line_name(benchmark: Any, chosen: object) -> str:
    lines = list(zip(benchmark.line_vals, benchmark.line_names))
    named = [name for value, name in lines if value is chosen]
    return str(named[0] if named else next(name for value, name in lines if value == chosen))


def push_label(benchmark: Any, function: Any, arguments: Mapping[str, Any]) -> bool:
    """False if this call is not one of the benchmark's points."""
    if not all(name in arguments for name in (*benchmark.x_names, benchmark.line_arg)):
        return False
    params = {name: values.Description().of(arguments[name])[1] for name in benchmark.x_names}
    path = (
        benchmark.plot_name or getattr(function, "__name__", "benchmark"),
        line_name(benchmark, arguments[benchmark.line_arg]),
        ",".join(f"{name}={value}" for name, value in params.items()),
    )
    shim.push_label(wire.to_bytes("/".join(filter(None, path))).decode(), json.dumps(params))
    return True


def label_calls(mark: Any, benchmark: Any) -> None:
    function = getattr(mark.fn, "_track_unlabelled", mark.fn)

    @functools.wraps(function)
    def labelled(*args: Any, **kwargs: Any) -> Any:
        pushed = False
        with guarded("labelling a benchmark's point"):
            pushed = push_label(benchmark, function, kwargs)
        try:
            return function(*args, **kwargs)
        finally:
            if pushed:
                shim.pop_label()

    labelled._track_unlabelled = function  # type: ignore[attr-defined]
    mark.fn = labelled


class Points:
    """Stands in for Benchmark.x_vals."""

    def __get__(self, benchmark: Any, owner: type | None = None) -> Any:
        if benchmark is None or "x_vals" not in vars(benchmark):
            raise AttributeError("'Benchmark' object has no attribute 'x_vals'")
        with guarded("finding a benchmark's function"):
            reader = sys._getframe(1)
            mark = reader.f_locals.get("self") if "fn" in reader.f_code.co_names else None
            if callable(values.attributes_of(mark).get("fn")):
                label_calls(mark, benchmark)
        return vars(benchmark)["x_vals"]

    def __set__(self, benchmark: Any, points: Any) -> None:
        vars(benchmark)["x_vals"] = points


def watch(testing: Any) -> None:
    try:
        testing.Benchmark.x_vals = Points()
    except AttributeError as error:
        wire.report_lack("labels for perf_report", error)


def attach(compiler: Any) -> None:
    if "triton.testing" in sys.modules:
        watch(sys.modules["triton.testing"])
    else:
        shim.after_import("triton.testing", watch)
