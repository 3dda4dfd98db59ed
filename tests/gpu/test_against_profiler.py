"""Counts and times beside torch.profiler's, which runs in the same process from its start."""

import json
import re
import statistics
import textwrap
from collections import Counter
from importlib.util import find_spec

import pytest


def profile(track, body, *options, **keywords):
    source = f"""
import time
from on_gpu import *
with profiled() as seen:
{textwrap.indent(textwrap.dedent(body), "    ")}
Path("seen.json").write_text(json.dumps(seen))
"""
    track.python(source, *options, **keywords)
    return json.loads((track.root / "seen.json").read_text())


def assert_same_counts(track, seen):
    ours, names = Counter(), {kernel["name"] for kernel in seen}
    for row in track.query("--by", "kernel,grid"):
        if row["kind"] == "kernel":
            # The profiler leaves a very long name mangled.
            name = row["symbol"] if row["symbol"] in names else row["kernel"]
            ours[name, tuple(row["grid"])] += row["launches"]
    assert dict(ours) == dict(Counter((kernel["name"], tuple(kernel["grid"])) for kernel in seen))
    assert set(track.session()["problems"]) <= {"sample_discarded"}
    print(f"{len(seen)} launches of {len({kernel['name'] for kernel in seen})} kernels agree")


def test_triton_aten_cublas_cudnn_and_a_backward_pass(track):
    seen = profile(
        track,
        """
        adds = [vector_add(size, block) for size in (1 << 14, 1 << 22) for block in (256, 1024)]
        with label("idle"):
            for _ in range(20):
                for launch in adds:
                    launch()
                    torch.cuda.synchronize()
        with label("queued"):
            weights = torch.ones(8192, 8192, device="cuda", dtype=torch.bfloat16)
            for _ in range(1500):  # each takes over 1 ms, so the queue fills and stays full
                weights @ weights
        with label("full"):
            began = time.monotonic()
            for _ in range(20):
                for launch in adds:
                    launch()
            assert time.monotonic() - began > 0.04, "the launches did not have to wait"
        from torch.nn import BatchNorm2d, Conv2d, ReLU, Sequential
        convolution = Sequential(Conv2d(3, 8, 3), BatchNorm2d(8), ReLU(), Conv2d(8, 64, 3)).cuda()
        step = transformer(2, 256)
        for _ in range(5):
            convolution(torch.rand(8, 3, 64, 64, device="cuda")).sum().backward()
            step(4, 128)
        """,
        "--label=t",
    )
    assert_same_counts(track, seen)
    names = " ".join({kernel["name"].lower() for kernel in seen})
    for origin in ("at::native", "cudnn", "nvjet|gemm", "backward|wgrad|bwd"):
        assert re.search(origin, names), origin
    for state in ("idle", "full"):
        rows = track.query("--label", f"t/{state}", "--kernel", "add")
        assert sorted(
            (row["constexprs"]["BLOCK"], row["grid"][0], row["launches"]) for row in rows
        ) == [
            (256, 64, 20),
            (256, 16384, 20),
            (1024, 16, 20),
            (1024, 4096, 20),
        ]
        for row in rows:
            theirs = [k["ns"] for k in seen if (k["name"], k["grid"]) == ("add", row["grid"])]
            theirs = statistics.median(theirs[:20] if state == "idle" else theirs[20:])
            print(state, row["grid"], row["samples"], row["device_p50_ns"], theirs)
            assert row["device_p50_ns"] == pytest.approx(theirs, abs=2000, rel=0.25)
    assert set(track.session()["versions"]) == {"cuda", "torch", "triton"}


