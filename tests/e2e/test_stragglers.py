"""Whom trackctl ranks blames, in jobs whose every time is known."""

import random
import time
from datetime import UTC, datetime

import pytest
from recordings import import_real
from synthetic import batches, digest, encode, framed
from test_ranks import section

MS = 10**6


def load(track, ranks, *, hosts=1, is_cut=False):
    """Each rank is a list of launches, in order: (kernel, when, its time on the device or None)."""
    frames = []
    began_ns = time.time_ns() - 200 * 10**9
    for rank, launches in enumerate(ranks):
        names = sorted({name for name, _, _ in launches})
        numbers = range(1, len(names) + 1)
        rows = [1 + names.index(name) for name, _, _ in launches]
        times = [int(at) // 1000 for _, at, _ in launches]
        timed = [(row, int(ns)) for row, (_, _, ns) in zip(rows, launches, strict=True) if ns]
        weight = len(rows) / max(1, len(timed))
        records = encode(
            "Batch",
            devices={"number": 1, "backend": "cuda"},
            functions=[{"number": n, "name": names[n - 1]} for n in numbers],
            rows=[{"number": n, "function": n, "device": 1, "grid": [1, 1, 1]} for n in numbers],
            counts={"rows": numbers, "launches": [rows.count(n) for n in numbers]},
            samples={"rows": [row for row, _ in timed], "raw_ns": [ns for _, ns in timed]}
            | {"weights": [weight] * len(timed), "methods": [3] * len(timed)},
            timeline={"start_ns": 10**9, "unit_ns": 1000, "rows": rows}
            | {"deltas": [b - a for a, b in zip([0, *times], times, strict=False)]},
        )
        process = {"id": bytes.fromhex(digest(rank)), "session": "job", "rank": rank}
        process |= {"host": f"n{rank % hosts}", "clock": {"monotonic_ns": 1, "unix_ns": began_ns}}
        frames.append(framed(hello={"protocol": 1, "process": process}))
        first = encode("Batch", number=1) + records
        frames.append(framed(batch=first) if is_cut else batches([records]))
    (track.root / "job.spool").write_bytes(b"trackd spool 1\n" + b"".join(frames))
    track.ctl("import", "job.spool")
    return began_ns // 10**9 + 1


def steps(ranks, delay_ms, *, count=30, meet=True, device_ms=lambda rank: 0.1):
    """A step is a delay, two kernels and, if the ranks meet, the wait for the last of them."""
    clocks = [0.0] * ranks
    launches = [[] for _ in range(ranks)]
    for step in range(count):
        for rank in range(ranks):
            clocks[rank] += delay_ms(rank, step) * MS
            for name in "forward", "backward":
                launches[rank].append((name, clocks[rank], device_ms(rank) * MS))
                clocks[rank] += max(5, device_ms(rank)) * MS
        clocks = [max(clocks)] * ranks if meet else clocks
    return launches


def late(track, *arguments):
    rows = section(track, "rank", *arguments)
    return {
        row["rank"]: (row["late_on"], round(row["late_ns"] / MS)) for row in rows if row["late_on"]
    }


def test_the_rank_that_sleeps_in_a_real_job_is_found_and_the_other_is_not_blamed(track):
    import_real(track, "ddp-gloo")
    assert late(track) == {1: ("host", pytest.approx(30, abs=2))}
    assert {row["slowest_rank"] for row in section(track, "kernel")} == {None}
    assert "rank 1 is late on the host" in track.ctl("ranks").stdout


@pytest.mark.parametrize("meet", [True, False])
@pytest.mark.parametrize(("ranks", "slow"), [(2, [0]), (4, [3]), (8, [2, 5]), (128, [77])])
def test_ranks_that_lose_time_at_each_step_are_late(track, ranks, slow, meet):
    jitter = random.Random(1)
    delay_ms = lambda rank, _: 30 * (rank in slow) + jitter.random() / 2  # noqa: E731
    load(track, steps(ranks, delay_ms, meet=meet), hosts=1 + ranks // 8)
    assert late(track) == dict.fromkeys(slow, ("host", 30))


def test_a_rank_that_waits_for_its_own_device_is_not_late_on_the_host(track):
    load(track, steps(4, lambda *_: 0, device_ms=lambda rank: 25 if rank == 2 else 5))
    assert late(track) == {2: ("device", 20)}


@pytest.mark.parametrize("is_cut", [False, True])
def test_a_rank_that_is_late_now_and_then_is_found(track, is_cut):
    launches = steps(4, lambda rank, step: 50 * (rank == 1 and step % 10 == 3), count=100)
    load(
        track,
        [each[:-rank] if rank and is_cut else each for rank, each in enumerate(launches)],
        is_cut=is_cut,
    )
    assert late(track) == {1: ("host", 50)}


def test_a_window_shows_who_was_late_then(track):
    job = steps(4, lambda rank, step: 40 * (rank == (1 if step < 200 else 2)), count=400)
    began_s = load(track, job)

    def window(*seconds):
        moments = (datetime.fromtimestamp(began_s + s, UTC).strftime("%FT%TZ") for s in seconds)
        return "--window=" + "..".join(moments)

    assert late(track, window(1, 8)).keys() == {1}
    assert late(track, window(12, 19)).keys() == {2}


def shifted(launches, rank, ms):
    launches[rank] = [(name, at + ms * MS, ns) for name, at, ns in launches[rank]]
    return launches


def with_warm_up(launches):
    return [[("forward", 0, None), ("backward", 0, None), *launches[0]], *launches[1:]]


@pytest.mark.parametrize("extra", [["forward"], ["forward", "backward"]], ids=str)
def test_a_note_says_when_extra_launches_leave_no_kernel_to_compare(track, extra):
    launches = steps(4, lambda rank, _: 30 * (rank == 2))
    launches[0] += [(name, 5000 * MS, None) for name in extra]
    load(track, launches)
    is_any_left = len(extra) == 1
    assert late(track) == ({2: ("host", 30)} if is_any_left else {})
    assert ("cannot tell whether a rank is late" in track.ctl("ranks").stderr) != is_any_left


def jittery(ranks):
    chance = random.Random(ranks)
    return steps(ranks, lambda *_: chance.expovariate(1 / 5))


BLAMELESS = {
    "one long compile": lambda: steps(4, lambda rank, step: 5000 * (rank == 1 and step == 2)),
    "a later start": lambda: shifted(steps(2, lambda *_: 10, meet=False), 1, 500),
    "a clock that is ahead": lambda: shifted(steps(2, lambda *_: 10), 1, 8),
    "a warm-up of its own": lambda: with_warm_up(steps(2, lambda *_: 30)),
    "turns": lambda: steps(4, lambda rank, step: 30 * (rank == step % 4)),
    **{f"jitter of {ranks}": lambda ranks=ranks: jittery(ranks) for ranks in (2, 8, 128)},
}


@pytest.mark.parametrize("case", BLAMELESS)
def test_nobody_is_late_for(track, case):
    load(track, BLAMELESS[case](), hosts=2 if "clock" in case else 1)
    assert late(track) == {}


@pytest.mark.parametrize("ranks", [2, 8, 64])
def test_only_a_skew_beyond_the_noise_names_a_rank(track, ranks):
    """One launch in ten is timed, and launches vary by a fifth."""
    chance = random.Random(ranks)

    def launches(rank):
        for n in range(200 * 21):
            name = f"same{n // 200}" if n >= 200 else "slow"
            ns = chance.gauss(100_000, 20_000) * (2 if name == "slow" and rank == 1 else 1)
            yield name, n * 1000, ns if n % 10 == 0 else None

    load(track, [list(launches(rank)) for rank in range(ranks)])
    first, *rest = section(track, "kernel")
    assert (first["kernel"], first["slowest_rank"], first["within_noise"]) == ("slow", 1, False)
    assert {(row["slowest_rank"], row["within_noise"]) for row in rest} == {(None, True)}
    assert all(0 < row["skew_percent"] <= row["noise_percent"] for row in rest)
