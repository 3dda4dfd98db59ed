"""Level Zero: the real loaders, with parameter validation, over our stand-in driver."""

import pytest
from harness import ROOT, TESTING

CURRENT_LOADER = ROOT / "build/level-zero/lib"
CALLER = TESTING / "libze_caller.so"
CALLERS = {
    "linked": {"ZE_CALLER": CALLER, "LD_PRELOAD": CALLER},
    "plugin": {"ZE_CALLER": CALLER},
    "dlsym": {},
}
PRELUDE = "from level_zero import *"


@pytest.fixture
def intel(track):
    track.env.update(
        ZE_ENABLE_ALT_DRIVERS=TESTING / "libze_standin.so",
        ZE_ENABLE_VALIDATION_LAYER=1,
        ZE_ENABLE_PARAMETER_VALIDATION=1,
    )
    return track


def use_current_loader(track):
    if not CURRENT_LOADER.is_dir():
        pytest.skip("no current loader: ./dev test installs it where there is micromamba")
    track.env["LD_LIBRARY_PATH"] = f"{track.env['LD_LIBRARY_PATH']}:{CURRENT_LOADER}"


@pytest.fixture(params=CALLERS)
def any_caller(intel, request):
    intel.env.update(CALLERS[request.param])
    return intel


@pytest.fixture(params=["the system's", "current", "current, with its own handles"])
def anyone(any_caller, request):
    if request.param.startswith("current"):
        use_current_loader(any_caller)
    if request.param.endswith("handles"):
        any_caller.env["ZE_ENABLE_LOADER_INTERCEPT"] = 1
    return any_caller


def run(track, source, *options, **keywords):
    return track.python(source, *options, prelude=PRELUDE, **keywords)
