"""Reports each call of triton.compile: what was asked for, its stages and its outcome.

It wraps the function instead of using Triton's listener, which other tools assign over, and which
hears nothing of a start or a failure.
"""

from __future__ import annotations

import functools
import os
import sys
import threading
import time
from collections.abc import Callable, Mapping
from typing import Any

from _track_probe import shim, values, wire
from _track_probe.wire import Message, guarded

STARTED, COMPILED, CACHED, FAILED = range(4)
ERROR_MAX = 4000

under_way = threading.local()


def argument_name(names: list[str], path: Any) -> str:
    """Triton names an argument by its index, followed by more for an item of a tuple."""
    if isinstance(path, str):
        return path
    first, *inner = path if isinstance(path, tuple) else (path,)
    return names[first] + "".join(f"[{index}]" for index in inner)


def describe_source(source: Any) -> Message:
    """The part of a Variant that is known before the compile."""
    function = getattr(source, "fn", None)
    if function is None:  # a file of IR
        return {"kernel": str(getattr(source, "name", source)).lstrip("@")}
    names = list(function.arg_names)
    declared = {param.name for param in function.params if param.is_constexpr}
    variant: Message = {"kernel": source.name, "constexprs": [], "specialized": []}
    for path, value in source.constants.items():
        name = argument_name(names, path)
        field = "constexprs" if name.partition("[")[0] in declared else "specialized"
        variant[field].append(values.describe(name, value))
    variant["signature"] = [
        {"key": name, "value": str(kind)} for name, kind in source.signature.items()
    ]
    if isinstance(source.attrs, dict):
        variant["attributes"] = [
            {"key": argument_name(names, path), "value": values.describe("", attributes)["json"]}
            for path, attributes in source.attrs.items()
            if attributes
        ]
    return variant


def describe_variant(kernel: Any, options: Mapping[str, Any]) -> Message:
    variant = describe_source(kernel.src)
    target = kernel.metadata.target
    arch = target.arch if isinstance(target.arch, (int, str)) else "?"
    variant.update(id=kernel.hash, kernel=kernel.name, target=f"{target.backend}:{arch}")
    variant["options"] = [values.describe(name, value) for name, value in options.items()]
    variant["source_hash"] = getattr(getattr(kernel.src, "fn", None), "cache_key", None)
    return variant


def describe_artifact(name: str, content: str | bytes) -> Message:
    if isinstance(content, bytes):
        return {"name": name, "bytes": len(content)}
    size = len(content) if content.isascii() else len(content.encode(errors="replace"))
    return {"name": name, "bytes": size, "lines": content.count("\n")}


class Compile:
    """One call. Its stages follow each other without gaps, so they add up to its duration."""

    def __init__(self, source: Any) -> None:
        self.source = source
        self.number, self.label = shim.begin_event()
        self.options: Mapping[str, Any] = {}
        self.missed_cache = False
        self.stages: dict[str, int] = {}
        self.stage = "lookup"
        self.started_ns = self.stage_started_ns = time.monotonic_ns()

    def enter(self, stage: str) -> None:
        now = time.monotonic_ns()
        self.stages[self.stage] = self.stages.get(self.stage, 0) + now - self.stage_started_ns
        self.stage, self.stage_started_ns = stage, now

    def message(self, outcome: int, **fields: Any) -> Message:
        known = {"number": self.number, "label": self.label, "started_ns": self.started_ns}
        if outcome != STARTED:
            known["duration_ns"] = sum(self.stages.values())
            fields["stages"] = [
                {"name": name, "duration_ns": ns} for name, ns in self.stages.items()
            ]
        return {**known, "outcome": outcome, **fields}

    def report_attempt(self, outcome: int, **fields: Any) -> None:
        attempted = describe_source(self.source)
        attempted["options"] = [values.describe(*option) for option in self.options.items()]
        if shim.is_recorded(attempted["kernel"]):
            wire.send(compiles=self.message(outcome, attempted=attempted, **fields))

    def report_failure(self, error: BaseException) -> None:
        failed_stage = self.stage
        self.enter("")
        text = f"{type(error).__name__}: {wire.text_of(error)}"
        if len(text) > ERROR_MAX:
            text = text[: ERROR_MAX // 2] + values.CUT + text[-ERROR_MAX // 2 :]
        self.report_attempt(FAILED, error=text, failed_stage=failed_stage)

    def report_success(self, kernel: Any) -> None:
        self.enter("")
        if not shim.is_recorded(kernel.name):
            return
        kernel._track_compile = (os.getpid(), self.number)
        artifacts = [describe_artifact(*item) for item in kernel.asm.items()]
        outcome = COMPILED if self.missed_cache else CACHED
        wire.send(
            variants=describe_variant(kernel, self.options),
            compiles=self.message(outcome, variant=kernel.hash, artifacts=artifacts),
            versions={"key": "triton", "value": getattr(sys.modules["triton"], "__version__", "?")},
        )

    def timed(self, name: str, lower: Callable[..., Any]) -> Callable[..., Any]:
        def stage(*args: Any, **kwargs: Any) -> Any:
            self.enter(name)
            lowered = lower(*args, **kwargs)
            self.enter("store")
            return lowered

        return stage

    def watch(self, backend: Any) -> None:
        """Triton makes a backend for each compile, so wrapping this one touches no other."""
        parse_options, add_stages = backend.parse_options, backend.add_stages

        def watched_parse_options(*args: Any, **kwargs: Any) -> Any:
            options = parse_options(*args, **kwargs)
            with guarded("reading options"):
                self.options = dict(vars(options))
            return options

        def watched_add_stages(stages: dict[str, Any], *args: Any, **kwargs: Any) -> Any:
            result = add_stages(stages, *args, **kwargs)
            self.missed_cache = True
            with guarded("starting a compile"):
                stages.update({name: self.timed(name, lower) for name, lower in stages.items()})
                self.report_attempt(STARTED)
                self.enter("frontend")
            return result

        backend.parse_options, backend.add_stages = watched_parse_options, watched_add_stages


def attach(compiler: Any) -> None:
    compile_kernel, make_backend = compiler.compile, compiler.make_backend

    @functools.wraps(make_backend)
    def watched_make_backend(*args: Any, **kwargs: Any) -> Any:
        backend = make_backend(*args, **kwargs)
        current = vars(under_way).pop("needs_backend", None)
        if current:
            with guarded("watching the backend"):
                current.watch(backend)
        return backend

    @functools.wraps(compile_kernel)
    def watched_compile(*args: Any, **kwargs: Any) -> Any:
        current = under_way.needs_backend = Compile(args[0] if args else kwargs.get("src"))
        try:
            kernel = compile_kernel(*args, **kwargs)
        except BaseException as error:
            with guarded("reporting a failed compile"):
                current.report_failure(error)
            raise
        finally:
            under_way.needs_backend = None
        with guarded("reporting a compile"):
            current.report_success(kernel)
        return kernel

    compiler.compile, compiler.make_backend = watched_compile, watched_make_backend
