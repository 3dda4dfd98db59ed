"""trackctl trend. tests/unit/test_steps.c has its statistics."""

import random
import re

import pytest
from recordings import record_history
from with_triton import run


def steps(track, *arguments):
    return {row["kernel"] or row["scope"]: row for row in track.rows("trend", "n", *arguments)}


def test_a_step_has_its_first_session_and_its_tags(track):
    record_history(track, [50_000] * 5 + [55_000] * 3)
    found = steps(track)
    assert list(found) == ["total", "moving"]
    step = found["moving"]
    assert (step["kind"], step["tags"], step["place"]) == ("step", {"commit": "5"}, 5)
    assert step["session"] == track.session("--tag=commit=5")["session"]
    assert step["change_percent"] == pytest.approx(10, abs=1.5)
    assert step["history"] == pytest.approx([50_000] * 5 + [55_000] * 3, rel=0.02)
    assert "▁▁▁▁▁███  step" in track.ctl("trend", "n").stdout
    assert steps(track, "--kernel=steady*") == {}
    assert "no step or drift" in track.ctl("trend", "n", "--kernel=steady*").stdout


def test_more_entries_are_no_step_in_the_total_but_more_work_is(track):
    for entries, launches in [(10, 5)] * 3 + [(15, 5)] * 3 + [(10, 6)] * 3:
        work = f"push=step launch={launches} pop " * entries
        work = f"kernel=init_takes_5000 launch=10 kernel=k_takes_100000 {work} sync"
        track.workload(work, "--label=n", "--timing=all")
    found = [(row["scope"], row["place"]) for row in track.rows("trend", "n")]
    assert found == [("total", 6), ("label", 6)]


def test_a_slow_drift_is_found(track):
    record_history(track, range(50_000, 60_000, 500))
    drift = steps(track)["moving"]
    assert (drift["kind"], drift["change_percent"]) == ("drift", pytest.approx(19, abs=2))
    assert drift["session"] is None


def test_a_drift_that_starts_late_blames_no_session(track):
    record_history(track, [50_000] * 15 + list(range(50_000, 60_000, 500)))
    rows = track.rows("trend", "n", "--kernel=moving")
    assert [(row["kind"], row["session"], row["drift_to"]) for row in rows] == [
        ("drift", None, 34)
    ] * 2
    assert rows[0]["drift_from"] == pytest.approx(15, abs=1)


@pytest.mark.unsanitized
def test_steps_of_4_percent_in_200_seeded_histories_of_50_runs(track):
    chance = random.Random(1)
    places = [chance.randrange(3, 48) for _ in range(200)] + [50] * 200
    for place in range(50):
        times = [round(chance.gauss(1e5, 1e3) * (1.04 if place >= at else 1)) for at in places]
        source = f"""
            for number, ns in enumerate({times}):
                library.standin_set_kernel_ns(ctypes.c_uint64(ns))
                launch(function(f"k{{number}}"), 10)
            synchronize()
        """
        track.cuda(source, "--label=n", "--timing=all", "--quiet")
    right = false = 0
    for number, at in enumerate(places):
        found = steps(track, f"--kernel=k{number}")
        step = found.get(f"k{number}", {})
        right += at < 50 and step.get("kind") == "step" and abs(step["place"] - at) <= 1
        false += at == 50 and bool(found)
    print(f"found {right} of 200; false in {false} of 200")
    assert right >= 190
    assert false <= 4


def test_a_bad_history_says_so_and_has_no_step(track):
    def says(words):
        assert steps(track) == {}
        assert words in track.ctl("trend", "n").stderr

    record_history(track, [90_000] * 2, env={"STANDIN_MODEL": "Older"})
    record_history(track, [50_000] * 2)
    says("too few sessions to tell a step from noise: 2")
    record_history(track, [50_000] * 3)
    says("sessions on other GPUs, such as Older 0, are left out: 2")
    for _ in range(3):
        track.workload("kernel=moving launch=20 sync exit=1", "--label=n", status=1)
    says("failed")
    record_history(track, [70_000])
    says("the latest session stands apart")


def test_the_latest_run_stands_apart_in_a_small_kernel(track):
    def record(small, tiny):
        source = f"""
            for name, ns in ("big", 4_000_000), ("small", {small}), ("tiny", {tiny}):
                library.standin_set_kernel_ns(ctypes.c_uint64(ns))
                launch(function(name), 20 if name != "tiny" else 4)
            synchronize()
        """
        track.cuda(source, "--label=n", "--timing=all")
        return track.ctl("trend", "n").stderr

    for _ in range(5):
        record(10_000, 5_000)
    assert "stands apart" not in record(10_000, 10_000)
    assert re.search(r"stands apart.*; small changed by \+(9|10)\d%", record(20_000, 5_000))


@pytest.mark.parametrize(
    ("arguments", "status", "words"),
    [
        ("", 2, "takes LABEL"),
        ("nn", 1, "nn"),
        ("n --metric speed", 2, "device, compile, size"),
        ("n -o x", 2, "only with --format html"),
        ("n --format xml", 2, "csv, html"),
    ],
)
def test_bad_requests_get_one_line(track, arguments, status, words):
    track.workload("kernel=k launch=1", "--label=n")
    assert words in track.refusal("trend", *arguments.split(), status=status)


