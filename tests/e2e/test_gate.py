"""compare --fail-above: it passes identical runs, and no slower kernel hides from it."""

import re

import pytest
from recordings import import_real
from with_triton import each_triton, run, use_triton

GATE = "--fail-above=5"


def record(track, label, steps):
    track.workload(steps + " sync", "--label", label, "--timing=all")


def timed(track, label, body, *options):
    """`body` has takes(us), which sets the time of the kernels that are loaded next."""
    source = f"""
    import ctypes, cuda_driver, dataclasses, enum, typing
    takes = lambda us: cuda_driver.library.standin_set_kernel_ns(ctypes.c_uint64(1000 * us))
    SLOW = {label == "b"}
    {body}
    cuda_driver.synchronize()
    """
    run(track, source, "--label", label, "--timing=all", *options)


def device_rows(track, *arguments, scope="kernel"):
    rows = track.rows("compare", *arguments, "--metric=device")
    return [row for row in rows if (row["metric"], row["scope"]) == ("device", scope)]


def slower_kernel(track, body, *options):
    """Runs it as a and b. The gate must fail, for one kernel at half speed."""
    for label in "ab":
        timed(track, label, body, *options)
    track.ctl("compare", "a", "b", GATE, status=3)
    (slower,) = (row for row in device_rows(track, "a", "b") if row["verdict"] == "slower")
    assert slower["change_percent"] == pytest.approx(100, abs=5)
    return slower


def test_real_identical_runs_pass_and_a_fusion_is_a_gain(track):
    import_real(track, "eager-a", "eager-b", "train-a")
    for a, b in ("eager-a", "eager-b"), ("eager-b", "eager-a"):
        track.ctl("compare", f"{a}/steady", f"{b}/steady", GATE)
        track.ctl("compare", a, b, GATE)
    total = track.rows("compare", "eager-a/steady", "train-a/steady")[0]
    assert (total["scope"], total["verdict"]) == ("total", "faster")
    assert total["change_percent"] == pytest.approx(-25, abs=total["noise_percent"] / 2)


def test_the_total_has_added_and_gone_kernels_and_more_launches(track):
    base = "kernel=main_takes_100000 launch=50"
    record(track, "a", base)
    record(track, "more", base + " launch=4")
    record(track, "added", base + " kernel=copy_takes_40000 launch=10")
    for label in "more", "added":
        assert "in total" in track.ctl("compare", "a", label, GATE, status=3).stderr
        (total,) = device_rows(track, label, "a", scope="total")
        assert (total["verdict"], total["change_percent"]) == ("faster", pytest.approx(-7.4, 0.05))


def test_a_label_is_judged_for_each_entry(track):
    def steps(entries, launches):
        return "kernel=k_takes_100000 " + f"push=step launch={launches} pop " * entries

    record(track, "a", steps(10, 10))
    record(track, "longer", steps(30, 10))
    record(track, "heavier", steps(5, 12))
    track.ctl("compare", "a", "longer", GATE)
    track.ctl("compare", "a", "heavier", GATE, status=3)
    (label,) = device_rows(track, "a", "heavier", scope="label")
    assert label["change_percent"] == pytest.approx(20, abs=1)
    assert "count of entries" in label["detail"]


def test_a_small_label_fails_the_gate_by_itself(track):
    for label, launches in ("a", 10), ("b", 12):
        steps = f"kernel=k_takes_100000 push=big launch=400 pop push=small launch={launches} pop"
        record(track, label, steps)
    assert "in a label" in track.ctl("compare", "a", "b", GATE, status=3).stderr


