"""What could hang a gate, or get in another tool's way."""

import json
import shutil
import sys

import pytest

TORCH = "import os, threading, time\nfrom on_gpu import *"


@pytest.mark.parametrize(
    "disturbance",
    [
        'call("cuMemFree_v2", make("cuMemAlloc_v2", c_size_t(1 << 20)))',
        'call("cuMemFreeHost", make("cuMemAllocHost_v2", c_size_t(1 << 20)))',
        'call("cuModuleUnload", load("other")[0])',
    ],
    ids=["device memory", "pinned memory", "modules"],
)
def test_a_thread_that_waits_for_the_device_cannot_deadlock_a_gate(track, disturbance):
    track.cuda(
        f"""
        handle, done = function("k"), threading.Event()
        launch(handle, 10)
        def disturb():
            call("cuCtxSetCurrent", context)
            while not done.wait(0.0005):
                {disturbance}
        thread = threading.Thread(target=disturb)
        thread.start()
        launch(handle, 20000)
        done.set()
        thread.join()
        synchronize()
        """,
        "--timing=all",
    )
    row = track.kernels()["k"]
    print(row["samples"], row["device_p50_ns"], track.session()["problems"])
    assert row["launches"] == 20010
    assert row["device_p50_ns"] < 3000


def test_launch_blocking_that_is_set_too_late_to_be_seen_does_not_hang(track):
    source = """
        os.environ["CUDA_LAUNCH_BLOCKING"] = "1"
        launch = vector_add(1 << 16)
        for _ in range(2000):
            launch()
    """
    track.python(source, "--timing=all", prelude=TORCH)
    row = track.kernels()["add"]
    assert (row["launches"], row["device_mean_ns"]) == (2000, None)


def test_the_gate_still_opens_after_a_fork(track):
    track.cuda(
        """
        handle = function("k")
        launch(handle, 100)
        if os.fork() == 0:
            time.sleep(1)
            os._exit(0)
        launch(handle, 100)
        synchronize()
        os.wait()
        """,
        "--timing=all",
    )
    assert track.kernels()["k"]["samples"] > 150


def test_exit_does_not_wait_for_a_busy_device(track):
    source = """
        launch = vector_add(1 << 16)
        launch()
        torch.cuda._sleep(4_000_000_000)
        for _ in range(20):
            launch()
        raise SystemExit(5)
    """
    track.python(source, prelude=TORCH, status=5)
    assert track.kernels()["add"]["launches"] == 21
    assert track.session()["state"] == "ended"


def test_nccl_between_two_ranks(track):
    script = track.script(
        TORCH,
        """
        import torch.distributed as dist
        rank = int(os.environ["RANK"])
        os.environ["NCCL_HOSTID"] = f"host{rank}"  # so that both may use one GPU
        torch.cuda.set_device(rank % torch.cuda.device_count())
        dist.init_process_group("nccl", f"file://{Path.cwd()}/rendezvous", rank=rank, world_size=2)
        launch = vector_add(1 << 16)
        for _ in range(50):
            launch()
            ones = torch.ones(1024, device="cuda")
            dist.all_reduce(ones)
        assert ones[0] == 2
        dist.destroy_process_group()
        """,
    )
    both = f"RANK=0 {sys.executable} {script} & RANK=1 {sys.executable} {script} && wait $!"
    track.run("timeout", "90", "sh", "-c", both, env={"NCCL_SOCKET_IFNAME": "lo"})
    rows = track.query("--by", "kernel,rank", "--kernel", "nccl*")
    assert sorted((row["rank"], row["launches"], row["timing"]) for row in rows) == [
        (0, 50, "waiting"),
        (1, 50, "waiting"),
    ]
    assert track.counts("--kernel", "add", by="rank") == {0: 50, 1: 50}


def test_proton_gives_its_usual_profile(track):
    """The runtime's launches give their correlation id to those of the shim, from the first on."""
    source = """
        import time, triton.profiler as proton
        proton.start("profile")
        launch, x = vector_add(1 << 22), torch.empty(1 << 22, device="cuda")
        for _ in range(300):
            launch()
            with proton.scope("negating"):
                x.neg_()
            time.sleep(0.0003)
        torch.cuda.synchronize()
        proton.finalize()
    """

    def protons_metrics(node=None, path=""):
        node = node or json.loads((track.root / "profile.hatchet").read_text())[0]
        path += f"/{node['frame']['name']}"
        metrics = {path: node["metrics"]}
        for child in node["children"]:
            metrics |= protons_metrics(child, path)
        return metrics

    track.python(source, prelude=TORCH)
    beside_us = protons_metrics()
    track.call([sys.executable, track.root / "script.py"])
    alone = protons_metrics()
    assert {path: each.get("count") for path, each in beside_us.items()} == {
        path: each.get("count") for path, each in alone.items()
    }
    ours, theirs = beside_us["/ROOT/add"], alone["/ROOT/add"]
    assert ours["count"] == track.counts()["add"] == 300
    assert ours["time (ns)"] == pytest.approx(theirs["time (ns)"], rel=0.1)


def test_a_profile_in_mid_run_has_only_the_programs_kernels(track):
    """Inductor's helper fails unless each call shows the same number of kernels."""
    source = """
        from torch._inductor.utils import do_bench_using_profiling
        launch = vector_add(1 << 20)
        launch(), time.sleep(0.2)
        with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CUDA]) as profile:
            for _ in range(300):
                launch()
            torch.cuda.synchronize()
        kernels = [e.name for e in profile.events() if e.device_type.name == "CUDA"]
        assert kernels == ["add"] * 300, set(kernels)
        assert do_bench_using_profiling(vector_add(1 << 22)) > 0
    """
    track.python(source, "--timing=all", prelude=TORCH)
    assert track.kernels()["add"]["samples"] > 200


def test_stamps_keep_the_order_of_a_chain_with_dependent_launches(track):
    source = """
        x = torch.zeros(4096 * 1024, device="cuda")
        increment[(4096,)](x, DEPENDENT=True), time.sleep(0.2)
        for index in range(2999):
            increment[(4096,)](x, DEPENDENT=True, launch_pdl=index % 3 == 0)
            if index % 100 == 0:
                assert x.cpu().min() == index + 2
        assert x.min() == x.max() == 3000
    """
    track.python(source, "--timing=all", prelude=TORCH)
    assert track.kernels()["increment"]["samples"] > 1000, track.session()["problems"]


@pytest.mark.skipif(not shutil.which("nsys"), reason="Nsight Systems is not installed")
def test_nsys_gives_its_usual_trace(track):
    script = track.script(
        "from cuda_driver import *\nstart()\nlaunch(function('k'), 300)\nsynchronize()"
    )
    track.run(
        "nsys", "profile", "--trace=cuda", "--sample=none", "-o", "trace", sys.executable, script
    )
    report = ["nsys", "stats", "--report=cuda_gpu_kern_sum", "--format=csv", "trace.nsys-rep"]
    [line] = [line for line in track.call(report).stdout.splitlines() if line.endswith(",k")]
    assert int(line.split(",")[2]) == track.counts()["k"] == 300


def test_cupti_is_never_loaded(track):
    track.cuda("""
        launch(function("k"), 100)
        synchronize()
        assert "cupti" not in open("/proc/self/maps").read()
    """)
    assert track.kernels()["k"]["samples"] > 0
