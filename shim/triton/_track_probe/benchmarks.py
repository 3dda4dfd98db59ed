"""Gives each point of a triton.testing.Benchmark a label, plot/line name/M=512,N=64, and
reports what it returned. Marks the cache flush of do_bench.

Triton's Mark drives a Benchmark, and so do other projects' own, such as Intel's. Each reads x_vals
and then calls its own `fn` for each point. So whoever reads x_vals has its `fn` wrapped.
"""

from __future__ import annotations

import functools
import json
import math
import struct
import sys
from collections.abc import Mapping
from typing import Any

from _track_probe import shim, values, wire
from _track_probe.wire import Message, guarded

LABELS_MAX = 1 << 16
NAMESAKES_MAX = 1024
UNITS_MAX = 8

points_by_label: dict[str, list[object]] = {}


def line_name(benchmark: Any, chosen: object) -> str:
    lines = list(zip(benchmark.line_vals, benchmark.line_names))
    named = [name for value, name in lines if value is chosen]
    return str(named[0] if named else next(name for value, name in lines if value == chosen))


def described(value: object) -> Any:
    return values.Description().of(value)[1]


def as_text(value: Any) -> str:
    return json.dumps(value, separators=(",", ":")) if isinstance(value, dict) else str(value)


def telling_arguments(mark: Any, benchmark: Any) -> dict[str, Any]:
    """Those of its fixed arguments that differ in another benchmark with its plot's name."""
    others = values.attributes_of(mark).get("benchmarks")
    others = others if isinstance(others, (list, tuple)) else ()
    namesakes = [other for other in others if other.plot_name == benchmark.plot_name]
    own = {name: described(value) for name, value in benchmark.args.items()}
    return {
        name: value
        for name, value in own.items()
        if any(described(other.args.get(name)) != value for other in namesakes)
    }


def unique(label: str, point: object) -> str:
    """Points whose descriptions are equal are numbered, in the order in which they first run."""
    if label not in points_by_label and len(points_by_label) == LABELS_MAX:
        return label
    points = points_by_label.setdefault(label, [])
    if point not in points and len(points) < NAMESAKES_MAX:
        points.append(point)
    place = points.index(point) if point in points else NAMESAKES_MAX
    return f"{label}#{place + 1}" if place else label


def identity(value: object) -> object:
    """Equal for one value of a benchmark's, without keeping it alive or running its code."""
    text = json.dumps(described(value))
    return id(value) if '"<' in text or values.CUT in text else text


def push_point(mark: Any, benchmark: Any, plot: str, arguments: Mapping[str, Any]) -> Message:
    """Returns the start of its PointResult."""
    params = {name: described(arguments[name]) for name in benchmark.x_names}
    params |= telling_arguments(mark, benchmark)
    chosen = arguments[benchmark.line_arg]
    line = line_name(benchmark, chosen)
    path = plot, line, ",".join(f"{name}={as_text(value)}" for name, value in params.items())
    given = chosen, *(arguments[name] for name in benchmark.x_names), *benchmark.args.values()
    label = unique("/".join(filter(None, path)), hash(tuple(map(identity, given))))
    number = shim.push_point(wire.to_bytes(label).decode(), json.dumps(params))
    return {"label": number, "plot": plot, "line": line}


def is_array(result: Any) -> bool:
    return (type(result).__module__, type(result).__name__) == ("numpy", "ndarray")


def middle_of(result: Any) -> float | None:
    """A benchmark returns a number, or several of which the first is the middle one."""
    if is_array(result):
        result = result.flat[0] if result.size else None
    number = described(result[0] if type(result) in (tuple, list) and result else result)
    return float(number) if type(number) in (int, float) and math.isfinite(number) else None


def report_result(point: Message, units: Any, result: Any) -> None:
    """Intel's benchmarks have a list of units, and return a figure for each."""
    is_sequence = type(result) in (tuple, list) or (is_array(result) and result.ndim > 0)
    has_several = isinstance(units, (list, tuple)) and is_sequence
    pairs = zip(units, result) if has_several else [(units, result)]
    figures = [(unit, middle_of(each)) for unit, each in pairs if isinstance(unit, str)]
    known = [(unit, value) for unit, value in figures[:UNITS_MAX] if value is not None]
    if point["label"] and known:
        packed = struct.pack(f"<{len(known)}d", *(value for _, value in known))
        named = [values.short_text(unit) for unit, _ in known]
        wire.send_soon(point_results={**point, "units": named, "values": packed})


class Labelled:
    """Stands in for a mark's function. It is pickled, copied and compared as that function."""

    _track_call: tuple[Any, Any, Any]

    def __init__(self, mark: Any, benchmark: Any) -> None:
        function = mark.fn._track_call[0] if type(mark.fn) is Labelled else mark.fn
        functools.update_wrapper(self, function)
        self._track_call = function, mark, benchmark

    def __getattr__(self, name: str) -> Any:
        return getattr(self._track_call[0], name)

    def __reduce__(self) -> tuple[Any, ...]:
        return values.reduced_to(self._track_call[0])

    def __eq__(self, other: object) -> bool:
        return other is self or bool(self._track_call[0] == other)

    def __hash__(self) -> int:
        return hash(self._track_call[0])

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        function, mark, benchmark = self._track_call
        point = None
        with guarded("labelling a benchmark's point"):
            if all(name in kwargs for name in (*benchmark.x_names, benchmark.line_arg)):
                plot = str(benchmark.plot_name or getattr(function, "__name__", "benchmark"))
                point = push_point(mark, benchmark, plot, kwargs)
        try:
            result = function(*args, **kwargs)
        finally:
            if point:
                shim.pop_label()
        if point:
            with guarded("reporting a benchmark's result"):
                report_result(point, benchmark.ylabel, result)
        return result


def watch_flush(driver: Any) -> None:
    clear_cache = driver.clear_cache

    @functools.wraps(clear_cache)
    def flush(*args: Any, **kwargs: Any) -> Any:
        was_flush = shim.swap_role("flush", True)
        try:
            return clear_cache(*args, **kwargs)
        finally:
            shim.swap_role("flush", was_flush)

    driver.clear_cache = flush


class Points:
    """Stands in for Benchmark.x_vals."""

    def __get__(self, benchmark: Any, owner: type | None = None) -> Any:
        if benchmark is None or "x_vals" not in vars(benchmark):
            raise AttributeError("'Benchmark' object has no attribute 'x_vals'")
        with guarded("finding a benchmark's function"):
            reader = sys._getframe(1)
            mark: Any = reader.f_locals.get("self") if "fn" in reader.f_code.co_names else None
            if callable(values.attributes_of(mark).get("fn")):
                mark.fn = Labelled(mark, benchmark)
        return vars(benchmark)["x_vals"]

    def __set__(self, benchmark: Any, points: Any) -> None:
        vars(benchmark)["x_vals"] = points

    def __delete__(self, benchmark: Any) -> None:
        if vars(benchmark).pop("x_vals", self) is self:
            raise AttributeError("x_vals")


def watch(testing: Any) -> None:
    try:
        testing.Benchmark.x_vals = Points()
    except AttributeError as error:
        wire.report_lack("labels for perf_report", error)


def attach(compiler: Any) -> None:
    for backend in sys.modules["triton.backends"].backends.values():
        if hasattr(backend.driver, "clear_cache"):
            watch_flush(backend.driver)
    if "triton.testing" in sys.modules:
        watch(sys.modules["triton.testing"])
    else:
        shim.after_import("triton.testing", watch)
