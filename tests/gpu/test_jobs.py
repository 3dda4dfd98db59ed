"""Benchmarks and distributed jobs, with the real PyTorch."""

import sys

import pytest

TORCH = "import os\nfrom on_gpu import *"


def test_a_perf_report_gives_rates_that_agree_with_do_bench(track):
    source = """
        import trackd
        sizes = [1 << 24, 1 << 26]
        points = triton.testing.Benchmark(["n"], sizes, "by", ["t"], ["Triton"], "add", {})
        @triton.testing.perf_report(points)
        def bench(n, by):
            launch = vector_add(n)
            with trackd.label("work", bytes=12 * n):
                print(n, 12 * n / triton.testing.do_bench(launch, return_mode="median") / 1e6)
        bench.run()
    """
    printed = track.python(source, "--label=b", prelude=TORCH).stdout.split()
    track.show("query")
    ours = {row["params"]["n"]: row["gbps"] for row in track.query("--kernel", "add")}
    theirs = dict(zip(map(int, printed[::2]), map(float, printed[1::2])))
    assert ours == pytest.approx(theirs, rel=0.1)
    assert len(ours) == 2


@pytest.mark.parametrize("place", ["outside", "inside"])
def test_two_ranks_under_torchrun(track, place):
    source = """
        import torch.distributed as dist
        rank = int(os.environ["RANK"])
        os.environ["NCCL_HOSTID"] = f"host{rank}"  # so that both may use one GPU
        torch.cuda.set_device(rank % torch.cuda.device_count())
        dist.init_process_group("nccl")
        launch = vector_add(1 << (22 + 4 * rank))
        for _ in range(50):
            launch()
            ones = torch.ones(1024, device="cuda")
            dist.all_reduce(ones)
        assert ones[0] == 2
        dist.destroy_process_group()
    """
    torchrun = ["timeout", "90", sys.executable, "-m", "torch.distributed.run", "--standalone"]
    torchrun += ["--local-addr=127.0.0.1", "--nproc-per-node=2", "--no-python"]
    python = [sys.executable, track.script(TORCH, source)]
    if place == "outside":
        command = track.run_command(torchrun + python)
    else:
        command = torchrun + track.run_command(python)
    track.call(command, env={"NCCL_SOCKET_IFNAME": "lo"})
    track.show("ranks", "sessions")
    [session] = track.rows("sessions")
    assert (session["ranks"], session["state"], session["exit_status"]) == (2, "ended", 0)
    assert track.counts("--kernel", "add", by="rank") == {0: 50, 1: 50}
    [add] = [
        row for row in track.rows("ranks") if (row["section"], row["kernel"]) == ("kernel", "add")
    ]
    assert add["slowest_rank"] == 1


def test_call_sites_of_eager_backward_and_compiled_code(track):
    source = """
        if __name__ == "__main__":
            layer = torch.nn.Linear(512, 512).cuda()
            x = torch.ones(64, 512, device="cuda")
            compiled = torch.compile(lambda x: (x.sin() + 1).sum(1))  # fused
            compiled(x)
            with label("steps"):
                for _ in range(5):
                    y = layer(x)  # forward
                    loss = y.sum()
                    loss.backward()  # gradients
                    compiled(x)
                    add[(1,)](x, x, x, 8, BLOCK=8)  # own
            torch.cuda.synchronize()
    """
    track.python(source, "--label=t", "--capture=callsites", prelude=TORCH)
    track.show("operators --label t/steps", "query --by callsite --label t/steps")
    tree = track.rows("operators", "--label", "t/steps")

    def operators(mark):
        rows = [row for row in tree if row["callsite"] == track.place_of(mark)]
        return {row["name"]: (row["backend"], row["calls"]) for row in rows if row["calls"]}

    assert operators("# forward") == {"aten::linear": ("torch", 5), "aten::addmm": ("torch", 5)}
    assert operators("# gradients")["AddmmBackward0"] == ("torch", 5)
    assert operators("# own") == {"add": ("triton", 5)}
    fused = [name for name, (backend, _) in operators("# fused").items() if backend == "triton"]
    assert [operators("# fused")[name] for name in fused] == [("triton", 5)]
    assert fused[0].startswith("triton_")
    in_tree = sum(row["launches"] for row in tree if row["depth"] == 0)
    assert in_tree == sum(track.counts("--label", "t/steps").values())
