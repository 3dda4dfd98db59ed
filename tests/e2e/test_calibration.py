"""The constant that is taken off each sample, when it or the rounds that measure it vary."""

import pytest
from synthetic import load_processes

# Of two identical jobs on an H200. Their kernels' raw times were the same within 50 ns.
QUIET = {
    "empty_pair_ns": "1792 1248 1248 1280 1248 1952 1248 1248 1760 2304 1280 1248 1248 1280 2272",
    "empty_kernel_ns": "2656 2656 2624 2752 3072 2944 2688 2624 3360 2784 2656 2624 2656 3264 4096",
    "wide_kernel_ns": "2784 2816 2816 3552 3744 3104 3232 2848 3264 3872 2784 2816 2816 3712 2880",
}
BUSY = {
    "empty_pair_ns": "1856 1280 2624 2112 2560 1280 1216 1248 1216 1216 2208 1856 2368 1248 1984",
    "empty_kernel_ns": "3584 3296 3456 3648 2752 3424 3200 2816 2784 3424 2656 2848 2656 3392 3808",
    "wide_kernel_ns": "4832 4096 4000 2944 4192 3136 3808 2944 2912 2912 3680 3648 3648 3616 2944",
}
GATED, QUEUED, QUEUED_COLD, STREAM_STAMPS, GATED_STAMPS = 1, 4, 9, 11, 12


def record(
    track, label, rounds, method=GATED, parameter_bytes=0, delay_ns=0, raw_ns=3500, **device
):
    """Two of every three rounds get the delay."""
    calibration = {
        name: [int(ns) + delay_ns * (place % 3 > 0) for place, ns in enumerate(times.split())]
        for name, times in rounds.items()
    }
    calibration["queued_pair_ns"] = calibration["empty_pair_ns"]
    calibration["queued_kernel_ns"] = calibration["empty_kernel_ns"]
    raw_ns = raw_ns if isinstance(raw_ns, list) else [raw_ns] * 40
    count = len(raw_ns)
    process = {
        "devices": {"number": 1, "backend": "cuda", "name": "H200", "first_used_ns": 9} | device,
        "calibrations": calibration | {"device": 1, "wide_kernel_bytes": 4000},
        "functions": {"number": 1, "name": "add"},
        "rows": {"number": 1, "function": 1, "device": 1, "parameter_bytes": parameter_bytes},
        "counts": {"rows": [1], "launches": [count]},
        "samples": {"rows": [1] * count, "raw_ns": raw_ns}
        | {"weights": [1] * count, "methods": [method] * count},
    }
    load_processes(track, [process], label)
    return track.kernels("--label", label)["add"]["device_mean_ns"]


@pytest.mark.parametrize("method", [GATED, QUEUED])
@pytest.mark.parametrize("parameter_bytes", [0, 4000])
def test_a_busy_calibration_hardly_moves_a_kernels_time(track, method, parameter_bytes):
    quiet = record(track, "quiet", QUIET, method, parameter_bytes)
    constant_ns = (1280 + 2688) / 2 + (2784 - 2624 if parameter_bytes else 0)
    assert quiet == round(3500 - constant_ns - (200 * 39 / 41 if method == QUEUED else 0))
    assert record(track, "busy", BUSY, method, parameter_bytes) == pytest.approx(quiet, abs=250)


STAMPED = QUIET | {
    "stamp_pair_ns": "1088 608 576 1408 640",
    "stamped_kernel_ns": "2176 2944 2272 3100 3008",
}
STAMPS_NS = (608 + 2272) // 2 + 100


@pytest.mark.parametrize("method", [STREAM_STAMPS, GATED_STAMPS])
def test_stamps_have_a_constant_of_their_own_and_no_time_without_it(track, method):
    assert record(track, "job", STAMPED, method, 4000) == 3500 - STAMPS_NS
    assert record(track, "lost", QUIET, method) is None


