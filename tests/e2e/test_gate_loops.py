"""The gate and trend on benchmarks whose count of calls depends on the clock."""

import pytest
from with_triton import each_triton, run, use_triton

pytestmark = pytest.mark.unsanitized
GATE = "--fail-above=5"

# do_bench launches as Triton's does. `pace` is the error of its estimate, which real runs have.
PRELUDE = """
    import cuda_driver as c, triton.testing
    c.start()
    flush = c.function("zero_takes_60000")
    class Cache:
        zero_ = lambda self: c.launch(flush)
    def launch(name, us, times=1, kernels={}, **where):
        if name not in kernels:
            kernels[name] = c.function(f"{name}_takes_{1000 * us}")
        c.launch(kernels[name], times, **where)
    def do_bench(*launches, pace=1):
        estimate_us = pace * (60 + sum(us * times for _, us, times in launches))
        for flushes, calls in (0, 1), (1, 5), (0, 25e3 / estimate_us), (1, 1e5 / estimate_us):
            for _ in range(max(1, int(calls))):
                flushes and triton.runtime.driver.active.clear_cache(Cache())
                [launch(*each) for each in launches], c.synchronize()
    def point(measure):
        plot = triton.testing.Benchmark(["N"], [1], "by", ["t"], ["Triton"], "p", {})
        triton.testing.perf_report(plot)(lambda **_: (measure(), 1.0)[1]).run()
"""


def record(track, label, body):
    run(track, f"{PRELUDE}    {body}; c.synchronize()", "--label", label, "--timing=all")


def change(track, a, b, *options, status):
    record(track, "a", a), record(track, "b", b)
    track.ctl("compare", "a", "b", GATE, *options, status=status)
    return track.rows("compare", "a", "b", *options)[0]["change_percent"]


@pytest.mark.parametrize(
    ("body", "percent"),
    [
        ("point(lambda: do_bench(('k', 100, {0}), pace={1}))", 100),
        ("point(lambda: do_bench(('k', 4000, {0})))", 100),  # as many launches, in half the calls
        ("point(lambda: do_bench(('k', 100, 2 + {0}), ('m', 100, 1), pace={1}))", 25),
        ("do_bench(('k', 500, {0}), pace={1})", 100),
    ],
)
def test_more_launches_in_each_call_fail(track, body, percent):
    found = change(track, body.format(1, 1), body.format(2, 1.1), status=3)
    assert found == pytest.approx(percent, abs=10)


@pytest.mark.parametrize(("layers", "status"), [(500, 0), (540, 3), (750, 3)])
@pytest.mark.parametrize("pace", [0.85, 1.15])
def test_a_do_bench_at_start_up_excuses_no_other_work(track, layers, status, pace):
    body = "do_bench(('probe', 200, 1), pace={}); launch('layer', 9000, {})"
    found = change(track, body.format(1, 500), body.format(pace, layers), status=status)
    assert found == pytest.approx(layers / 5 - 100, abs=1.5)


@pytest.mark.parametrize(
    "body",
    [
        "do_bench(('k', 100, 1), pace={0}); do_bench(('m', 900, 2), pace={1})",
        "do_bench(('k', 100, 3), pace={0}); do_bench(('m', 100, 3), pace={1})",
        "do_bench(('fwd', 100, 1), pace={0}); do_bench(('fwd', 100, 1), ('bwd', 300, 1), pace={1})",
        "point(lambda: do_bench(('k', 12000, 1), pace={0}))",
    ],
)
def test_the_clock_alone_fails_nothing(track, body):
    assert change(track, body.format(1.1, 0.9), body.format(0.9, 1.1), status=0) == pytest.approx(0)
    track.ctl("compare", "b", "a", GATE)
    track.ctl("compare", "a", "b", GATE, "--kernel=k*,bwd*")


@pytest.mark.parametrize(
    "body",
    [
        "point(lambda: do_bench(('k', 100, {0}), pace={1}))",
        "do_bench(('probe', 200, 1), pace={1}); launch('layer', 90000, 200 * {0})",
    ],
)
def test_trend_finds_more_launches_and_not_the_clock(track, body):
    for times, pace in (1, 1), (1, 1), (1, 1.2), (1, 1.2), (2, 1), (2, 1.2):
        record(track, "n", body.format(times, pace))
    (step,) = track.rows("trend", "n", "--metric=device")
    assert (step["place"], step["change_percent"]) == (4, pytest.approx(100, abs=3))


# As much of PyTorch as Triton's own do_bench_cudagraph uses. The graph gets `repeats` calls.
CUDAGRAPH = """import contextlib, types
    def cudagraph(repeats, times=1):
        stream, captured = c.stream(), []
        call = lambda: launch("k", 100, times, on=stream)
        class Graph:
            def replay(self): c.replay(self.ready, on=stream), c.synchronize()
        @contextlib.contextmanager
        def capture(graph):
            captured.append(lambda: None)
            yield
            graph.ready = c.instantiate(c.capture(stream, lambda: [each() for each in captured]))
            captured.clear()
        event = types.SimpleNamespace(record=lambda: 0, elapsed_time=lambda _: 99.9 / repeats)
        sys.modules["torch"] = types.SimpleNamespace(cuda=types.SimpleNamespace(
            stream=contextlib.nullcontext, Stream=object, Event=lambda **_: event,
            synchronize=c.synchronize, CUDAGraph=Graph, graph=capture))
        triton.testing.do_bench_cudagraph(lambda: captured.append(call) if captured else call())
        del sys.modules["torch"]
    """


@each_triton
def test_the_length_of_do_bench_cudagraphs_graph_fails_nothing(track, version):
    use_triton(track, version)
    found = change(track, CUDAGRAPH + "cudagraph(40)", CUDAGRAPH + "cudagraph(50)", status=0)
    assert found == pytest.approx(0, abs=3)
    assert set(track.counts(by="label")) == {"b"}


def test_other_work_beside_do_bench_cudagraph_still_counts(track):
    a, b = (CUDAGRAPH + f'cudagraph(40), launch("other", 100, {times})' for times in (400, 800))
    assert change(track, a, b, status=3) == pytest.approx(50, abs=3)


def test_a_graph_that_grows_without_direct_calls_is_no_benchmark(track):
    source = """stream = c.stream()
    made = c.instantiate(c.capture(stream, lambda: launch("k", 100, {}, on=stream)))
    c.replay(made, 10, on=stream)"""
    assert change(track, source.format(40), source.format(50), status=3) == pytest.approx(25, abs=3)


def test_a_second_launch_in_do_bench_cudagraphs_call_fails(track):
    a, b = (CUDAGRAPH + f"point(lambda: cudagraph({40 // n}, {n}))" for n in (1, 2))
    assert change(track, a, b, status=3) == pytest.approx(100, abs=5)
    assert set(track.counts(by="label")) == {"b/p/Triton/N=1"}


def test_a_graph_whose_kernels_have_no_times_counts_once(track):
    record(track, "a", CUDAGRAPH + "cudagraph(40)")
    track.env["TRACK_GRAPH_MEMORY"] = "0"
    record(track, "b", CUDAGRAPH + "cudagraph(50)")
    total = track.rows("compare", "a", "b")[0]
    assert (total["a"], total["b"]) == pytest.approx((40.6e6, 40.6e6), rel=0.03)
