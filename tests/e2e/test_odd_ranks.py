"""Whom a hang is blamed on, in jobs whose every record is known."""

import os

import pytest
import synthetic
from flight_jobs import findings
from test_hangs import BEGAN_NS, load

KERNELS = ["gemm", "add", "ncclAllReduce", "ncclBroadcast"]
ROWS = {name: number for number, name in enumerate(KERNELS, 1)}
HINT = "hint: to name the kernel, run it again with --capture progress"
S = 10**9


def stream(*suspects, queued=(), at_s=40, **fields):
    """It has stood still since `at_s`. Its launches were made from then on, a second apart."""
    rows = [ROWS[name] for name in (*suspects, *queued)]
    state = {"number": 1, "rows": rows, "at_ns": [(at_s + n) * S for n in range(len(rows))]}
    state |= {"suspects": len(suspects), "is_busy": True, "progress_ns": at_s * S}
    collectives = [ROWS[name] for name in suspects if "nccl" in name]
    return state | ({"collective_row": collectives[0]} if collectives else {}) | fields


def rank(*streams, collectives=6, progress=False, status=None):
    flight = {"number": 1, "at_ns": 90 * S, "collectives": collectives, "streams": list(streams)}
    batch = {"flights": [flight | {"marks_every_launch": progress}]}
    return batch | ({} if status is None else {"ending": {"how": 1, "status": status}})


def odd_ranks(track, ranks, announced=None):
    frames = []
    for number, batch in enumerate(ranks):
        process = {"id": os.urandom(16), "session": "job", "pid": 5_000_000 + number}
        process |= {"rank": number, "ranks": announced or len(ranks)}
        process |= {"clock": {"monotonic_ns": 0, "unix_ns": BEGAN_NS}}
        common = {
            "number": 1,
            "clock": {"monotonic_ns": 90 * S, "unix_ns": BEGAN_NS + 90 * S},
            "functions": [{"number": n, "name": name} for name, n in ROWS.items()],
            "rows": [{"number": n, "function": n} for n in ROWS.values()],
            "counts": {"rows": [1], "launches": [32]},
        }
        frames.append(synthetic.framed(hello={"protocol": 1, "process": process}))
        frames.append(synthetic.framed(batch=common | batch))
    load(track, frames)
    return {row["rank"]: row["odd"] for row in track.rows("ranks") if row["odd"]}


def with_rank_2(unusual, usual):
    return [usual, usual, unusual, usual]


ALL_REDUCE = stream("ncclAllReduce")
WAITS = rank(ALL_REDUCE)
# A healthy rank's own stream waits for the collective's event, and so do its later launches.
BEHIND_EVENT = stream("add", at_s=41)
# Without a mark, the GEMM may have finished.
UNMARKED = stream("gemm", "add", at_s=39, at_ns=[39 * S, 41 * S])
MARKED = stream("gemm", queued=["add"], at_s=39)

STUCK_AHEAD = {
    "every launch is marked": with_rank_2(
        rank(ALL_REDUCE, stream("gemm", at_s=39), progress=True),
        rank(ALL_REDUCE, BEHIND_EVENT, progress=True),
    ),
    "a mark lies between": with_rank_2(rank(ALL_REDUCE, MARKED), rank(ALL_REDUCE, UNMARKED)),
    "the others have finished theirs": with_rank_2(rank(ALL_REDUCE, UNMARKED), WAITS),
    "its host is held up too": with_rank_2(rank(ALL_REDUCE, MARKED, collectives=5), WAITS),
}


@pytest.mark.parametrize("case", STUCK_AHEAD)
def test_a_rank_that_is_stuck_ahead_of_its_collective_is_named(track, case):
    assert odd_ranks(track, STUCK_AHEAD[case]) == {2: "stuck"}
    odd, waiting, stuck = findings(track)
    assert odd == "rank 2 is the odd one out: it is stuck in work ahead of its collective"
    assert waiting.startswith("ranks 0-1,3: ")
    assert stuck.startswith("rank 2: ")
    assert "gemm" in stuck


NO_EVIDENCE = {
    "all may have finished it": 4 * [rank(ALL_REDUCE, UNMARKED)],
    "one of two has finished it": [WAITS, rank(ALL_REDUCE, UNMARKED)],
    "it came after the collective": with_rank_2(rank(ALL_REDUCE, BEHIND_EVENT), WAITS),
    "one stream": with_rank_2(rank(stream("gemm", "ncclAllReduce")), WAITS),
}


@pytest.mark.parametrize("case", NO_EVIDENCE)
def test_sparse_marks_blame_nobody_and_say_what_would_tell(track, case):
    assert odd_ranks(track, NO_EVIDENCE[case]) == {}
    assert findings(track)[-1] == HINT


def test_a_kernel_that_hangs_in_every_rank_is_named_and_no_rank_is(track):
    assert odd_ranks(track, 4 * [rank(ALL_REDUCE, MARKED)]) == {}
    [finding] = findings(track)
    assert finding.endswith("in gemm")


def test_a_kernel_that_runs_on_is_not_blamed_for_a_rank_that_is_behind(track):
    ranks = [rank(ALL_REDUCE, MARKED), WAITS, rank(collectives=5), WAITS]
    assert odd_ranks(track, ranks) == {2: "behind"}


