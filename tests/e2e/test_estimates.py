"""Totals of jobs whose rows are too many for each to be sampled, and rows that split by shape."""

import sys

import pytest
from recordings import gemms
from synthetic import load_processes
from with_triton import PRELUDE, each_triton, use_triton

TIMESTAMPS, PLAIN_EVENTS = 3, 10  # TimingMethods that need no constant


def assert_total(track, row, truth_ns, within):
    """A busy machine holds gates up. Sampling then pauses, and the error rightly grows."""
    assert row["device_total_ns"] == pytest.approx(truth_ns, rel=within)
    has_paused = "sample_discarded" in track.session()["problems"]
    assert 0 < row["device_total_error_ns"] < (0.5 if has_paused else 2 * within) * truth_ns


def test_a_label_for_each_step_leaves_no_time_out(track):
    track.cuda("""
        handles = [function(f"k{index}_takes_50000ns") for index in range(99)]
        handles.append(function("top_takes_500000ns"))
        for step in range(1000):
            push_label(f"step{step}")
            for handle in handles:
                launch(handle)
            pop_label()
    """)
    [whole] = track.query("--by", "session")
    assert_total(track, whole, 1000 * (99 * 50_000 + 500_000), 0.01)
    assert whole["launches"] / 2 < whole["estimated_launches"] < whole["launches"]
    top = track.query("--by", "kernel")[0]
    assert (top["kernel"], top["device_total_ns"]) == ("top_takes_500000ns", 500_000_000)
    assert top["share_percent"] == pytest.approx(100 * 10 / 109, rel=0.01)

    borrowed = next(row for row in track.query("--kernel", "top*") if row["samples"] == 0)
    assert (borrowed["timing"], borrowed["device_p50_ns"]) == ("estimated", None)
    assert borrowed["device_total_error_ns"] > 0
    assert "~500 us" in track.ctl("query", "--label", borrowed["label"]).stdout


def test_a_size_with_no_sample_borrows_from_the_nearest(track):
    track.cuda("""
        handles = [function(f"k{index}_takes_argument") for index in range(40)]
        for step in range(2 * 512):
            size = step * 197 % 512 + 1
            for handle in handles:
                launch(handle, grid=(size, 1, 1), value=2000 + 100 * size)
    """)
    [whole] = track.query("--by", "session")
    assert_total(track, whole, 2 * 40 * sum(2000 + 100 * size for size in range(1, 513)), 0.05)
    assert whole["estimated_launches"] > whole["launches"] / 4


def test_one_kernel_and_grid_splits_by_shape_and_has_a_rate(track):
    gemms(
        track,
        """
        for _ in range(50):
            linear(4000, 2000, 5000)
            for _ in range(9):
                linear(100, 2000, 1000)
            assert caller.batched(*map(ctypes.c_uint64, (8, 100, 200, 500))) == 0
            launch(function("other"))
        assert caller.linear(1, -1, 1, None) == 7
        """,
    )
    rows = track.query("--by", "shape", "--kernel", "gemm*")
    assert [(row["shape"], row["launches"], row["device_mean_ns"]) for row in rows] == [
        ({"M": 4000, "N": 2000, "K": 5000}, 50, 800_000),
        ({"M": 100, "N": 2000, "K": 1000}, 450, 4000),
        ({"M": 100, "N": 200, "K": 500, "batch": 8}, 50, 1600),
    ]
    assert [row["tflops"] for row in rows] == [pytest.approx(100)] * 3
    assert rows[0]["shape_types"] == {"A": "bf16", "B": "bf16", "C": "bf16", "layout": "NT"}
    assert "4000x2000x5000" in track.ctl("query").stdout

    merged, other = track.query()  # the default rows are those of release 0.1
    assert (merged["shape"], merged["device_total_ns"]) == (None, 41_880_000)
    assert (other["shape"], other["tflops"]) == (None, None)


def test_a_calls_rate_covers_all_its_kernels_and_a_shape_survives_capture(track):
    gemms(
        track,
        """
        for _ in range(20):
            linear(10, 1000, 20000)
        on = stream()
        replay(instantiate(capture(on, lambda: linear(30, 1000, 1000, on))), 7)
        """,
    )
    rows = {row["shape"]["M"]: row for row in track.query("--by", "shape") if row["shape"]}
    assert (rows[10]["launches"], rows[10]["tflops"]) == (40, pytest.approx(400 / 6))
    assert rows[30]["graph_launches"] == 7


def test_a_shape_survives_in_a_clone_and_in_a_child_graph(track):
    source = """
        on = stream()
        small, large = (capture(on, lambda: linear(m, 1000, 1000, on)) for m in (40, 50))
        replay(instantiate(graph(small)[0]), 7)
        replay(instantiate(make("cuGraphClone", large)), 3)
    """
    gemms(track, source)
    rows = track.query("--by", "shape", "--kernel", "gemm*")
    assert {row["shape"]["M"]: row["graph_launches"] for row in rows} == {40: 7, 50: 3}