def test_a_kernel_needs_a_share_and_samples_to_fail_the_gate(track):
    for label, ns in ("a", 10_000), ("b", 20_000):
        source = f"""
            launch(function("main_takes_9000000"), 90)
            library.standin_set_kernel_ns(ctypes.c_uint64({ns}))
            launch(function("tiny"), 30)
            library.standin_set_kernel_ns(ctypes.c_uint64({100 * ns}))
            launch(function("rare"), 7)
            synchronize()
        """
        track.cuda(source, "--label", label, "--timing=all")
    said = track.ctl("compare", "a", "b", GATE).stderr
    assert "2 grew, but with too few samples or too small a share" in said
    assert "98.7% of the device time was judged" in said.splitlines()[-1]
    track.ctl("compare", "a", "b", GATE, "--min-share=0", "--kernel=tiny,main*", status=3)
    assert "percentage" in track.refusal("compare", "a", "b", "--min-share=x", status=2)


def test_the_last_line_says_when_the_total_is_too_noisy(track):
    import_real(track, "eager-a", "eager-b")
    command = "compare", "eager-a/steady", "eager-b/steady"
    noisy = "kernel by kernel, and the total's noise is 12.5%, too much to show 5%\n"
    assert track.ctl(*command, GATE).stderr.endswith(noisy)
    assert track.ctl(*command, "--fail-above=14").stderr.endswith("all of it in the total\n")


def test_the_last_line_says_when_launches_have_no_time(track):
    for label in "ab":
        options = f"--session={label}-job", f"--label={label}"
        track.workload("kernel=k_takes_100000 launch=50 sync", *options, "--timing=all")
        track.workload("kernel=once launch=1 sync", *options, "--timing=off")
    said = track.ctl("compare", "a", "b", GATE).stderr
    assert said.endswith("in the total; 2 launches have no time, and are in neither\n")
    assert "2 launches have no time" in track.ctl("compare", "a", "b").stdout.splitlines()[-1]
    assert "no time" not in track.ctl("compare", "a", "b", GATE, "--kernel=k_*").stderr
    assert [row["untimed_launches"] for row in device_rows(track, "a", "b", scope="label")] == [2]


def test_the_last_line_says_how_collectives_waiting_changed(track):
    for label, ns in ("a", 300_000), ("b", 900_000):
        steps = f"kernel=k_takes_100000 launch=20 kernel=ncclDevKernel_takes_{ns} launch=20"
        record(track, label, steps)
    said = track.ctl("compare", "a", "b", GATE).stderr
    assert re.search(r"waiting is left out: A 6\.\d+ ms, B 18\.\d ms, change \+(19|20)\d%$", said)
    (total,) = device_rows(track, "a", "b", scope="total")
    assert total["waiting_b_ns"] == pytest.approx(18e6, rel=0.03)


CONFIGS = {
    "dataclass": ("dataclasses.make_dataclass('C', ['n'], frozen=True)", {"n": 2}),
    "slots": ("dataclasses.make_dataclass('C', ['n'], frozen=True, slots=True)", {"n": 2}),
    "enum": ("enum.Enum('C', ['ONE', 'TWO'])", "C.TWO"),
    "opaque": (
        "type('C', (), {'__init__': lambda s, n: setattr(s, 'n', n)"
        ", '__repr__': lambda s: f'C{s.n}'})",
        "<C>",
    ),
}


@pytest.mark.unsanitized
@pytest.mark.parametrize("kind", CONFIGS)
def test_variants_are_never_merged_whatever_their_constexprs(track, kind):
    make, described = CONFIGS[kind]
    body = f"""C = {make}
    for config, us, times in (C(1), 50, 80), (C(2), 600 if SLOW else 300, 20):
        takes(us)
        for _ in range(times):
            fill[(1,)](Tensor(), 5, BLOCK=64, EXTRA=config)
    """
    assert slower_kernel(track, body)["constexprs"]["EXTRA"] == described


@pytest.mark.unsanitized
def test_describing_a_constexpr_runs_none_of_its_code(track):
    source = """
    import dataclasses, typing
    from _track_probe import values
    class Pair(typing.NamedTuple):
        m: int
        n: int
        __iter__ = __getitem__ = lambda *_: os._exit(9)
    @dataclasses.dataclass
    class Base:
        pair: Pair
    class Config(Base):
        __repr__ = __getattribute__ = __eq__ = lambda *_: os._exit(9)
    print(json.dumps(values.Description().of(Config(Pair(1, 2)))))
    """
    described = run(track, "    fill[(1,)](Tensor(), 5, BLOCK=64)" + source).stdout
    assert described == '["Config", {"pair": {"m": 1, "n": 2}}]\n'


