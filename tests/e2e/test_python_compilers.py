"""The real torch.compile, JAX, CuPy and CuTe DSL, with no GPU and without Triton."""

import json
import os
from pathlib import Path

import pytest
from harness import ROOT, Track
from stall_records import is_within, only, read, stalls

# To try another PyTorch, name its Python in this variable.
PYTHON = Path(os.environ.get("TRACKD_TORCH_PYTHON", ROOT / "build/torch/bin/python"))
JITS = ROOT / "build/jits"
TOOLKIT = ROOT / "build/nvidia/nvidia/cu13"

needs_jits = pytest.mark.skipif(not JITS.exists(), reason="./dev needs compilers installs it")

pytestmark = [
    pytest.mark.unsanitized,
    pytest.mark.skipif(not PYTHON.exists(), reason="./dev needs compilers installs PyTorch"),
]

FRAMES = """
    import functools, json, sys, traceback, torch
    from trackd import label

    def scale(x):
        y = x.sin() * 2
        print(end="")
        return y.cos()

    def by_name(x, name):
        return x + len(name)

    def logged(method):
        @functools.wraps(method)
        def wrapper(*args, **kwargs):
            return method(*args, **kwargs)
        return wrapper

    class Model(torch.nn.Module):
        @logged
        def forward(self, x):
            return x + 1

    def broken(x):
        return x @ x

    compiled = torch.compile(scale, backend="aot_eager")
    with label("first"):
        compiled(torch.ones(4, requires_grad=True)).sum().backward()  # first call
    calls = []
    x = torch.ones(4, requires_grad=True)
    sys.setprofile(lambda frame, *_: calls.append(frame.f_code.co_filename))
    with label("steady"):
        for _ in range(3):
            compiled(x).sum().backward()
    sys.setprofile(None)
    assert calls and not [file for file in calls if file.startswith("<trackd")]
    with label("longer"):
        compiled(torch.ones(8, requires_grad=True))  # longer call

    with torch._dynamo.config.patch(cache_size_limit=2):
        named = torch.compile(by_name, backend="eager")
        for length in range(5):
            named(torch.ones(2), "a" * length)
    try:
        torch.compile(broken, backend="eager")(torch.ones(2, 3))
    except RuntimeError as error:
        assert "<trackd" not in "".join(traceback.format_exception(error))
    metrics = torch._dynamo.utils.get_compilation_metrics()
    timers = {str(m.compile_id): m.dynamo_cumulative_compile_time_us for m in metrics if m.co_name}
    print(json.dumps(timers))
    torch._dynamo.reset()
    torch.compile(Model(), backend="eager")(torch.ones(2))
"""


def run(track, source, output="out", **env):
    env = {"PYTHONPATH": ROOT / "client/python", **env}
    done = track.run(PYTHON, track.script(source), options=["--output", output], env=env)
    assert list(read(track.root / output, "problems")) == []
    return stalls(track.root / output), done.stdout


def line_of(frame):
    return f"{frame['file']}:{frame['line']}"


def users_line(stall):
    return line_of([frame for frame in stall["stack"] if frame["file"].endswith("/script.py")][-1])


@pytest.fixture
def track():
    made = Track()
    yield made
    made.close()