def test_a_cublas_of_an_unknown_version_is_left_alone(track):
    source = """
        linear(100, 2000, 1000)
        found = ctypes.CDLL("libcublas.so.99").cublasGemmEx
        assert found(None, 0, 0, 5, 5, 5, *[None] * 12, -1) == 0
    """
    gemms(track, source, major=99)
    assert [(row["shape"], row["launches"]) for row in track.query("--by", "shape")] == [(None, 2)]


def test_cublas_is_followed_through_dlsym_and_shapes_are_bounded(track):
    done = gemms(
        track,
        """
        found = ctypes.CDLL("libcublas.so.12").cublasGemmEx
        for size in range(1, 17001):
            assert found(None, 0, 0, 5, size, 5, *[None] * 12, -1) == 0
        """,
    )
    rows = track.query("--by", "shape")
    assert sum(row["launches"] for row in rows) == 17000
    assert 1000 <= sum(row["shape"] is not None for row in rows) <= 16383
    assert "shape" in done.stderr


def test_two_binaries_with_one_name_are_two_rows(track):
    track.cuda("""
        for times, text in (3, b"// -DA"), (5, b"// -DB"):
            module = make("cuModuleLoadData", ptx("same") + text)
            launch(make("cuModuleGetFunction", module, b"same"), times)
            loaded = make("cuLibraryLoadData", ptx("too") + text, None, None, 0, None, None, 0)
            launch(make("cuLibraryGetKernel", loaded, b"too"), times)
        launch(make("cuModuleGetFunction", make("cuModuleLoadData", ptx("same") + text), b"same"))
    """)
    rows = track.query()
    assert sorted((row["kernel"], row["launches"]) for row in rows) == [
        ("same", 3),
        ("same", 6),
        ("too", 3),
        ("too", 5),
    ]
    table = track.ctl("query").stdout
    assert all(row["binary_digest"][:8] in table for row in rows)
    assert track.counts() == {"same": 9, "too": 8}


@pytest.mark.unsanitized
@each_triton
def test_the_integer_arguments_of_timed_launches_are_kept_on_request(track, version):
    use_triton(track, version)
    script = track.script(
        PRELUDE,
        """
        @triton.jit
        def scale(x, n, factor, stride, seed, BLOCK: tl.constexpr):
            tl.store(x + tl.arange(0, BLOCK) * stride + seed, factor, tl.arange(0, BLOCK) < n)
        for n in [-7] * 8 + [1001] * 3:
            scale[(1,)](Tensor(), n, 0.5, 1, 2**40 + 1, BLOCK=64)
        """,
    )
    track.run(sys.executable, script, options=["--capture=arguments", "--timing=all"])
    [row] = track.query()
    assert [(each["values"], each["device_mean_ns"]) for each in row["arguments"]] == [
        ({"n": n, "seed": 2**40 + 1}, 5000) for n in (-7, 1001)
    ]
    assert "n=-7 seed=1099511627777, and others" in track.ctl("query").stdout
    script.write_text(
        script.read_text().replace("[-7] * 8 + [1001] * 3", "[*range(3, 99, 2), *[-7] * 50]")
    )
    track.run(sys.executable, script, options=["--capture=arguments", "--timing=all"])
    sets = track.query()[0]["arguments"]
    assert (len(sets), sets[0]["values"]["n"]) == (8, -7)
    track.run(sys.executable, script)
    assert track.query()[0]["arguments"] is None


def test_a_set_of_arguments_takes_one_place_however_it_was_timed(track):
    process = {
        "devices": {"number": 1, "backend": "cuda", "name": "H100"},
        "functions": {"number": 1, "name": "scale", "argument_names": ["n"]},
        "rows": {"number": 1, "function": 1, "device": 1},
        "counts": {"rows": [1], "launches": [40]},
        "arguments": [  # protobuf writes a signed n as 2n
            {"row": 1, "values": [2 * n], "raw_ns": 1000 * n + late_ns, "method": method}
            for n in range(1, 21)
            for method, late_ns in ((PLAIN_EVENTS, 200), (TIMESTAMPS, 0))
        ],
    }
    load_processes(track, [process])
    [row] = track.query()
    assert {each["values"]["n"]: each["device_mean_ns"] for each in row["arguments"]} == {
        n: 1000 * n + 100 for n in range(1, 9)
    }


def test_a_stall_in_one_label_does_not_swamp_the_error_of_another(track):
    times = {1: [22_000] * 49 + [2_300_000], 2: [21_000, 23_000] * 10}
    process = {
        "devices": {"number": 1, "backend": "cuda", "name": "H100"},
        "functions": {"number": 1, "name": "mul"},
        "labels": [{"number": 1, "name": "warmup"}, {"number": 2, "name": "steady"}],
        "rows": [{"number": row, "function": 1, "device": 1, "label": row} for row in times],
        "counts": {"rows": [*times], "launches": [50 * len(each) for each in times.values()]},
        "samples": {
            "rows": [row for row in times for _ in times[row]],
            "raw_ns": times[1] + times[2],
        }
        | {"weights": [50] * 70, "methods": [TIMESTAMPS] * 70},
    }
    load_processes(track, [process], "job")
    warmup, steady = (
        row["device_total_error_ns"] / row["device_total_ns"]
        for row in track.query("--by", "label")
    )
    assert warmup > 1
    assert 0.02 < steady < 0.15
