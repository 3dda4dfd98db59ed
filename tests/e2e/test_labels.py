"""Labels from code, and what they state about a call's work."""

import csv
import io
import re
import shutil
import sys

import pytest
from harness import ROOT, WORKLOAD
from with_triton import each_triton, run, use_triton

BENCHMARK = """
    import triton.testing
    def measure(M, N, provider):
        for _ in range(M + (provider == "slow")):
            fill[(1,)](Tensor(), M * N * 16, BLOCK=64)
        return 1.0
    points = triton.testing.Benchmark(
        x_names=["M", "N"], x_vals=[(2, 8), (4, 8)], line_arg="provider",
        line_vals=["fast", "slow"], line_names=["Fast", "Slow one"], plot_name="gemm", args={})
"""
POINTS = {
    "b/gemm/Fast/M=2,N=8": 2,
    "b/gemm/Fast/M=4,N=8": 4,
    "b/gemm/Slow one/M=2,N=8": 3,
    "b/gemm/Slow one/M=4,N=8": 5,
}

# On the stand-in, a kernel named takes_N runs for N ns.
SWEEP = """
    import trackd
    work, flush = function("takes_100000"), function("takes_900000")
    for m in 512, 1024:
        params = {"M": m, "CAUSAL": True, "scale": 1.9}
        with trackd.label("gemm", params, flops=m * 1e6, bytes=m * 1e3, kernel="takes_1*"):
            launch(flush, 5)
            launch(work, 5)
    with trackd.label("no work"):
        launch(work)
    synchronize()
"""


@pytest.mark.unsanitized
def test_a_sweep_over_a_run_time_size_gives_one_row_for_each_shape(track):
    source = """
        import trackd
        for n in 32, 48, 64:
            with trackd.label("fill", params={"n": n}):
                for _ in range(n):
                    fill[(1,)](Tensor(), n, BLOCK=64)
    """
    run(track, source, "--label", "sweep")
    rows = track.query()
    assert {row["label"]: (row["params"], row["launches"]) for row in rows} == {
        f"sweep/fill/n={n}": ({"n": n}, n) for n in (32, 48, 64)
    }
    assert len({row["variant"] for row in rows}) == 1
    assert [row["label"] for row in track.rows("compiles")] == ["sweep/fill/n=32"]


def test_labels_nest_decorate_and_end_with_an_exception(track):
    source = """
        import asyncio, contextlib, trackd
        k = function("k")
        @trackd.label("step")
        def step(depth):
            launch(k)
            return step(depth - 1) if depth else "result"
        @trackd.label("later")
        async def later():
            launch(k, 5)
        assert trackd.is_recording() and step(1) == "result" and step.__name__ == "step"
        asyncio.run(later())
        with contextlib.suppress(KeyError), trackd.label("raises"):
            other = threading.Thread(target=lambda: (start(), launch(k, 3)))
            other.start(), other.join()
            raise KeyError
        launch(k, 7)
    """
    track.cuda(source, "--label", "j")
    expected = {"j/step": 1, "j/step/step": 1, "j/later": 5, "j/raises": 3, "j": 7}
    assert track.counts(by="label") == expected


@pytest.mark.unsanitized
@each_triton
def test_each_point_of_perf_report_has_a_label(track, version):
    use_triton(track, version)
    source = BENCHMARK + "    triton.testing.perf_report(points)(measure).run(print_data=True)"
    assert "Slow one" in run(track, source, "--label", "b").stdout
    assert track.counts(by="label") == POINTS
    assert track.query("--label", "b/gemm/Fast/M=4,N=8")[0]["params"] == {"M": 4, "N": 8}


@pytest.mark.unsanitized
def test_each_point_has_a_label_under_a_mark_class_like_intels(track):
    source = """
    class Mark:
        def __init__(self, fn, benchmarks):
            self.fn, self.benchmarks = fn, benchmarks
        def _run(self, bench):
            for x in bench.x_vals:
                for y in bench.line_vals:
                    self.fn(**dict(zip(bench.x_names, x)), **{bench.line_arg: y}, **bench.args)
    mark = Mark(measure, points)
    mark._run(points), mark._run(points)
    """
    run(track, BENCHMARK + source, "--label", "b")
    assert track.counts(by="label") == {label: 2 * count for label, count in POINTS.items()}


def test_rates_come_from_the_named_kernels_alone(track):
    track.cuda(SWEEP, "--label", "s", "--timing", "all")
    rows = {row["label"]: row for row in track.query("--by", "label")}
    for m in 512, 1024:
        row = rows[f"s/gemm/M={m},CAUSAL=True,scale=1.9"]
        assert row["call_ns"] == pytest.approx(100_000, rel=0.02)
        assert row["tflops"] == pytest.approx(m / 100, rel=0.02)
        assert row["gbps"] == pytest.approx(m / 100, rel=0.02)
    assert rows["s/no work"]["tflops"] is None
    assert re.search("TFLOP/S +GB/S", track.ctl("query").stdout)


