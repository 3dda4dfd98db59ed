"""What the tests with real Triton share."""

import pytest
from harness import ROOT

PRELUDE = """
    import json, os, sys, threading, time
    import triton, triton.language as tl
    import standin_triton
    from standin_triton import Tensor
    standin_triton.activate()

    @triton.jit
    def fill(out, n, BLOCK: tl.constexpr, EXTRA: tl.constexpr = 0):
        offsets = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
        tl.store(out + offsets, 1, offsets < n)

    def source(**constexprs):
        types = {"out": "*fp32", "n": "i32", "BLOCK": "constexpr", "EXTRA": "constexpr"}
        return triton.compiler.ASTSource(fill, types, {"EXTRA": 0, **constexprs})
"""


def run(track, source, *options, **keywords):
    return track.python(source, *options, prelude=PRELUDE, **keywords)


def use_triton(track, version):
    """`version` is None for the one that pytest's Python has."""
    if version:
        directory = ROOT / "build" / "tritons" / version
        if not directory.is_dir():
            pytest.skip(f"no Triton {version}: ./dev test installs it")
        track.env["PYTHONPATH"] += f":{directory}"
        track.env["TRITON_CACHE_DIR"] /= version  # its helpers are not interchangeable
        track.env["TRITON_HIP_LLD_PATH"] = "/usr/bin/ld.lld-16"  # 3.3 has none of its own
        track.env["TRITON_DEFAULT_FP_FUSION"] = "1"  # or 3.9 warns


each_triton = pytest.mark.parametrize("version", ["3.3.0", None, "3.9.0"], ids=lambda v: v or "3.6")
