"""What is captured: by TRACK_CAPTURE, and by the variables of Intel's Triton, TRITON_TRACK_*."""

from __future__ import annotations

import os
import sys

from _track_probe import shim, wire

TRUE = ("1", "true", "yes", "on", "y")
FALSE = ("", "0", "false", "off", "no", "n")


def variable(name: str) -> str:
    return os.environ.get(f"TRITON_TRACK_{name}", "").strip()


def report_destination() -> str | None:
    dump = variable("DUMP")
    if dump.lower() in FALSE:
        return None
    return "-" if dump.lower() in TRUE else os.path.abspath(dump)


def profile_limit() -> int:
    limit = variable("PROFILE_LIMIT")
    if limit.isdecimal():
        return min(int(limit), 1000)
    if limit:
        wire.report_problem("bad_setting", f"TRITON_TRACK_PROFILE_LIMIT={limit} is not a count")
    return 20 if shim.captures("profile") else 5


# Intel's backend is imported before the compiler, and reads the same variables.
INTEL_REPORTS = bool(getattr(sys.modules.get("triton.backends.intel.track"), "_TR_DUMP", None))
INTEL_PROFILES = INTEL_REPORTS and variable("PROFILE").lower() in TRUE

REPORTS_TO = None if INTEL_REPORTS else report_destination()
IR = bool(shim.captures("ir"))
PASSES = bool(shim.captures("passes") or REPORTS_TO)
PROFILE = bool(shim.captures("profile") or (REPORTS_TO and variable("PROFILE").lower() in TRUE))
PROFILE_LIMIT = profile_limit() if PROFILE else 0
LAUNCHER_CALLS = bool(REPORTS_TO and variable("RUN").lower() in TRUE)
