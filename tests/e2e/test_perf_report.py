"""Benchmarks that use triton.testing.perf_report and do_bench, unchanged."""

import csv

import pytest
from recordings import import_real
from with_triton import each_triton, run, use_triton

pytest.importorskip("matplotlib", reason="perf_report needs matplotlib: ./dev test installs it")

PRELUDE = """
    import cuda_driver, dataclasses
    from triton.testing import Benchmark, perf_report
    def plot(name, x_names, x_vals, ylabel="", **args):
        lines = ["t", "c"], ["Triton", "cuBLAS"]
        return Benchmark(x_names, x_vals, "by", *lines, name, args, ylabel=ylabel)
    def work(result=1.0):
        fill[(1,)](Tensor(), 5, BLOCK=64)
        return result
    def clear_cache(flush):
        class Cache:
            zero_ = lambda self: cuda_driver.launch(flush)
        triton.runtime.driver.active.clear_cache(Cache())
"""


@pytest.mark.unsanitized
@each_triton
def test_a_point_keeps_what_it_returned_and_bench_csv_has_it(track, version):
    use_triton(track, version)
    source = """
    rate = lambda N, by: work((N * (2.5 if by == "t" else 2), 0, 9e9))
    perf_report(plot("gemm", ["N"], [8], "TFLOPS"))(rate).run()
    perf_report(plot("copy", ["N"], [8], "GB/s"))(rate).run()
    perf_report(plot("wait", ["N"], [8], "ms"))(rate).run()
    """
    run(track, PRELUDE + source, "--label=b")
    rows = {row["label"]: row for row in track.query("--by=label")}
    assert rows["b/gemm/Triton/N=8"]["result_tflops"] == 20
    assert rows["b/copy/cuBLAS/N=8"]["result_gbps"] == 16
    assert "20.0 ms" in track.ctl("query", "--label=b/wait/Triton").stdout
    report = list(csv.DictReader(track.ctl("export", "--format=bench-csv").stdout.splitlines()))
    assert sorted(
        (row["benchmark"], row["compiler"], float(row["tflops"] or 0), float(row["hbm_gbs"] or 0))
        for row in report
    ) == [
        ("copy", "Triton", 0, 20),
        ("copy", "cuBLAS", 0, 16),
        ("gemm", "Triton", 20, 0),
        ("gemm", "cuBLAS", 16, 0),
    ]
    assert {(row["compiler_version"], row["level_zero_version"]) for row in report} == {("", "")}


# What a result of 2 is in TFLOP/s and in GB/s.
UNITS = {
    "GFLOPS": (0.002, None),
    "Throughput (PFLOP/s)": (2000, None),
    "TFlops": (2, None),
    "TB/s": (None, 2000),
    "Bandwidth [GiB/s]": (None, 2.147483648),
    "gbps": (None, 2),
    "MBytes/s": (None, 0.002),
    "Gb/s": (None, None),
    "TOPS": (None, None),
    "TFLOPS/W": (None, None),
    "% of peak GB/s": (None, None),
    "speedup in TFLOPS over cuBLAS (x)": (None, None),
}


@pytest.mark.unsanitized
def test_rates_are_converted_and_bench_csv_says_what_it_leaves_out(track):
    source = f"""
    for number, unit in enumerate({list(UNITS)}):
        perf_report(plot(f"p{{number}}", ["N"], [1], unit))(lambda **_: work(2.0)).run()
    """
    run(track, PRELUDE + source)
    for row in track.query("--by=label"):
        rates = row["result_tflops"], row["result_gbps"]
        assert rates == pytest.approx(UNITS[row["result_unit"]]), row["result_unit"]
    done = track.ctl("export", "--format=bench-csv")
    assert len(done.stdout.splitlines()) == 1 + 2 * 7
    assert "no rate of FLOPs or bytes are left out: 10" in done.stderr


@pytest.mark.unsanitized
def test_a_point_keeps_an_array_that_it_returned(track):
    source = """
    import numpy
    units = ["ms", "GB/s", "x"]
    for name, unit, result in ("a", "GB/s", [3, 2, 4]), ("b", "GB/s", 3), ("c", units, [1, 3, 2]):
        perf_report(plot(name, ["N"], [1], unit))(lambda **_: work(numpy.array(result))).run()
    """
    run(track, PRELUDE + source)
    assert [row["result_gbps"] for row in track.query("--by=label")] == [3] * 6