@pytest.mark.unsanitized
def test_by_default_a_call_is_the_sum_of_its_triton_kernels(track):
    source = """
        import cuda_driver, trackd
        @triton.jit
        def takes_30000(out): pass
        @triton.jit
        def takes_70000(out): pass
        with trackd.label("both", flops=1e9):
            for _ in range(5):
                takes_30000[(1,)](Tensor()), takes_70000[(1,)](Tensor())
                cuda_driver.launch(cuda_driver.function("takes_900000"))
        cuda_driver.synchronize()
    """
    run(track, source, "--timing", "all")
    rates = {name: row["tflops"] for name, row in track.kernels("--by", "label").items()}
    ten = pytest.approx(10, rel=0.02)
    assert rates == {"takes_30000": ten, "takes_70000": ten, "takes_900000": None}


def test_bench_csv_has_intels_columns(track):
    track.cuda(SWEEP, "--label=s", "--timing=all", "--tag=tag=ci", "--tag=agama_version=7")
    text = track.ctl("export", "--format", "bench-csv", env={"TORCH_VERSION": "2.9"}).stdout
    header, first, _ = text.splitlines()
    assert header == (
        "params,tflops,hbm_gbs,run_uuid,datetime,benchmark,compiler,tag,libigc1_version,"
        "level_zero_version,gpu_device,agama_version,torch_version,compiler_version,"
        "benchmarking_method"
    )
    assert first.startswith('"{""M"": 512, ""CAUSAL"": 1, ""scale"": 1}",')
    small, large = csv.DictReader(io.StringIO(text))
    assert float(large["tflops"]) == pytest.approx(10.24, rel=0.02)
    assert re.fullmatch("[0-9a-f]{32}", small["run_uuid"])
    assert small["run_uuid"] == large["run_uuid"]
    assert re.fullmatch(r"\d{4}-\d\d-\d\d \d\d:\d\d:\d\d\.\d{6}", small["datetime"])
    names = "benchmark", "compiler", "tag", "agama_version", "torch_version", "gpu_device"
    gpu = track.session()["gpus"][0]
    assert [small[name] for name in names] == ["gemm", "triton", "ci", "7", "2.9", gpu]


def test_bench_csv_says_what_is_missing(track):
    track.workload("kernel=k launch=1")
    export = "export", "--format", "bench-csv", "-o", "report.csv"
    assert "flops=" in track.refusal(*export, status=1)
    assert not list(track.root.glob("report.csv*"))
    track.cuda(SWEEP, "--timing", "off")
    assert "tflops is left empty: 2" in track.ctl(*export).stderr
    with (track.root / "report.csv").open() as report:
        assert [row["tflops"] for row in csv.DictReader(report)] == ["", ""]


def test_bad_labels_are_bounded_counted_and_never_raise(track):
    source = """
        import trackd
        class Hostile:
            def __str__(self): raise RuntimeError
            __float__ = __str__
        k = function("k")
        for bad in (
            trackd.label(""), trackd.label(None), trackd.label("x" * 10_000),
            trackd.label("a", flops=Hostile()), trackd.label("b", flops=-1, bytes=float("inf")),
            trackd.label("c", params={"p": Hostile(), 3: float("nan"), "o": object()}),
            trackd.label("d\\0\\udc80", params=7),
        ):
            with bad:
                launch(k)
        trackd.label("never entered").__exit__()
        launch(k)
    """
    done = track.cuda(source, "--label", "j", env={"RANK": "garbage"})
    assert track.counts(by="label") == {
        "j": 3,
        "j/" + "x" * 1024: 1,
        "j/a": 1,
        "j/b": 1,
        "j/c/p=<Hostile>,3=nan,o=<object>": 1,
        "j/d\\x00\\udc80/params=7": 1,
    }
    assert track.problems() == {"bad_label": 6, "bad_setting": 1}
    assert "RANK=garbage is not a rank" in done.stderr


def test_labels_from_c_do_nothing_without_the_shim(track):
    assert track.call([WORKLOAD, "push=a", "kernel=k", "launch=1", "pop", "pop"]).stderr == ""


@pytest.mark.unsanitized
def test_the_package_installs_with_pip_and_does_nothing_without_the_shim(track):
    shutil.copytree(ROOT / "client/python", track.root / "source")
    pip = [sys.executable, "-m", "pip", "install", "--no-index", "--no-build-isolation"]
    track.call([*pip, "--target", "site", "./source"])
    assert (track.root / "site/trackd/py.typed").exists()
    source = """
        import sys, trackd
        with trackd.label("a", params={"n": 1}, flops=1):
            assert trackd.label("b")(print) is print and not trackd.is_recording()
        assert "ctypes" not in sys.modules
    """
    track.call([sys.executable, track.script(source)], env={"PYTHONPATH": "site"})
