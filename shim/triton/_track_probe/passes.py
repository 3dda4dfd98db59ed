"""Time in each MLIR and LLVM pass, for --capture passes.

Intel's Triton has callbacks for it. Upstream's only prints reports, which the shim holds back.
"""

from __future__ import annotations

import functools
import os
import re
import sys
import threading
import time
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from typing import Any

from _track_probe import options, shim, wire
from _track_probe.wire import Message, guarded

RULE = rb"===-+===\n"
REPORT = re.compile(
    RULE + rb"(?P<title>.*)\n" + RULE + rb"(?P<body>(?:  .*\n|\n)*?.*%\) .*Total\n)\n?"
)
# The last time on a line is the wall time.
LINE = re.compile(r"^.* (-?[\d.]+) \( *(-?[\d.]+)%\)(?: +\d+(?=  ))*  ( *)(\S.*)$", re.MULTILINE)
PRINTED_STEP_S = 0.0001
PASSES_MAX = 4096  # in one compile

under_way = threading.local()
has_printed_reports = False
# LLVM's timers are the whole process's.
code_generation = threading.RLock()
GENERATING_STAGES = ("ptx", "amdgcn")


class Stage:
    """Gathers Pass messages."""

    def __init__(self, name: str, passes: list[Message]) -> None:
        self.name, self.passes = name, passes

    def add(self, name: str, depth: int, seconds: float) -> Message:
        ns = max(0, round(seconds * 1e9))
        line = {"stage": self.name, "name": name, "depth": depth, "duration_ns": ns}
        if len(self.passes) < PASSES_MAX:
            self.passes.append(line)
        return line

    def add_report(self, title: str, body: str) -> None:
        *lines, (total_s, _, _, _) = LINE.findall(body)
        total = float(total_s)
        is_mlir = "Execution time report" in title
        if not is_mlir and "Pass execution" not in title:
            return  # it breaks down one of the passes
        self.add("pm.run" if is_mlir else "codegen", 0, total)
        for seconds, percent, indent, name in lines:
            if name != "Rest":
                # In a short pipeline the share has more digits than the time.
                by_share = total / 1000 < PRINTED_STEP_S
                depth = 1 + len(indent) // 2 if is_mlir else 1
                own = total * float(percent) / 100 if by_share else float(seconds)
                self.add(re.sub(r" #\d+$", "", name), depth, own)

    def take_reports(self) -> None:
        """Whatever else was held back goes on to stderr, as do reports that the user asked for."""
        text = shim.end_pass_reports()

        def take(report: re.Match[bytes]) -> bytes:
            title = report["title"].decode(errors="replace")
            with guarded("reading a timing report"):
                self.add_report(title, report["body"].decode(errors="replace"))
            variable = "MLIR" if "Execution time report" in title else "LLVM"
            asked = os.environ.get(f"{variable}_ENABLE_TIMING", "").lower() in ("1", "on", "true")
            return report[0] if asked else b""

        rest = REPORT.sub(take, text)
        while rest:
            rest = rest[os.write(2, rest) :]


@contextmanager
def timing(stage_name: str, passes: list[Message]) -> Iterator[None]:
    stage = under_way.stage = Stage(stage_name, passes)
    if has_printed_reports and not shim.begin_pass_reports():
        wire.report_problem("capture_skipped", "passes: this Triton's reports cannot be reached")
    try:
        with code_generation if stage_name in GENERATING_STAGES else nullcontext():
            yield
    except BaseException as error:
        # A pass manager reports when it is destroyed, and the traceback would keep it alive.
        traceback.clear_frames(error.__traceback__)
        raise
    finally:
        under_way.stage = None
        with guarded("passing stderr on"):
            stage.take_reports()


def tree_callback(stage: Stage) -> Callable[[str, float, int], None]:
    """For Intel's enable_timing, which gives a leaf (0), or opens (1) or closes (2) a node."""
    depth, pipeline = 0, None

    def callback(name: str, seconds: float, kind: int) -> None:
        nonlocal depth, pipeline
        depth -= kind == 2
        pipeline = pipeline or stage.add("pm.run", 0, 0)
        if kind != 2 and name == "Total":
            pipeline["duration_ns"] = round(seconds * 1e9)
        elif kind != 2 and name != "Rest":
            stage.add(name, depth + 1, seconds)
        depth += kind == 1

    return callback


def watch_intel_pass_manager(pass_manager: Any) -> None:
    run = pass_manager.run

    def watched_run(self: Any, *args: Any, **kwargs: Any) -> Any:
        stage = getattr(under_way, "stage", None)
        if stage:
            with guarded("timing MLIR passes"):
                self.enable_timing(tree_callback(stage))
        return run(self, *args, **kwargs)

    pass_manager.run = watched_run


def watch_intel_optimizer(intel: Any) -> None:
    optimize = intel.optimize_module

    @functools.wraps(optimize)
    def watched_optimize(module: Any, level: Any, theirs: Any = None, *more: Any) -> Any:
        stage = getattr(under_way, "stage", None)
        if not stage:
            return optimize(module, level, theirs, *more)
        pipeline, began = stage.add("optimize_module", 0, 0), time.monotonic_ns()
        seconds_in: dict[str, float] = {}

        def callback(name: str, seconds: float, kind: int) -> None:
            # These hold other passes, and the callback does not say which.
            if not re.search("PassManager|Adaptor|WrapperPass|RepeatedPass", name):
                seconds_in[name] = seconds_in.get(name, 0) + seconds
            if theirs:
                theirs(name, seconds, kind)

        result = optimize(module, level, callback, *more)
        pipeline["duration_ns"] = time.monotonic_ns() - began
        for name, seconds in seconds_in.items():
            stage.add(name, 1, seconds)
        return result

    intel.optimize_module = watched_optimize


def renew_lock() -> None:
    global code_generation
    code_generation = threading.RLock()


def attach(compiler: Any) -> None:
    global has_printed_reports
    if not options.PASSES:
        return
    library = sys.modules["triton._C.libtriton"]
    if hasattr(library.ir.pass_manager, "enable_timing"):
        watch_intel_pass_manager(library.ir.pass_manager)
        watch_intel_optimizer(library.intel)
    else:
        has_printed_reports = True
        os.register_at_fork(after_in_child=renew_lock)