@pytest.mark.unsanitized
def test_each_point_has_a_label_of_its_own(track):
    source = """
    Model, Opaque = dataclasses.make_dataclass("Model", ["width"]), type("Opaque", (), {})
    measure = lambda **_: work()
    perf_report([plot("sweep", ["N"], [1], heads=h, fixed=0) for h in (8, 64)])(measure).run()
    for heads in 8, 64:
        perf_report(plot("apart", ["N"], [1], heads=heads))(measure).run()
    models = [(1, model) for model in (Model(1), Model(2), Opaque(), Opaque())]
    perf_report(plot("models", ["B", "m"], models))(measure).run()
    """
    run(track, PRELUDE + source, "--label=b")
    counts = track.counts(by="label")
    assert set(counts.values()) == {1}
    assert {label.replace("/Triton/", " ") for label in counts if "Triton" in label} == {
        "b/sweep N=1,heads=8",
        "b/sweep N=1,heads=64",
        "b/apart N=1",
        "b/apart N=1#2",
        'b/models B=1,m={"width":1}',
        'b/models B=1,m={"width":2}',
        "b/models B=1,m=<Opaque>",
        "b/models B=1,m=<Opaque>#2",
    }


@pytest.mark.unsanitized
def test_the_flush_and_the_count_of_calls_stay_out_of_a_comparison(track):
    source = """
    cuda_driver.start()
    flush = cuda_driver.function(f"zero_takes_{1000 * int(os.environ['CALLS'])}")
    def measure(**_):
        for _ in range(int(os.environ["CALLS"])):
            clear_cache(flush), work()
        return 1.0
    perf_report(plot("p", ["N"], [1]))(measure).run()
    cuda_driver.synchronize()
    """
    for label, calls in ("a", 20), ("b", 60):
        done = run(track, PRELUDE + source, "--label", label, "--timing=all", env={"CALLS": calls})
        assert "zero" not in done.stderr
    assert "zero" not in track.ctl("compare", "a", "b", "--fail-above=5").stdout
    assert "zero" not in track.ctl("query").stdout
    flushes = track.query("--kernel=zero*")
    assert [(row["kind"], row["launches"]) for row in flushes] == [("flush", 60)] * 2


@pytest.mark.unsanitized
def test_a_short_kernel_in_a_long_call_gets_more_samples_than_its_own_time_pays_for(track):
    source = """
    import time
    cuda_driver.start()
    flush = cuda_driver.function("zero_takes_60000")
    for name in "in_a_job", "in_a_benchmark":
        short = cuda_driver.function(f"{name}_takes_1000")
        for _ in range(400):
            if name == "in_a_benchmark":
                clear_cache(flush)
            cuda_driver.launch(short), time.sleep(0.002)
    """
    run(track, PRELUDE + source)
    samples = {name: row["samples"] for name, row in track.kernels().items()}
    assert samples["in_a_job_takes_1000"] < 35 < samples["in_a_benchmark_takes_1000"]


@pytest.mark.unsanitized
def test_a_kernel_that_is_gated_behind_the_flush_does_not_start_late(track):
    """Where the host is the slower, the device is behind only just after each flush."""
    source = """
    import time
    cuda_driver.start()
    flush, kernel = map(cuda_driver.function, ("zero_takes_60000", "k_takes_7000"))
    cuda_driver.library.standin_start_late(900)
    for _ in range(400):
        cuda_driver.library.standin_hold_device(1, 0)
        clear_cache(flush), cuda_driver.launch(kernel)
        cuda_driver.library.standin_hold_device(0, 0), time.sleep(0.002)
    """
    run(track, PRELUDE + source)
    assert track.kernels()["k_takes_7000"]["device_p50_ns"] == pytest.approx(7000, rel=0.02)


def test_the_flush_is_known_in_a_recording_of_release_0_1(track):
    import_real(track, "tut02")
    assert "FillFunctor" not in track.ctl("query", "--limit=0").stdout
    assert "FillFunctor" in track.ctl("query", "--kernel=*FillFunctor*").stdout


@pytest.mark.unsanitized
def test_a_kernel_that_sets_a_point_up_does_not_get_its_rate(track):
    source = """
    def rate(N, by):
        cuda_driver.start(), cuda_driver.launch(cuda_driver.function("randn"), 2)
        return max(work(700) for _ in range(50))
    perf_report(plot("gemm", ["N"], [8], "TFLOPS"))(rate).run()
    """
    run(track, PRELUDE + source, "--label=b")
    rows = track.query("--label=b/gemm/Triton")
    assert {row["kernel"]: row["tflops"] for row in rows} == {"fill": 700, "randn": None}
