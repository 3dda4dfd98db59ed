"""Jobs of several ranks: how they find their session, and trackctl ranks."""

import shutil
import sys

import pytest
from harness import WORKLOAD
from with_triton import run

# Rank 2 is slow, so it comes late to the collective, where the others wait for it.
JOB = """
    from cuda_driver import *
    import os
    rank = int(os.environ["OMPI_COMM_WORLD_RANK"])
    start()
    launch(function("count"), 1000 + rank)
    for name, usual, of_slow in ("gemm", 100_000, 150_000), ("ncclDevKernel_Sum", 60_000, 10_000):
        library.standin_set_kernel_ns(ctypes.c_uint64(of_slow if rank == 2 else usual))
        launch(function(name), 30)
    synchronize()
"""


def mpirun(*command):
    if not shutil.which("mpirun"):
        pytest.skip("no mpirun: ./dev test installs Open MPI")
    on_this_host = ["--oversubscribe", "--mca", "plm_rsh_agent", "", "--bind-to", "none"]
    return ["mpirun", "--allow-run-as-root", *on_this_host, "-n", "4", *command]


def section(track, name, *arguments):
    return [row for row in track.rows("ranks", *arguments) if row["section"] == name]


@pytest.mark.unsanitized
def test_mpirun_shares_no_folder_with_another_tests(track):
    folders = track.run(*mpirun("printenv", "PMIX_SERVER_TMPDIR")).stdout.split()
    assert [folder.startswith(f"{track.temporary}/") for folder in folders] == 4 * [True]


@pytest.mark.unsanitized
@pytest.mark.parametrize("through", ["daemon", "output"])
@pytest.mark.parametrize("place", ["outside", "inside"])
def test_four_ranks_under_mpirun(track, place, through):
    options = ["--label=job", "--timing=all", *(["--output=out"] if through == "output" else [])]
    python = [sys.executable, track.script(JOB)]
    for _ in range(2):
        if place == "outside":
            done = track.run(*mpirun(*python), options=options)
        else:
            done = track.call(mpirun(*track.run_command(python, options)))
        assert done.stderr.count("trackctl: session") == 1
    if through == "output":
        assert not track.directory.exists()
        track.ctl("import", "out")
    ends = [(row["ranks"], row["state"], row["exit_status"]) for row in track.rows("sessions")]
    assert ends == 2 * [(4, "ended", 0)]
    assert track.counts("--kernel", "count", by="rank") == {r: 1000 + r for r in range(4)}
    assert [row["launches"] for row in section(track, "rank")] == [1060, 1061, 1062, 1063]
    kernels = {row["kernel"]: row for row in section(track, "kernel")}
    assert kernels["gemm"]["slowest_rank"] == kernels["ncclDevKernel_Sum"]["slowest_rank"] == 2
    assert kernels["gemm"]["skew_percent"] == pytest.approx(50, abs=3)
    assert kernels["ncclDevKernel_Sum"]["device_total_ns"] is None
    assert "the late rank waits least" in track.ctl("ranks").stdout


def slurm(step, rank, **more):
    step = {"SLURM_JOB_ID": 77, "SLURM_STEP_ID": step, "SLURM_STEP_NUM_TASKS": 2}
    return {**step, "SLURM_PROCID": rank, **more}


def torchrun(agent, rank, nodes=1, run_id="none"):
    return {
        "RANK": rank,
        "WORLD_SIZE": 2,
        "GROUP_WORLD_SIZE": nodes,
        "TORCHELASTIC_RUN_ID": run_id,
        "TORCHELASTIC_ERROR_FILE": f"/tmp/torchelastic_{agent}/none_x/attempt_0/{rank}/error.json",
    }


LAUNCHERS = {
    "slurm": slurm,
    "torchrun": torchrun,
    "torchrun on two nodes": lambda job, rank: torchrun(f"{job}{rank}", rank, 2, f"id{job}"),
    "torchrun in slurm": lambda job, rank: slurm(job, 0, **torchrun(f"{job}{rank}", rank, 2)),
}


@pytest.mark.parametrize("launcher", LAUNCHERS)
def test_the_ranks_of_a_launch_share_a_session_and_two_launches_do_not(track, launcher):
    preload = dict(line.split("=", 1) for line in track.ctl("env").stdout.splitlines())
    for job in 1, 2:
        variables = [{**LAUNCHERS[launcher](job, rank), "TRACK_LABEL": "j"} for rank in (0, 1)]
        track.workload(f"kernel=k launch={job}", env=variables[0])
        track.call([WORKLOAD, "kernel=k", f"launch={10 * job}"], env={**preload, **variables[1]})
    assert track.counts("--label", "j~1", by="rank") == {0: 1, 1: 10}
    assert track.counts("--label", "j", by="rank") == {0: 2, 1: 20}


def test_runs_in_one_slurm_shell_stay_apart(track):
    for _ in range(2):
        track.workload("kernel=k launch=1", env=slurm(0, 0, SLURM_STEP_NUM_TASKS=1))
    assert len(track.rows("sessions")) == 2


@pytest.mark.unsanitized
def test_missing_ranks_duplicate_compiles_and_winners_that_differ(track):
    source = """
        times = iter([1.0, 2.0] if os.environ["RANK"] == "0" else [2.0, 1.0])
        configs = [triton.Config({"BLOCK": size}) for size in (64, 128)]
        measure = lambda call, quantiles: (call(), [next(times)] * 3)[1]
        triton.autotune(configs, key=["n"], do_bench=measure)(fill)[(1,)](Tensor(), 5)
    """
    for rank in 0, 2:
        run(track, source, "--session=s", "--cold", env={"RANK": rank, "WORLD_SIZE": 4})
    ranks = section(track, "rank")
    states = [(row["state"], row["compiles"]) for row in ranks]
    assert states == 2 * [("ended", 2), ("missing", None)]
    assert ranks[0]["compile_ns"] > 0
    duplicates = section(track, "duplicate")
    assert {row["constexprs"]["BLOCK"]: row["ranks"] for row in duplicates} == {64: 2, 128: 2}
    (search,) = section(track, "winner")
    assert {rank: won["BLOCK"] for rank, won in search["winners"].items()} == {"0": 64, "2": 128}
    done = track.ctl("ranks")
    assert "; rank 2: BLOCK=128" in done.stdout
    assert "nothing was recorded: 2 of 4" in done.stderr


def test_a_job_without_ranks_is_told_how_to_get_them(track):
    track.workload("kernel=k launch=1")
    assert "TRACK_RANK" in track.refusal("ranks", status=1)


@pytest.mark.parametrize("collective", ["cross_device_reduce_1stage", "my_exchange"])
def test_the_rank_that_waits_in_another_librarys_collective_is_not_blamed(track, collective):
    job = JOB.replace("ncclDevKernel_Sum", collective).replace("OMPI_COMM_WORLD_RANK", "TRACK_RANK")
    for rank in range(4):
        env = {"TRACK_RANK": rank, "TRACK_COLLECTIVES": "my_*"}
        track.python(job, "--session=job", env=env)
    blamed = {row["kernel"]: row["slowest_rank"] for row in section(track, "kernel")}
    assert (blamed["gemm"], blamed[collective]) == (2, 2)
