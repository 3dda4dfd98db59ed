"""Level Zero: device times, and the application's own events."""

import pytest
from with_level_zero import run, use_current_loader

pytestmark = pytest.mark.unsanitized


@pytest.mark.parametrize("bits", [32, 36, 64])
def test_times_are_right_across_a_wrap_with_and_without_an_event(any_caller, bits):
    source = """
        now, later, own = immediate(), regular(), event()
        launch(now, kernel("takes_100000"), 3000)
        launch(now, kernel("with_event_takes_40000"), event=own)
        call("zeEventQueryStatus", own)
        launch(later, kernel("listed"))
        execute(later)
        synchronize()
        assert standin.standin_events_seen() == 3001
        call("zeEventQueryStatus", own)
    """
    done = run(any_caller, source, "--timing=all", env={"STANDIN_TIMESTAMP_BITS": bits})
    rows = any_caller.kernels()
    plain = rows["takes_100000"]
    assert (plain["samples"], plain["timing"]) == (3000, "timestamps")
    assert plain["device_mean_ns"] == pytest.approx(100_000, abs=2)
    assert rows["with_event_takes_40000"]["device_total_ns"] == pytest.approx(40_000, abs=2)
    assert (rows["listed"]["launches"], rows["listed"]["device_total_ns"]) == (1, None)
    assert "could not be timed safely: 1 (it is in a regular command list" in done.stderr


def timed(track):
    return {name: (row["launches"], row["samples"]) for name, row in track.kernels().items()}


@pytest.mark.parametrize("in_order", [False, True])
def test_the_applications_event_is_signalled_after_its_launch(any_caller, in_order):
    use_current_loader(any_caller)
    source = f"""
        now, k, own = immediate(in_order={in_order}), kernel("takes_100000"), event()
        for launched in range(1, 2001):
            standin.standin_hold(1)
            launch(now, k, event=own)
            assert attempt("zeEventQueryStatus", own) == 1
            standin.standin_hold(0)
            wait_for(own)
            assert standin.standin_launches_before(own) == launched
            call("zeEventHostReset", own)
        assert attempt("zeCommandListAppendLaunchKernel", now, k, byref(Three()), own, 0, None)
        assert attempt("zeEventQueryStatus", own) == 1
        assert standin.standin_conversions_seen() == 0  # or the application's queries would spin
    """
    run(any_caller, source, "--timing=all")
    assert (timed(any_caller), any_caller.problems()) == ({"takes_100000": (2000, 2000)}, {})
    assert any_caller.query()[0]["device_mean_ns"] == pytest.approx(100_000, abs=2)


@pytest.mark.parametrize("made_by", ["pool", "extension", "function"])
def test_a_counter_based_event_may_be_used_again_at_once(intel, made_by):
    use_current_loader(intel)
    source = f"""
        now, k, own = immediate(in_order=True), kernel("takes_30000"), counter_event("{made_by}")
        standin.standin_hold(1)
        launch(now, k, 100, event=own)
        assert standin.standin_launches_before(own) == 100
        profiling = counter_event("{made_by}", timestamps=True)
        launch(now, kernel("takes_50000"), event=profiling)
        standin.standin_hold(0)
        wait_for(own)
        assert ticks_of(profiling) == 960
        one = byref(Three(1, 1, 1))
        assert attempt("zeCommandListAppendLaunchKernel", immediate(), k, one, own, 0, None)
        assert standin.standin_events_seen() == 101
    """
    notes = run(intel, source, "--timing=all").stderr
    assert timed(intel) == {"takes_30000": (100, 100), "takes_50000": (1, 0)}
    assert intel.kernels()["takes_30000"]["device_mean_ns"] == pytest.approx(30_000, abs=2)
    assert "it signals a counter-based profiling event" in notes


ENDINGS = {
    "wait": "wait_for(own)",
    "reset": 'call("zeEventHostReset", own)',
    "destroy": 'call("zeEventDestroy", own)',
    "destroy the pool": 'call("zeEventPoolDestroy", pool)',
}


@pytest.mark.parametrize("in_order", [False, True])
@pytest.mark.parametrize("ending", ENDINGS)
def test_a_profiling_event_stays_on_its_launch_and_is_read(intel, ending, in_order):
    use_current_loader(intel)
    source = f"""
        now = immediate(in_order={in_order})
        for name, ticks in [("takes_100000", 1920), ("takes_50000", 960)] * 3:
            pool = event_pool(timestamps=True)
            own = event(pool)
            standin.standin_hold(1)
            launch(now, kernel(name), event=own)
            launch(now, kernel("other"))
            standin.standin_hold(0)
            assert ticks_of(own) == ticks
            {ENDINGS[ending]}
        synchronize()
        assert standin.standin_barriers_seen() == 0
    """
    run(intel, source, "--timing=all")
    assert timed(intel) == {"takes_100000": (3, 3), "takes_50000": (3, 3), "other": (6, 6)}
    for ns in 100_000, 50_000:
        assert intel.kernels()[f"takes_{ns}"]["device_mean_ns"] == pytest.approx(ns, abs=2)
    assert intel.problems() == {}


