"""The top Python functions of a compile, for --capture profile."""

from __future__ import annotations

import sys
from typing import Any

from _track_probe import options, wire
from _track_probe.wire import Message


def start() -> Any:
    """Returns the profiler, or None if the workload has its own."""
    import cProfile

    profiler = cProfile.Profile()
    try:
        if sys.getprofile() is None and not options.INTEL_PROFILES:
            profiler.enable()
            return profiler
    except ValueError:  # from Python 3.12, a process has one at a time
        pass
    wire.report_problem("capture_skipped", "profile: another profiler was running")
    return None


def describe(entry: Any) -> Message:
    code = entry.code
    frame: Message = {"file": "~", "function": code}  # a built-in, as pstats has it
    if not isinstance(code, str):
        frame = {"file": code.co_filename, "line": code.co_firstlineno, "function": code.co_name}
    own_ns, total_ns = (max(0, round(s * 1e9)) for s in (entry.inlinetime, entry.totaltime))
    return {"frame": frame, "calls": entry.callcount, "own_ns": own_ns, "total_ns": total_ns}


def finish(profiler: Any) -> list[Message]:
    profiler.disable()
    entries = [
        entry
        for entry in profiler.getstats()
        if not getattr(entry.code, "co_filename", "").startswith("<trackd")
    ]
    entries.sort(key=lambda entry: entry.totaltime, reverse=True)
    return [describe(entry) for entry in entries[: options.PROFILE_LIMIT]]