CHANGES = {
    "name": "triton.jit(fill.fn, repr=lambda _: f'fill_{SLOW}')[(1,)](Tensor(), 5, BLOCK=64)",
    "signature": "fill[(1,)](Tensor(), 5 + (SLOW << 40), BLOCK=64)",
    "attributes": "fill[(1,)](Tensor(), 5 if SLOW else 32, BLOCK=64)",
    "options": "fill[(1,)](Tensor(), 5, BLOCK=64, num_warps=4 << SLOW)",
    "constexprs, grid": "fill[(1 + SLOW,)](Tensor(), 5, BLOCK=64 >> SLOW)",
}


@pytest.mark.unsanitized
@pytest.mark.parametrize("what", CHANGES)
def test_the_only_variants_of_a_function_are_compared_with_a_note(track, what):
    subject, _, call = CHANGES[what].partition("[")
    body = f"""takes(100 << SLOW)
    kernel = {subject}
    for _ in range(20):
        kernel[{call}
    """
    options = ["--cold"] * (what == "name")  # Triton's cache does not know of repr
    assert slower_kernel(track, body, *options)["detail"] == f"the {what} changed"


TOGETHER = {
    "options": "fill[(1,)](Tensor(['float32', 'float16'][n]), 5, BLOCK=64, num_warps=4 << SLOW)",
    "constexprs": "fill[(1,)](Tensor(), 5, BLOCK=64 << SLOW, EXTRA=n)",
    "constexprs, grid": "fill[(4 + n - 2 * SLOW,)](Tensor(), 5, BLOCK=64 << SLOW, EXTRA=n)",
}


@pytest.mark.unsanitized
@pytest.mark.parametrize("what", TOGETHER)
def test_variants_that_change_together_are_compared(track, what):
    body = f"""for n, us in enumerate([100 << SLOW, 30]):
        takes(us)
        for _ in range(20):
            {TOGETHER[what]}
    """
    assert slower_kernel(track, body)["detail"] == f"the {what} changed"


@pytest.mark.unsanitized
def test_variants_that_are_equally_near_are_not_compared(track):
    body = """for n in range(2):
        for _ in range(20):
            fill[(1,)](Tensor(), 5, BLOCK=64, EXTRA=n + 2 * SLOW)
    """
    timed(track, "a", body), timed(track, "b", body)
    assert {row["verdict"] for row in device_rows(track, "a", "b")} == {"added", "gone"}


@pytest.mark.parametrize("second", ["red_fused_sum", "poi_fused_add"])
def test_kernels_that_inductor_renumbers_are_compared(track, second):
    for shift, label in enumerate("ab"):
        source = f"""
            library.standin_set_kernel_ns(ctypes.c_uint64({100_000 << shift}))
            launch(function("triton_poi_fused_add_{1 + shift}"), 20)
            library.standin_set_kernel_ns(ctypes.c_uint64(30_000))
            launch(function("triton_{second}_{2 + shift}"), 20, grid=(2, 1, 1))
            synchronize()
        """
        track.cuda(source, "--label", label, "--timing=all")
    assert [(row["verdict"], row["detail"]) for row in device_rows(track, "a", "b")] == [
        ("slower", "the name changed"),
        ("noise", "the name changed"),
    ]