def test_torch_cuda_graph_and_do_bench_cudagraph(track):
    seen = profile(
        track,
        """
        launch, matrix = vector_add(1 << 20), torch.rand(512, 512, device="cuda")
        def work():
            launch()
            launch()
            return (matrix @ matrix).relu()
        work()
        graph = torch.cuda.CUDAGraph()
        with torch.cuda.graph(graph):
            work()
        with label("replays"):
            for _ in range(100):
                graph.replay()
                time.sleep(0.002)
        triton.testing.do_bench_cudagraph(launch, rep=2)
        """,
        "--label=t",
    )
    assert_same_counts(track, seen)
    rows = track.query("--label", "t/replays")
    [added] = [row for row in rows if row["kernel"] == "add"]
    assert (added["launches"], added["constexprs"]) == (200, {"BLOCK": 1024})
    assert (added["device_p50_ns"], added["in_graph_p50_ns"] > 0) == (None, True)
    [replay] = [row for row in rows if row["kind"] == "graph"]
    assert replay["launches"] == 100
    assert replay["device_p50_ns"] > 0


def test_torch_compile_with_reduce_overhead(track):
    seen = profile(
        track,
        """
        layers = torch.nn.Linear(256, 256), torch.nn.GELU(), torch.nn.LayerNorm(256)
        model = torch.compile(torch.nn.Sequential(*layers).cuda(), mode="reduce-overhead")
        with torch.no_grad():
            for _ in range(30):
                model(torch.rand(64, 256, device="cuda"))
        """,
    )
    assert_same_counts(track, seen)
    assert any(row["graph_launches"] > 20 for row in track.query("--kernel", "triton_*"))


@pytest.mark.skipif(not find_spec("jax"), reason="JAX is not installed")
def test_jax(track):
    body = """
        import jax, jax.numpy as jnp
        def loss(weights, x):
            for _ in range(4):
                x = jax.nn.softmax(jnp.tanh(x @ weights))
            return x.var()
        step = jax.jit(jax.grad(loss))
        for _ in range(20):
            step(jnp.ones((256, 256)), jnp.ones((64, 256))).block_until_ready()
    """
    seen = profile(track, body, env={"XLA_PYTHON_CLIENT_PREALLOCATE": "false"})
    assert len(seen) > 100
    assert_same_counts(track, seen)


@pytest.mark.skipif(not find_spec("jax"), reason="JAX is not installed")
def test_gemms_in_xlas_command_buffers_have_shapes(track):
    source = "import models\nstep = models.jax_step()\nfor _ in range(5): step()"
    track.python(source, env={"XLA_PYTHON_CLIENT_PREALLOCATE": "false"})
    track.show("query --kernel nvjet*")
    rows = [row for row in track.query("--by=shape", "--kernel=nvjet*") if row["graph_launches"]]
    assert rows
    assert all(row["shape"] for row in rows)


@pytest.mark.skipif(not find_spec("cupy"), reason="CuPy is not installed")
def test_cupy(track):
    body = """
        import cupy
        x = cupy.arange(1 << 16, dtype=cupy.float32).reshape(256, 256)
        for _ in range(20):
            cupy.fft.fft(cupy.sort(x @ x + 1)).sum()
    """
    seen = profile(track, body, env={"CUPY_CACHE_DIR": track.root / "cupy"})
    assert len(seen) > 100
    assert_same_counts(track, seen)


def test_short_kernels_and_dependent_cluster_and_cooperative_launches(track):
    seen = profile(
        track,
        """
        ways = {4: {}, 8: {"launch_pdl": True}, 16: {"num_ctas": 2}}
        ways[64] = {"launch_cooperative_grid": True}
        for blocks, options in ways.items():
            x = torch.zeros(blocks * 1024, device="cuda")
            for _ in range(500):
                increment[(blocks,)](x, DEPENDENT="launch_pdl" in options, **options)
            assert x.min() == x.max() == 500
        """,
    )
    assert_same_counts(track, seen)
    rows = track.query("--kernel", "increment")
    assert [(row["launches"], row["timing"]) for row in rows] == [(500, "gated events")] * 4
    theirs = statistics.median(kernel["ns"] for kernel in seen if kernel["name"] == "increment")
    for row in rows:  # a plain event pair, or the host's time, would be ten times that
        print(row["grid"], row["device_p50_ns"], theirs)
        assert row["device_p50_ns"] == pytest.approx(theirs, abs=2000)
