"""The variables and the report layout of TRITON_TRACK_DUMP in Intel's Triton."""

import json
import re
import sys

import pytest
from with_triton import PRELUDE, run

pytestmark = pytest.mark.unsanitized

REPORT = "JITFunction._do_compile.json"
WORK = """
    for _ in range(2):
        fill[(3, 2)](Tensor(), 1, BLOCK=64, EXTRA=True)
"""


def files(directory):
    return {
        str(path.relative_to(directory)): path.read_text() for path in directory.rglob("*.json")
    }


def test_reports_have_intels_layout_and_export_writes_the_same(track):
    variables = {"DUMP": " out/dump ", "RUN": "Yes", "PROFILE": "ON", "PROFILE_LIMIT": "3"}
    env = {f"TRITON_TRACK_{name}": value for name, value in variables.items()}
    run(track, WORK, "--cold", env=env)
    written = files(track.root / "out/dump")
    launches = [f"fill_1_64_True/kernel_run_m3_n2_k1_{i}.json" for i in range(2)]
    assert sorted(written) == [f"fill_1_64_True/{REPORT}", *launches]
    assert re.fullmatch(r'\{\n  "time": [\d.e-]+\n\}', written[launches[0]])

    report, [row] = json.loads(written[f"fill_1_64_True/{REPORT}"]), track.rows("compiles")
    first, *stages, sizes, profile = report
    assert (first, sizes, profile) == ("time", "asm", "pstats")
    assert report["time"] == pytest.approx(row["compile_ns"] / 1e9)
    by_time = sorted(["ttir", "ttgir", "llir", "ptx", "cubin"], key=row["stages"].get)[::-1]
    assert stages == [f"CUDABackend.make_{stage}" for stage in by_time]
    assert isinstance(report["CUDABackend.make_cubin"], float)
    passes = report["CUDABackend.make_ttgir"]["pm.run"]["passes"]
    assert {"TritonGPUCoalesce", "Canonicalizer", "Canonicalizer_1"} < set(passes)
    assert report["asm"] == {**row["sizes"], **row["lines"]}
    assert (len(report["pstats"]), report["pstats"]["compile"]["ncalls"]) == (3, "1")

    track.ctl("export", "--format", "triton-track", "-o", "again")
    assert files(track.root / "again") == written


def test_intels_traps_are_gone(track):
    source = """
        from triton.backends.nvidia.compiler import CUDABackend
        make_ttir = CUDABackend.make_ttir
        twice = lambda mod, *more: make_ttir(make_ttir(mod, *more), *more)
        CUDABackend.make_ttir = staticmethod(twice)
        for extra in "x" * 250, "x" * 251, "../../up":
            fill[(1,)](Tensor(), 8, BLOCK=8, EXTRA=extra)
        fill[(1,)](Tensor(), 8, BLOCK=8, EXTRA="../../up", num_warps=2)
        try:
            fill[(1,)](Tensor(), 8, BLOCK=3)
        except triton.CompilationError:
            pass
    """
    run(track, source, "--cold", env={"TRITON_TRACK_DUMP": "dump"})
    written = files(track.root / "dump")
    assert len(written) == 5
    assert "asm" not in json.loads(written[REPORT])
    assert len({name.partition("/")[0] for name in written if name.startswith("fill_8_xxx")}) == 2
    assert (
        sum(bool(re.fullmatch(r"fill_8_\.\._\.\._up/.*compile_\w{8}\.json", n)) for n in written)
        == 1
    )
    stage = json.loads(written[f"fill_8_.._.._up/{REPORT}"])["CUDABackend.make_ttir"]
    assert set(stage) == {"time", "pm.run", "pm.run_1"}


def test_true_prints_and_false_writes_nothing(track):
    printed = run(track, WORK, env={"TRITON_TRACK_DUMP": "TRUE"}).stdout
    assert list(json.loads(printed)) == ["fill_1_64_True/JITFunction._do_compile"]
    assert run(track, WORK, env={"TRITON_TRACK_DUMP": "Off", "TRITON_TRACK_RUN": "1"}).stdout == ""
    assert not (track.root / "Off").exists()
    bad = {"TRITON_TRACK_DUMP": "script.py/x", "TRITON_TRACK_PROFILE": "1"}
    done = run(track, WORK, env={**bad, "TRITON_TRACK_PROFILE_LIMIT": "many"})
    assert "cannot write" in done.stderr
    assert "TRITON_TRACK_PROFILE_LIMIT=many is not a count" in done.stderr


def test_where_intels_own_module_is_active_it_alone_writes(track):
    active = """
        import sys, types
        sys.modules["triton.backends.intel.track"] = types.SimpleNamespace(_TR_DUMP=print)
    """
    script = track.script(active, PRELUDE, WORK)
    track.run(sys.executable, script, env={"TRITON_TRACK_DUMP": "dump"})
    assert not (track.root / "dump").exists()
    assert len(track.rows("compiles")) == 1