@pytest.mark.parametrize(
    ("times_ns", "median_ns"),
    [
        ([ns + late for ns in range(4000, 6001, 100) for late in (0, 0, 0, 900)], 5000),
        ([5000] * 30 + [5900] * 10, 5000),
        ([2000] + [5000] * 39, 5000),
        ([5000], 5000),
        ([2000] * 18 + [9000] * 22, 9000 - 900),
    ],
    ids=["spread", "steady", "one fast", "one launch", "never more than a step"],
)
def test_late_starts_after_a_stamp_are_kept_out_of_the_median(track, times_ns, median_ns):
    raw_ns = [ns + STAMPS_NS for ns in times_ns]
    mean_ns = record(track, "job", STAMPED, STREAM_STAMPS, raw_ns=raw_ns)
    assert mean_ns == round(sum(times_ns) / len(times_ns))
    assert track.kernels()["add"]["device_p50_ns"] == pytest.approx(median_ns, abs=100)


def test_behind_a_gate_the_median_is_the_middle_sample(track):
    times_ns = [11_700] * 18 + [12_400] * 12 + [13_100] * 10
    record(track, "job", STAMPED, GATED_STAMPS, raw_ns=[ns + STAMPS_NS for ns in times_ns])
    assert track.kernels()["add"]["device_p50_ns"] == pytest.approx(12_400, abs=140)


@pytest.mark.parametrize("delay_ns", [1000, 2_000_000])
def test_identical_runs_pass_the_gate_though_one_calibration_was_held_up(track, delay_ns):
    record(track, "a", QUIET, delay_ns=delay_ns)
    record(track, "b", QUIET)
    assert "slower" not in track.ctl("compare", "a", "b", "--fail-above=5").stdout


def test_the_constants_error_hides_no_change_in_a_total_of_longer_kernels(track):
    record(track, "a", QUIET, raw_ns=12_000)
    record(track, "b", QUIET, raw_ns=12_600)
    done = track.ctl("compare", "a", "b", "--fail-above=5", status=3)
    assert "Total device time: slower" in done.stdout


def test_a_session_of_an_earlier_release_keeps_its_times(track):
    mean_ns = record(track, "old", BUSY, parameter_bytes=4000, first_used_ns=None)
    assert mean_ns == 3500 - (1856 + 3296) / 2 - (3648 - 3296)


# On an H100: how much longer than Proton's time, in steps of 0.1 us, the samples of two kernels
# of Triton's tutorial 02 were once the calibration's constant had been taken off.
DELAYS = {
    "seldom": "2 1 2 5 1 1 8 2 3 14 3 1 0 3 0 2 0 1 1 3 8 1 3 0 0 9 8",
    "often": "11 3 12 13 2 12 12 10 12 9 7 10 14 9 12 7 13 11 6 10 15 12 11 21 15 9 15 7 15 9 11",
}


def median_behind_work(track, times_ns, method=QUEUED_COLD):
    raw_ns = [ns + (1280 + 2688) // 2 for ns in times_ns]
    record(track, "job", QUIET, method, raw_ns=raw_ns)
    return track.kernels()["add"]["device_p50_ns"]


@pytest.mark.parametrize("how", DELAYS)
@pytest.mark.parametrize("kernel_ns", [2500, 12_000])
@pytest.mark.parametrize("method", [QUEUED, QUEUED_COLD])
def test_a_backlogs_delay_is_found_from_the_rows_own_samples(track, method, how, kernel_ns):
    times_ns = [kernel_ns + 100 * int(steps) for steps in DELAYS[how].split()]
    assert median_behind_work(track, times_ns, method) == pytest.approx(kernel_ns, abs=250)


def test_a_kernels_own_spread_is_taken_for_a_delay_only_up_to_a_limit(track):
    assert median_behind_work(track, [5000] * 10 + [20_000] * 30) == pytest.approx(18_800, abs=250)
