"""What trackctl run learns from NVML, through tests/standin/nvml.c."""

import os

import pytest
from harness import reach, resume, wait_until

SOFTWARE_POWER_CAP, SET_BY_HAND, NO_PROCESS = 0x4, 0x2, 1 << 30


def watched(track, label, mhz=1980, reasons=0, others=(), own=None):
    """Runs a job for two readings at least. Returns its summary."""
    state, readings = (track.root / f"{label}.{name}" for name in ("state", "readings"))
    source = """
        launch(function("k"), 20), synchronize()
        assert "nvidia-ml" not in open("/proc/self/maps").read()
        print("ready", os.getpid(), sep="\\n", flush=True), input()
    """
    script = track.script("import os\nfrom cuda_driver import *\nstart()", source)
    command = track.run_command(["python3", script], ["--label", label, "--timing=all"])
    job = track.start(command, env={"STANDIN_NVML": state, "STANDIN_NVML_READINGS": readings})
    reach(job, "ready")
    pids = own or int(job.stdout.readline()), *others
    state.write_text(" ".join(map(str, (mhz, reasons, *pids))))
    wait_until(lambda: readings.exists() and len(readings.read_text()) >= 3, "it has read NVML")
    resume(job)
    said = job.communicate()[1]
    assert job.returncode == 0, said
    return said


def test_a_shared_or_throttled_run_says_so_wherever_it_is_shown(track):
    summary = watched(track, "alone", mhz=1400, reasons=SET_BY_HAND)
    assert "shared" not in summary
    assert "throttled" not in summary
    alone = track.session()
    assert (alone["shared_seconds"], alone["throttled_seconds"]) == (0, 0)
    history = alone["gpu_history"]
    assert (history["sm_mhz"][-1], history["memory_mhz"][-1], history["watts"][-1]) == (
        1400,
        2619,
        None,
    )
    summary = watched(track, "busy", 1200, SOFTWARE_POWER_CAP, [os.getpid()])
    track.ctl("export", "--format=bundle", "-o", "b.bundle")
    track.ctl("delete", "--label=busy"), track.ctl("import", "b.bundle")
    for said in (
        summary,
        track.ctl("compare", "alone", "busy").stderr,
        track.ctl("trend", "busy").stderr,
    ):
        assert "shared its GPU with another process" in said
        assert "throttled by power" in said
        assert "down to 1200 of 1980 MHz" in said


@pytest.mark.parametrize("others", [0, 1])
def test_in_a_container_only_more_processes_than_its_own_mean_sharing(track, others):
    summary = watched(track, "n", own=NO_PROCESS, others=[NO_PROCESS + 1] * others)
    assert ("shared its GPU" in summary) == bool(others)


def test_without_nvml_nothing_is_known(track):
    track.workload("kernel=k launch=1")
    session = track.session()
    assert [session[name] for name in ("shared_seconds", "throttled_seconds", "gpu_history")] == [
        None
    ] * 3