@pytest.mark.unsanitized
@each_triton
def test_another_threads_launches_are_no_trials(track, version):
    use_triton(track, version)
    body = """in_trial, served = threading.Event(), threading.Event()
    def measure(call, quantiles):
        call(), in_trial.set(), served.wait()
        return [1.0] * 3
    def tune():
        cuda_driver.start()
        configs = [triton.Config({"BLOCK": size}) for size in (32, 128)]
        triton.autotune(configs, key=[], do_bench=measure)(triton.jit(fill.fn))[(1,)](Tensor(), 5)
    cuda_driver.start()
    tuner = threading.Thread(target=tune)
    tuner.start(), in_trial.wait()
    takes(100 << SLOW)
    cuda_driver.launch(cuda_driver.function("serve"), 30)
    takes(5), served.set(), tuner.join()
    """
    assert slower_kernel(track, body)["kernel"] == "serve"
    assert track.counts("--label=b/autotune") == {"fill": 2}


def test_a_users_label_named_autotune_is_judged(track):
    for label, ns in ("a", 50_000), ("b", 100_000):
        source = f"""
            library.standin_set_kernel_ns(ctypes.c_uint64({ns}))
            push_label("autotune"), launch(function("k"), 20), pop_label(), synchronize()
        """
        track.cuda(source, "--label", label, "--timing=all")
    track.ctl("compare", "a", "b", GATE, status=3)


# As little of each library as the probe looks at.
TUNERS = {
    "torch/__init__.py": "",
    "torch/_inductor/runtime/benchmarking.py": """
class Benchmarker:
    def benchmark_gpu(self, call): raise NotImplementedError
class TritonBenchmarker(Benchmarker):
    def benchmark_gpu(self, call): return call()
benchmarker = TritonBenchmarker()
""",
    "torch/_inductor/runtime/triton_heuristics.py": """
from triton.runtime.jit import KernelInterface
from . import benchmarking
class CachingAutotuner(KernelInterface): pass
""",
    "torch/_inductor/fx_passes/pad_mm.py": """
from ..runtime.benchmarking import benchmarker
def should_pad(call): return benchmarker.benchmark_gpu(call)
""",
    "helion/runtime/kernel.py": """
class Kernel: pass
class BoundKernel:
    def autotune(self, call): return call()
""",
    "helion/__init__.py": "from .autotuner import benchmark_worker\nfrom .runtime import kernel",
    "helion/autotuner/benchmark_worker.py": """
import torch._inductor.runtime.triton_heuristics
def _worker_loop(job): job()
""",
}


@pytest.fixture
def tuners(track):
    for name, text in TUNERS.items():
        (track.root / name).parent.mkdir(parents=True, exist_ok=True)
        (track.root / name).write_text(text)


@pytest.mark.unsanitized
def test_all_that_helions_benchmark_worker_launches_is_a_trial(track, tuners):
    source = """
        import functools, multiprocessing, cuda_driver
        from helion.autotuner.benchmark_worker import _worker_loop
        def job(name):
            cuda_driver.start(), cuda_driver.launch(cuda_driver.function(name))
        if __name__ == "__main__":
            tried = functools.partial(job, "tried")
            for target, argument in (_worker_loop, tried), (job, "users_own"):
                child = multiprocessing.get_context("spawn").Process(target=target, args=[argument])
                child.start(), child.join()
    """
    track.python(source, "--label=a")
    labels = {row["kernel"]: row["label"] for row in track.query()}
    assert labels == {"tried": "a/autotune", "users_own": "a"}


@pytest.mark.unsanitized
def test_inductors_other_benchmarks_and_helions_are_trials(track, tuners):
    body = """from torch._inductor.runtime import triton_heuristics, benchmarking
    from torch._inductor.fx_passes import pad_mm
    from helion.runtime.kernel import BoundKernel
    cuda_driver.start()
    calling = lambda name: lambda: cuda_driver.launch(cuda_driver.function(name), 3)
    pad_mm.should_pad(calling("padded"))
    BoundKernel().autotune(calling("helion"))
    benchmarking.benchmarker.benchmark_gpu(calling("users_own"))
    """
    timed(track, "a", body)
    labels = {row["kernel"]: row["label"] for row in track.query()}
    assert labels == {"padded": "a/autotune", "helion": "a/autotune", "users_own": "a"}