MORE = "has launched more collectives: 7, not 6"
OTHER = "is at ncclBroadcast, while most are at ncclAllReduce"
EXTRA = rank(ALL_REDUCE, collectives=7)
MISMATCHES = {
    "it enters one alone": (EXTRA, rank(), "ahead", MORE),
    "the others have exited": (EXTRA, rank(status=0), "ahead", MORE),
    "it has one more, and all wait": (EXTRA, WAITS, "ahead", MORE),
    "another kind": (rank(stream("ncclBroadcast")), WAITS, "different", OTHER),
    "another kind, after some that may have finished": (
        rank(stream("ncclAllReduce", "ncclBroadcast")),
        WAITS,
        "different",
        OTHER,
    ),
    "another node of a graph": (
        rank(stream("ncclAllReduce", node_row=ROWS["gemm"]), progress=True),
        rank(stream("ncclAllReduce", node_row=ROWS["ncclAllReduce"]), progress=True),
        "different",
        "is at gemm, while most are at ncclAllReduce",
    ),
}


@pytest.mark.parametrize("case", MISMATCHES)
def test_a_rank_whose_collectives_differ_from_most_is_named(track, case):
    unusual, usual, cause, reason = MISMATCHES[case]
    assert odd_ranks(track, with_rank_2(unusual, usual)) == {2: cause}
    assert findings(track)[0] == f"rank 2 is the odd one out: it {reason}"


NOT_OUTVOTED = {
    "one of two": ([EXTRA, rank()], {1: "behind"}),
    "the others have failed": (
        with_rank_2(EXTRA, rank(status=1)),
        dict.fromkeys([0, 1, 3], "exited"),
    ),
    "another is behind": ([EXTRA, WAITS, WAITS, WAITS, rank(collectives=5)], {4: "behind"}),
    "two kinds, half and half": (2 * [WAITS, rank(stream("ncclBroadcast"))], {}),
    "an earlier kind may have finished": (
        with_rank_2(rank(stream("ncclBroadcast", "ncclAllReduce")), WAITS),
        {},
    ),
    "a kernel follows the collective": (
        with_rank_2(rank(stream("ncclAllReduce", "add")), WAITS),
        {},
    ),
}


@pytest.mark.parametrize("case", NOT_OUTVOTED)
def test_it_takes_a_majority_and_no_better_reason(track, case):
    ranks, odd = NOT_OUTVOTED[case]
    assert odd_ranks(track, ranks) == odd


@pytest.mark.parametrize(
    ("counts", "announced", "words"),
    [
        ([7, 7, 6, 6], 4, "7 in ranks 0-1; 6 in ranks 2-3"),
        ([7, 6, 6, 6], 5, "7 in rank 0; 6 in ranks 1-3"),
        (
            [5, 5, 6, 7, 8, 9],
            6,
            "5 in ranks 0-1; 6 in rank 2; 7 in rank 3; 8 in rank 4; others in 1 more",
        ),
    ],
)
def test_where_nobody_stands_out_the_counts_are_given(track, counts, announced, words):
    assert odd_ranks(track, [rank(ALL_REDUCE, collectives=n) for n in counts], announced) == {}
    assert f"the numbers of collectives differ: {words}" in findings(track)


def after_wait(batch, *streams, until_s=80, collectives=6, status=None):
    """The rank's record ended at `until_s`, and it then got to `streams`."""
    present = rank(*streams, collectives=collectives, status=status)
    present["flights"].append(batch["flights"][0] | {"number": 2, "at_ns": until_s * S})
    return present


LAGS = rank(collectives=5)
ABORTED = {
    "all abort": (with_rank_2(LAGS, after_wait(WAITS)), "behind"),
    "all raise an error": (with_rank_2(LAGS, after_wait(WAITS, status=1)), "behind"),
    "one aborts, and the rest are killed": ([after_wait(WAITS), WAITS, LAGS, WAITS], "behind"),
    "the odd one exits when told to": (
        with_rank_2(rank(collectives=5, status=1), after_wait(WAITS)),
        "behind",
    ),
    "the odd one waited too": (
        with_rank_2(after_wait(rank(stream("ncclBroadcast"))), after_wait(WAITS)),
        "different",
    ),
}


@pytest.mark.parametrize("case", ABORTED)
def test_the_odd_rank_is_named_after_an_abort(track, case):
    ranks, cause = ABORTED[case]
    assert odd_ranks(track, ranks) == {2: cause}
    assert track.rows("ranks")[0]["no_progress_ns"] == 40 * S


@pytest.mark.parametrize("how", [{"collectives": 7}, {"status": 0}], ids=str)
def test_a_wait_that_the_job_got_over_is_not_told_of(track, how):
    assert odd_ranks(track, with_rank_2(LAGS, after_wait(WAITS, **how))) == {}
    assert findings(track) == []


def test_an_earlier_wait_does_not_excuse_a_rank_from_a_later_hang(track):
    later = rank(stream("ncclAllReduce", at_s=60), collectives=7)
    ranks = with_rank_2(after_wait(WAITS, until_s=50, status=1), later)
    assert odd_ranks(track, ranks) == {2: "exited"}