def test_each_frame_has_its_place_its_reason_its_breaks_and_pytorchs_own_time(track):
    found, printed = run(track, FRAMES)
    frames = only(found, compiler="dynamo", step=None)
    assert all(frame["announced"] for frame in frames)
    first, longer = only(frames, name="scale")
    assert (first["frame"], first["outcome"], first["reason"]) == ("0/0", "compiled", None)
    assert line_of(first["place"]) == track.place_of("def scale")
    assert users_line(first) == track.place_of("# first call")
    [graph_break] = first["graph_breaks"]
    assert "print" in graph_break["reason"]
    assert line_of(graph_break["frame"]) == track.place_of('print(end="")')
    assert (longer["frame"], users_line(longer)) == ("0/1", track.place_of("# longer call"))
    assert "size mismatch at index 0. expected 4, actual 8" in longer["reason"]
    labels = {label["number"]: label["name"] for label in read(track.root / "out", "labels")}
    assert (labels[first["label"]], labels[longer["label"]]) == ("first", "longer")

    [aot, backward] = only(found, compiler="aot_autograd", frame="0/0")
    assert is_within(aot, first)
    assert (backward["step"], backward["name"]) == ("backward", "scale")
    assert backward["started_ns"] > first["ended_ns"]

    named = only(frames, name="by_name")
    assert [bool(frame["at_recompile_limit"]) for frame in named] == [False, False, True]
    assert "eagerly" in named[2]["error"]
    assert only(found, compiler="aot_autograd", name="by_name") == []
    [broken] = only(frames, name="broken")
    assert (broken["outcome"], "reduction dim" in broken["error"]) == ("failed", True)
    assert frames[-1]["name"] == "forward"
    assert line_of(frames[-1]["place"]) == track.place_of("@logged")

    # PyTorch's timer lies inside the stall, however busy the machine is.
    timers = json.loads(printed)
    assert all(timers[frame["frame"]] * 1000 <= frame["duration_ns"] for frame in (first, longer))
    assert "torch._dynamo" in [stall["name"] for stall in only(found, step="import")]

    track.ctl("import", "out")
    rows = only(track.rows("why", "--label", "*/longer"), frame="0/1")
    fields = "kernel", "argument", "change", "last_before", "last_after"
    assert {tuple(map(row.get, fields)) for row in rows} == {
        ("scale", "x.shape[0]", "shape", "4", "8")
    }
    track.ctl("why", "--fail-on-compile", "--label", "*/longer", status=3)
    track.ctl("why", "--fail-on-compile", "--label", "*/steady")


def test_inductor_lies_within_its_frame_and_a_second_process_finds_the_cache(track):
    # A view needs no kernel, and so no C++ compiler.
    source = """
        import torch
        torch.compile(lambda x: x.view(2, 2).t())(torch.ones(4))
        import torch._inductor.cudagraph_trees  # a lack of what is watched there is a problem
    """
    for output, outcome, counts in ("cold", "compiled", (0, 1)), ("warm", "cached", (1, 0)):
        caches = {"TORCHINDUCTOR_CACHE_DIR": track.root / "cache", "ATEN_CPU_CAPABILITY": "default"}
        found, _ = run(track, source, output, TORCHINDUCTOR_VEC_ISA_OK="0", **caches)
        [frame] = only(found, compiler="dynamo", step=None)
        [aot] = only(found, compiler="aot_autograd")
        [inductor] = [
            s for s in only(found, compiler="inductor") if s["step"] in (None, "cache load")
        ]
        assert is_within(inductor, aot)
        assert is_within(aot, frame)
        assert (inductor["frame"], inductor["outcome"]) == ("0/0", outcome)
        assert (frame["cache_hits"], frame["cache_misses"]) == counts
        assert {"import", "cache key"} <= {s["step"] for s in only(found, compiler="inductor")}


def test_an_eager_program_that_imports_dynamo_records_nothing_and_starts_no_thread(track):
    found, _ = run(
        track,
        """
        import glob, torch, torch._dynamo
        torch.optim.SGD([torch.ones(2, requires_grad=True)]).step()
        threads = [open(path).read() for path in glob.glob("/proc/self/task/*/comm")]
        assert not [name for name in threads if name.startswith("track")], threads
        """,
    )
    assert found == []


def test_a_new_shape_after_an_evaluation_is_not_blamed_on_the_grad_mode(track):
    source = """
        import torch
        compiled = torch.compile(lambda x: x.sin(), backend="eager")
        compiled(torch.ones(32))
        with torch.no_grad():
            compiled(torch.ones(32))
        compiled(torch.ones(7))
    """
    _, evaluation, last_batch = only(run(track, source)[0], compiler="dynamo", step=None)
    assert "grad_mode" in evaluation["reason"]
    assert "expected 32, actual 7" in last_batch["reason"]