@pytest.mark.unsanitized
def test_only_the_latest_sessions_are_read(track):
    for _ in range(503):
        track.workload("kernel=k launch=4 sync", "--label=n", "--timing=all", "--quiet")
    done = track.ctl("trend", "n")
    assert "only the latest 500 sessions" in done.stderr
    assert "no step or drift" in done.stdout


@pytest.mark.unsanitized
def test_a_new_variant_goes_on_with_its_functions_history(track):
    for block in [64] * 3 + [8192] * 3:
        run(track, f"    fill[(1,)](Tensor(), 5, BLOCK={block})", "--label=n")
    step = steps(track, "--metric=size")["fill"]
    assert (step["place"], step["after"] > step["before"]) == (3, True)


def record_kernels(track, runs):
    "Each run is a list of (name, grid, microseconds)."
    for kernels in runs:
        source = f"""
            for name, grid, us in {kernels}:
                library.standin_set_kernel_ns(ctypes.c_uint64(1000 * us))
                launch(function(name), 20, grid=(grid, 1, 1))
            synchronize()
        """
        track.cuda(source, "--label=n", "--timing=all", "--quiet")


def kernel_steps(track):
    rows = track.rows("trend", "n")
    return [(row["kernel"], row["place"], row["change_percent"]) for row in rows if row["kernel"]]


def add(number, grid, us):
    return (f"triton_poi_fused_add_{number}", grid, us)


# What the first three runs launch, and the next three. Only add_2 gets slower.
RENUMBERED = {
    "alone, with a new grid": ([add(1, 1, 100)], [add(2, 4, 120)]),
    "up": ([add(1, 1, 100), add(2, 2, 30)], [add(2, 1, 120), add(3, 2, 30)]),
    "down": ([add(2, 2, 30), add(3, 1, 100)], [add(1, 2, 30), add(2, 1, 120)]),
    "by a new one": ([add(1, 1, 100)], [add(1, 8, 400), add(2, 1, 120)]),
    "by one that is gone": (
        [add(1, 8, 400), add(2, 2, 30), add(3, 1, 100)],
        [add(1, 2, 30), add(2, 1, 120)],
    ),
    "not at all, with new grids": (
        [add(1, 1, 30), add(2, 2, 100)],
        [add(1, 2, 30), add(2, 4, 120)],
    ),
}


@pytest.mark.parametrize("how", RENUMBERED)
def test_a_history_follows_a_kernel_that_inductor_renumbers(track, how):
    before, after = RENUMBERED[how]
    record_kernels(track, [before] * 3 + [after] * 3)
    assert kernel_steps(track) == [("triton_poi_fused_add_2", 3, pytest.approx(20, abs=2))]


@pytest.mark.parametrize(("grids", "followed"), [(64, 64), (65, 0)])
def test_up_to_64_grids_of_a_renumbered_kernel_keep_their_histories(track, grids, followed):
    before, after = (
        [add(number, grid, us * grid) for grid in range(10, 10 + grids)]
        for number, us in [(1, 10), (2, 12)]
    )
    record_kernels(track, [before] * 3 + [after] * 5)
    step = ("triton_poi_fused_add_2", 3, pytest.approx(20, abs=3))
    assert kernel_steps(track) == [step] * followed


@pytest.mark.parametrize(("others", "followed"), [(15, 1), (16, 0)])
def test_a_renumbered_kernel_is_sought_among_its_next_16_grids(track, others, followed):
    before = [add(1, 1, 100), add(5, 900, 30)]
    after = [[add(2, grid, 120), add(6, 900, 30)] for grid in range(others + 1, 0, -1)]
    record_kernels(track, [before] * 3 + after)
    step = ("triton_poi_fused_add_2", 3, pytest.approx(20, abs=2))
    assert kernel_steps(track) == [step] * followed


def test_a_number_that_passes_to_another_kernel_is_no_step(track):
    record_kernels(
        track, [[add(1, 1, 100), add(2, 2, 30)]] * 3 + [[add(2, 4, 100), add(3, 8, 30)]] * 3
    )
    assert kernel_steps(track) == []


def test_a_renumbering_that_is_undone_leaves_one_history(track):
    first, second = [add(1, 1, 100), add(2, 2, 30)], [add(2, 1, 120), add(3, 2, 30)]
    record_kernels(track, [first] * 4 + [second] * 4 + [first] * 4)
    assert [step[:2] for step in kernel_steps(track)] == [
        ("triton_poi_fused_add_1", 4),
        ("triton_poi_fused_add_1", 8),
    ]


def test_only_inductors_numbers_are_set_aside(track):
    record_kernels(track, [[("stage_1", 1, 100)]] * 3 + [[("stage_2", 1, 120)]] * 3)
    assert kernel_steps(track) == []


def test_a_graph_is_named_by_its_main_kernel(track):
    for us in [100] * 3 + [120] * 3:
        source = f"""
            library.standin_set_kernel_ns(ctypes.c_uint64({1000 * us}))
            replay(instantiate(graph(node(function("attention")))[0]), 20)
            synchronize()
        """
        track.cuda(source, "--label=n", "--timing=all", "--quiet")
    [row] = [row for row in track.rows("trend", "n") if row["kernel"] and row["grid"] is None]
    assert row["kernel"].startswith("graph:")
    table = track.ctl("trend", "n").stdout
    assert "graph of attention" in table
    assert "graph:" not in table
    assert row["kernel"].removeprefix("graph:")[:6] in table
