"""A program computes the same, bit for bit, when twins run in its graphs' place."""

import sys
from importlib.util import find_spec

import pytest

# A step depends on all before it, so one wrong replay changes the result.
RECURRENCE = """
    import hashlib, threading, time
    from on_gpu import *
    torch.manual_seed(0)
    weights = torch.randn(512, 512, device="cuda") / 16
    state = torch.randn(64, 512, device="cuda")
    def step():
        state.copy_(torch.sin(3 * state @ weights))
    def replay(graph, times):
        for _ in range(times):
            graph.replay()
            torch.cuda.current_stream().synchronize()
            time.sleep(0.003)
    def print_digest():
        print(hashlib.sha256(state.cpu().numpy().tobytes()).hexdigest())
    step()
"""


def assert_same_with_twins(track, *parts, least_samples=20):
    script = track.script(*parts)
    plain = track.start([sys.executable, script])
    ours = track.run(sys.executable, script, options=["--timing=all"])
    theirs, errors = plain.communicate()
    assert plain.returncode == 0, errors
    assert ours.stdout == theirs != ""
    assert max(row["in_graph_samples"] for row in track.query()) >= least_samples
    assert track.problems() == {}


@pytest.mark.skipif(not find_spec("transformers"), reason="transformers is not installed")
@pytest.mark.parametrize("while_capturing", [False, True])
def test_decode_gives_the_same_tokens(track, while_capturing):
    assert_same_with_twins(
        track,
        f"""
        import threading, time, torch, models
        step, allowed = models.decode(), threading.Semaphore(0)
        step(), step()
        def capture():
            x, stream = torch.zeros(64, device="cuda"), torch.cuda.Stream()
            while True:
                graph = torch.cuda.CUDAGraph()
                with allowed, torch.cuda.stream(stream):
                    graph.capture_begin(capture_error_mode="thread_local")
                    x.neg_()
                    time.sleep(0.02)
                    graph.capture_end()
                    captured.append(graph)
                time.sleep(0.001)
        def before_token(token):  # PyTorch makes its own captures in the first tokens
            if token in (5, 60):
                allowed.release() if token == 5 else allowed.acquire()
        captured = []
        if {while_capturing}:
            threading.Thread(target=capture, daemon=True).start()
        for _ in range(10):
            print(step(before_token).tolist())
        assert len(captured) >= 10 * {while_capturing}
        """,
        least_samples=100,
    )


@pytest.mark.skipif(not find_spec("transformers"), reason="transformers is not installed")
def test_decode_gives_the_same_tokens_after_updates_and_with_nccl_in_the_graph(track):
    assert_same_with_twins(
        track,
        """
        import ctypes, time, torch, models
        import torch.distributed as dist
        from cuda_driver import byref, c_void_p, call
        store = f"file://{__file__}{time.time_ns()}"
        dist.init_process_group("nccl", store, rank=0, world_size=1)
        model, tokens = models.llama(2).eval(), torch.arange(16, device="cuda")[None]
        mask = torch.full((16, 16), -1e9, device="cuda", dtype=torch.bfloat16).triu(1)[None, None]
        @torch.no_grad()
        def step(shift):
            logits = model(tokens, attention_mask=mask, use_cache=False).logits[:, -1].float()
            # With one rank, only a scaled sum launches a kernel of NCCL's.
            dist.all_reduce(logits, dist._make_nccl_premul_sum(0.5))
            tokens.copy_(torch.cat([tokens[:, 1:], (logits.argmax(-1, True) + shift) % 32000], 1))
        step(0)
        graphs = [torch.cuda.CUDAGraph(keep_graph=True) for _ in range(3)]
        for shift, graph in enumerate(graphs):
            with torch.cuda.graph(graph):
                step(shift)
        graphs[0].instantiate()
        for source in graphs * 2:
            handles = graphs[0].raw_cuda_graph_exec(), source.raw_cuda_graph()
            call("cuGraphExecUpdate_v2", *map(c_void_p, handles), (c_void_p * 3)())
            for _ in range(40):
                graphs[0].replay()
                print(tokens[0, -1].item())
                time.sleep(0.004)
        del graph, graphs, source
        dist.destroy_process_group()
        """,
    )
    assert [row for row in track.query("--kernel", "*neRank*,*nccl*") if row["graph_launches"]]


def test_a_large_graph_on_a_stream_that_is_never_idle(track):
    source = """
        graph = torch.cuda.CUDAGraph()
        with torch.cuda.graph(graph):
            for _ in range(500):
                step()
        for _ in range(300):
            graph.replay()
            time.sleep(0.003)  # less than a replay takes, and in all enough to build its twin
        print_digest()
    """
    assert_same_with_twins(track, RECURRENCE, source)


def test_branches_copies_and_a_change_of_stream(track):
    assert_same_with_twins(
        track,
        RECURRENCE,
        """
        graph, side, other = torch.cuda.CUDAGraph(), torch.cuda.Stream(), torch.cuda.Stream()
        x = torch.zeros(1 << 16, device="cuda")
        increment[(64,)](x, DEPENDENT=True, launch_pdl=True)
        increment[(64,)](x, DEPENDENT=False, num_ctas=2)
        with torch.cuda.graph(graph):
            side.wait_stream(torch.cuda.current_stream())
            with torch.cuda.stream(side):
                x.zero_()
                increment[(64,)](x, DEPENDENT=True, launch_pdl=True)
                increment[(64,)](x, DEPENDENT=True, launch_pdl=True)
                increment[(64,)](x, DEPENDENT=False, num_ctas=2)
            step()
            torch.cuda.current_stream().wait_stream(side)
            state += x[: state.numel()].view_as(state)
        replay(graph, 100)
        for _ in range(100):  # the driver orders one graph's launches, whatever their streams
            for stream in side, other:
                with torch.cuda.stream(stream):
                    graph.replay()
                    graph.replay()
            time.sleep(0.005)
        torch.cuda.synchronize()
        print_digest()
        """,
    )