def test_a_rank_that_only_waits_for_anothers_extension_says_so(track):
    found, _ = run(
        track,
        """
        import os, re, sys, threading, time, traceback
        from torch.utils import cpp_extension
        os.mkdir("my_ops")
        open("a.cpp", "w").write("#error")
        def is_waiting(frame):
            running = {(each.name, each.filename) for each in traceback.extract_stack(frame)}
            return any(name in ("wait", "acquire") and re.search("baton|filelock", file)
                       for name, file in running)
        def be_the_other_rank():
            if hasattr(cpp_extension, "FileBaton"):
                lock = cpp_extension.FileBaton("my_ops/lock")
                lock.try_acquire()
            else:
                lock = cpp_extension.FileLock("my_ops/lock")
                lock.acquire()
            is_locked.set()
            while not is_waiting(sys._current_frames()[threading.main_thread().ident]):
                time.sleep(0.01)
            time.sleep(0.2)
            lock.release()
        is_locked = threading.Event()
        threading.Thread(target=be_the_other_rank, daemon=True).start()
        is_locked.wait()
        try:
            cpp_extension.load("my_ops", ["a.cpp"], build_directory="my_ops")  # waits
        except Exception:
            pass  # the other has built nothing
        """,
    )
    wait = only(found, step="waiting for another process")[-1]
    assert (wait["compiler"], wait["name"]) == ("ninja", "my_ops")
    assert users_line(wait) == track.place_of("# waits")


@needs_jits
def test_jax_has_its_tracing_and_its_compiles_and_its_cache_still_works(track):
    source = """
        import sys, time, jax, numpy, torch._dynamo  # the last is never used, and is no cause
        jax.config.update("jax_persistent_cache_min_compile_time_secs", 0)
        jax.config.update("jax_compilation_cache_dir", "cache")
        @jax.jit
        def square(x):
            time.sleep(0.01)
            return x @ x
        for size in 4, 4, 4, 8:
            square(numpy.ones((size, size), "float32"))  # the call
    """
    track.call([PYTHON, track.script(source.replace(", 8:", ":"))], env={"PYTHONPATH": JITS})
    found, _ = run(track, source, PYTHONPATH=JITS)
    assert {stall["compiler"] for stall in found} == {"xla"}
    assert [stall["name"] for stall in only(found, step="tracing")] == ["square"] * 2
    compiles = only(found, step=None)
    assert [(stall["name"], stall["outcome"], stall["announced"]) for stall in compiles] == [
        ("jit(square)", "cached", True),
        ("jit(square)", "compiled", True),
    ]
    assert users_line(compiles[1]) == track.place_of("# the call")
    assert only(found, outcome="failed") == []


@needs_jits
def test_cupy_lends_its_kernels_name_and_line_to_nvrtc_and_tells_a_cache_hit(track):
    # Only for LTO-IR does CuPy compile without loading, and so without a GPU.
    source = """
        from cupy.cuda import compiler
        compiler._get_arch_for_options_for_nvrtc = lambda arch: ("-arch=sm_90", "cubin")
        for _ in range(2):
            source = "__global__ void fill(float *x) { *x = 1; }"
            compiler._compile_module_with_cache(source, arch="90", to_ltoir=True)  # the call
    """
    paths = {"CUDA_HOME": TOOLKIT, "LD_LIBRARY_PATH": TOOLKIT / "lib", "CUPY_CACHE_DIR": "cache"}
    found, _ = run(track, source, PYTHONPATH=JITS, **paths)
    cold, warm = only(found, compiler="nvrtc", step="CuPy", name="fill")
    assert (cold["outcome"], warm["outcome"]) == ("compiled", "cached")
    [native] = only(found, step=None)
    assert (native["name"], users_line(native)) == ("fill", track.place_of("# the call"))
    assert all(is_within(each, cold) for each in [native, *only(found, step="preprocessing")])
    assert only(found, step="preprocessing")


@needs_jits
def test_cute_dsl_has_its_function_and_its_tracing(track):
    source = """
        import time, cutlass.cute as cute
        @cute.kernel
        def greet():
            cute.printf("hello")
        @cute.jit
        def host():
            time.sleep(0.01)
            greet().launch(grid=(1, 1, 1), block=(32, 1, 1))
        cute.compile(host)
    """
    path = f"{JITS}:{JITS}/nvidia_cutlass_dsl/dsl_packages"
    found, _ = run(track, source, PYTHONPATH=path, CUTE_DSL_ARCH="sm_90a")
    [tracing], [compiled] = only(found, step="tracing"), only(found, compiler="cute", step=None)
    assert (tracing["name"], compiled["name"], compiled["outcome"]) == ("host", "host", "compiled")
    assert users_line(compiled) == track.place_of("cute.compile(host)")
