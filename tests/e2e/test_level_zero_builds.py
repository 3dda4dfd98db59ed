"""Level Zero: module builds, and their ties to Triton's compiles."""

import os
import signal
import sys

import pytest
from harness import finish, wait_until
from with_level_zero import PRELUDE, run

pytestmark = pytest.mark.unsanitized


def test_a_failed_build_and_its_retry_are_listed(anyone):
    source = """
        import trackd
        for label in "first", "second":
            with trackd.label(label):
                assert not build(b"broken kernel _Z1kIiEvT_ kernel other", "-O2")
                kernel("other", build(b"broken kernel _Z1kIiEvT_ kernel other", LARGE))
        log = c_void_p()
        assert not build(b"broken", log=byref(log))
        if "ZE_ENABLE_LOADER_INTERCEPT" not in os.environ:  # or the loader crashes
            said = ctypes.create_string_buffer(99)
            call("zeModuleBuildLogGetString", log, byref(c_uint64(99)), said)
            assert said.value == b"error: out of registers"
        kernel("s", build(b"spills kernel s", native=True))
    """
    assert "Device modules: 3 built in" in run(anyone, source, "--label=j").stderr
    failed, retry = anyone.rows("compiles", "--label=j/second")
    has_log = "ZE_ENABLE_LOADER_INTERCEPT" not in anyone.env
    fields = "kind", "status", "result", "format", "input_bytes", "error", "kernel"
    assert [failed[field] for field in fields] == [
        *("module build", "failed", "MODULE_BUILD_FAILURE", "spirv", 37),
        *("error: out of registers" if has_log else "MODULE_BUILD_FAILURE", None),
    ]
    assert (failed["flags"], "large-register" in retry["flags"]) == ("-O2", True)
    assert (retry["result"], retry["kernel"], retry["kernels"]) == (
        "SUCCESS",
        "void k<int>(int)",
        2,
    )
    assert retry["compile_ns"] == retry["stages"]["build"] >= 20_000_000
    native = anyone.rows("compiles")[-1]
    assert (native["format"], native["spill_bytes"], native["shared_bytes"]) == (
        "native",
        2048,
        512,
    )
    assert anyone.ctl("compiles", "--format=csv").stdout.count(",module build,failed,") == 3
    assert {row["change"] for row in anyone.rows("why")} == {"module build", "module rebuild"}
    compared = anyone.rows("compare", "j/first", "j/second", "--metric=compile")
    assert (compared[0]["kernel"], compared[0]["a"] >= 20_000_000) == (retry["kernel"], True)


def test_a_build_that_hangs_is_seen(intel):
    command = [sys.executable, intel.script(PRELUDE, 'build(b"hangs", "-g")')]
    process = intel.start(intel.run_command(command))
    wait_until(lambda: intel.rows("compiles"), "it is seen")
    assert [(row["status"], row["flags"]) for row in intel.rows("compiles")] == [("running", "-g")]
    process.terminate()
    finish(process, -signal.SIGTERM)
    assert intel.rows("compiles")[0]["status"] == "unfinished"


def test_tritons_variants_are_tied_by_thread_and_by_digest(any_caller):
    registry = any_caller.root / "standin_xpu-1.dist-info"
    registry.mkdir()
    (registry / "METADATA").write_text("Name: standin_xpu\nVersion: 1\n")
    (registry / "entry_points.txt").write_text("[triton.backends]\nintel = standin_xpu\n")
    source = """
        import triton, triton.language as tl
        class Tensor:
            dtype, data_ptr = "float32", lambda self: 16
        @triton.jit
        def spills(out, BLOCK: tl.constexpr, UNUSED: tl.constexpr):
            tl.store(out + tl.arange(0, BLOCK), 1)
        for unused in 1, 2:  # which gives two variants the same binary
            for _ in range(unused):
                spills[(4,)](Tensor(), 64, unused)
        binary = spills.warmup(Tensor(), 32, 3, grid=(1,)).kernel
        launch(immediate(), kernel("spills", build(binary, native=True)), 3)
        spills[(1,)](Tensor(), 16, 4)
    """
    run(any_caller, source, "--cold")
    rows = {
        row["constexprs"]["UNUSED"]: (row["launches"], row["tie"]) for row in any_caller.query()
    }
    assert rows == {1: (1, "handle"), 2: (2, "handle"), 3: (3, "binary"), 4: (1, "handle")}
    compiled, first, second = any_caller.rows("compiles")[-3:]
    assert (compiled["kind"], compiled["target"]) == ("triton", "xpu:13136561920")
    assert {"ttir", "llir", "spv"} <= set(compiled["stages"]) & set(compiled["sizes"])
    assert compiled["module_ns"] < first["compile_ns"] + second["compile_ns"]
    assert (first["spill_bytes"], second["spill_bytes"], compiled["spills"]) == (2048, 0, 0)
    assert first["variant"] == second["variant"] == compiled["variant"]
    assert any_caller.session()["problems"] == {}
    rebuilds = [row for row in any_caller.rows("why") if row["change"] == "module rebuild"]
    assert [row["compiles"] for row in rebuilds] == [3]


def test_cold_gives_the_driver_and_sycl_empty_caches_and_leaves_the_users(intel):
    theirs = intel.root / "theirs"
    theirs.mkdir()
    (theirs / "entry").touch()
    names = "NEO_CACHE_DIR", "l0_cache_dir", "cl_cache_dir", "SYCL_CACHE_DIR"
    source = f"""
        for name in {names}:
            os.makedirs(os.environ["SYCL_CACHE_DIR"], exist_ok=True)  # as SYCL does
            assert os.listdir(os.environ[name]) == []
            print(os.environ[name])
    """
    used = run(intel, source, "--cold", env=dict.fromkeys(names, theirs)).stdout.split()
    assert (len({*used}), any(map(os.path.exists, used))) == (4, False)
    assert os.listdir(theirs) == ["entry"]