@pytest.mark.parametrize(
    ("make_event", "reason"),
    [
        ("own = event(extension=0x7777)", "of a kind that trackd does not know"),
        (
            'own = event(timestamps=True); call("zeCommandListAppendEventReset", regular(), own)',
            "a profiling event that a command list resets",
        ),
    ],
)
def test_an_event_that_cannot_be_followed_is_left_alone(intel, make_event, reason):
    source = f"""
        {make_event}
        launch(immediate(), kernel("k"), event=own)
        wait_for(own)
        assert standin.standin_barriers_seen() == 0
    """
    assert reason in run(intel, source, "--timing=all").stderr
    assert timed(intel) == {"k": (1, 0)}


@pytest.mark.parametrize("refused", ["", "zeCommandListAppendEventReset"])
def test_no_launch_waits_for_an_earlier_one(intel, refused):
    use_current_loader(intel)
    source = """
        now = immediate(in_order=True)
        standin.standin_hold(1)
        launch(now, kernel("k"), 1100)
        standin.standin_hold(0)
        synchronize()
    """
    run(intel, source, "--timing=all", env={"STANDIN_REFUSES": refused})
    assert timed(intel) == {"k": (1100, 1024)}


def test_timestamps_that_were_never_written_are_no_sample_and_end_the_timing(intel):
    source = """
        now, k = immediate(), kernel("k")
        for held in 1, 0:
            standin.standin_hold(held)
            launch(now, k, 10)
        synchronize()
    """
    notes = run(intel, source, "--timing=all", env={"STANDIN_REFUSES": "timestamps"}).stderr
    assert (timed(intel), intel.problems()) == ({"k": (20, 0)}, {"not_timed_safely": 20})
    assert "the driver gave no timestamps" in notes


def test_an_event_that_will_never_be_signalled_is_an_error_and_not_a_hang(intel):
    source = """
        arguments = immediate(), kernel("k"), byref(Three(1, 1, 1)), event(), 0, None
        print(hex(attempt("zeCommandListAppendLaunchKernel", *arguments)))
    """
    env = {"STANDIN_REFUSES": "zeCommandListAppendBarrier"}
    assert run(intel, source, "--timing=all", env=env).stdout == "0x70000003\n"
    assert run(intel, source, env=env).stdout == "0x0\n"


def test_threads_that_reset_their_events_while_others_read_them(intel):
    source = """
        import threading
        work = [
            (immediate(), kernel(f"takes_{n}0000"), event(timestamps=n % 2)) for n in (1, 2, 3)
        ]
        def loop(now, k, own):
            for _ in range(3000):
                launch(now, k, event=own)
                call("zeEventHostReset", own)
        launch(immediate(), kernel("first"))
        threads = [threading.Thread(target=loop, args=each) for each in work]
        [thread.start() for thread in threads], [thread.join() for thread in threads]
        synchronize()
    """
    run(intel, source, "--timing=all")
    rows = intel.kernels()
    for ns in 10_000, 20_000, 30_000:
        assert (rows[f"takes_{ns}"]["launches"], rows[f"takes_{ns}"]["samples"] > 1000) == (
            3000,
            True,
        )
        assert rows[f"takes_{ns}"]["device_mean_ns"] == pytest.approx(ns, abs=2)


def test_the_pool_is_bounded_and_goes_with_its_context(anyone):
    source = """
        k = kernel("takes_50000")
        for held in 1, 0, 1:
            other = make("zeContextCreate", driver, desc(0xD))
            standin.standin_hold(held)
            launch(immediate(within=other), k, 1500)
            call("zeContextDestroy", other)
        launch(immediate(), k, 7)
        assert standin.standin_events_seen() == 1024 + 1500 + 1024 + 7
    """
    run(anyone, source, "--timing=all")
    [row] = anyone.query()
    assert (row["launches"], row["samples"]) == (4507, 1500)
    assert anyone.session()["problems"] == {"not_timed_safely": 952, "unfinished_at_exit": 2055}


def test_sampled_timing_takes_few_samples(intel):
    run(
        intel,
        'launch(immediate(), kernel("takes_20000"), 20000); synchronize()',
        "--timing=sampled",
    )
    [row] = intel.query()
    assert 3 <= row["samples"] < 1000
    assert row["device_total_ns"] == pytest.approx(4e8, rel=0.01)
