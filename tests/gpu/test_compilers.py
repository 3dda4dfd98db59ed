"""An autotuned matmul, and torch.compile with its worker pool, cold and warm."""

from importlib.util import find_spec

import pytest

TORCH = "import os, time\nfrom on_gpu import *"

MODEL = """
    from torch._inductor.async_compile import AsyncCompile
    from torch._inductor.runtime.triton_heuristics import CachingAutotuner
    import gc
    if __name__ == "__main__":
        AsyncCompile.wait_pool_ready()
        def model(x):
            return torch.softmax(torch.nn.functional.gelu(x) @ x, 1).cumsum(1).sum(0)
        compiled = torch.compile(model, mode=os.environ.get("MODE"))
        x = torch.ones(1024, 1024).to(torch.bfloat16).cuda()
        with label("first"):
            compiled(x)
        with label("steady"):
            for _ in range(20):
                compiled(x)
        torch.cuda.synchronize()
        tuners = [o for o in gc.get_objects() if type(o) is CachingAutotuner and o.launchers]
        assert tuners and all(tuner.launchers[0]._is_static for tuner in tuners)
"""


def test_an_autotuned_matmul_gives_complete_rows(track):
    track.python(
        """
        a = torch.ones(2048, 2048, device="cuda", dtype=torch.bfloat16)
        out = torch.empty_like(a)
        for _ in range(50):
            matmul[lambda meta: (2048 // meta["TILE"],) * 2](a, a, out, 2048)
        assert out[0, 0] == 2048
        """,
        "--label=t",
        "--cold",
        prelude=TORCH,
    )
    track.show("autotune", "why", "query")
    trials = track.rows("autotune")
    assert [trial["status"] for trial in trials] == ["measured"] * 3 + ["failed"]
    assert all(trial["compile_ns"] > 0 for trial in trials)
    [steady] = [row for row in track.query("--kernel", "matmul") if row["label"] == "t"]
    assert (steady["launches"], steady["variant"]) == (50, trials[0]["variant"])
    assert steady["constexprs"]["TILE"] == trials[0]["config"]["TILE"]
    assert 0.5 < steady["device_p50_ns"] / trials[0]["measured_ns"] < 1.5
    assert len(track.query("--label", "t/autotune", "--kernel", "matmul")) == 3


def test_torch_compile_with_its_worker_pool_cold_and_warm(track):
    caches = {"TORCHINDUCTOR_CACHE_DIR": track.root / "inductor", "TRITON_CACHE_DIR": None}
    steady = {}
    for run in "cold", "warm":
        env = {**caches, "RANK": "2", "TORCHINDUCTOR_COMPILE_THREADS": "4"}
        print(track.python(MODEL, f"--label={run}", prelude=TORCH, env=env).stderr)
        track.show("compiles", "why", "autotune")
        rows = track.query("--label", f"{run}/steady", "--kernel", "triton_*")
        assert len(rows) >= 2
        for row in rows:
            assert (row["launches"], row["tie"]) == (20, "handle")
            assert any("BLOCK" in name for name in row["constexprs"])
            assert row["device_p50_ns"] > 0
        steady[run] = {row["variant"]: row["constexprs"] for row in rows}
        assert set(track.session()["problems"]) <= {"sample_discarded"}
    assert steady["cold"] == steady["warm"]

    compiles = {row["variant"]: row for row in track.rows("compiles", "--label", "cold")}
    for variant in steady["cold"]:
        row = compiles[variant]
        assert (row["status"], row["in_worker"], row["rank"]) == ("compiled", True, 2)
        assert (row["label"], row["compile_ns"] > 0, row["load_ns"] > 0) == (
            "cold/first",
            True,
            True,
        )
    assert track.rows("compiles", "--label", "warm") == []
    loads = track.rows("why", "--label", "warm", "--compiler", "triton")
    assert {(row["change"], row["frame"]) for row in loads} == {("no compile seen", "0/0")}
    for run in "cold", "warm":
        track.ctl("why", "--label", f"{run}/steady", "--fail-on-compile")
        track.ctl("why", "--label", f"{run}/first", "--fail-on-compile", status=3)


def test_a_recompiles_kernels_sit_under_its_frame_and_add_up_to_its_time(track):
    source = """
    if __name__ == "__main__":
        torch._inductor.async_compile.AsyncCompile.wait_pool_ready()
        compiled = torch.compile(lambda x: (x.sin() @ x.t()).softmax(1).cumsum(0).sum(1))
        compiled(torch.ones(64, 512, device="cuda"))
        longer = torch.ones(96, 512, device="cuda")
        with label("longer"):
            started_ns = time.monotonic_ns()
            compiled(longer)  # again
            print(time.monotonic_ns() - started_ns)
    """
    prelude = TORCH + "\nimport torch._inductor.async_compile"
    env = {"TORCHINDUCTOR_COMPILE_THREADS": "4"}
    wall_ns = int(track.python(source, "--label=t", "--cold", prelude=prelude, env=env).stdout)
    track.show("why", "why --compiler triton", "compiles --by compiler")
    rows = track.rows("why", "--label", "t/longer")
    kernels = [row for row in rows if row["compiler"] == "triton"]
    assert {(row["frame"], row["argument"], row["last_callsite"]) for row in kernels} == {
        ("0/1", "x.shape[0]", track.place_of("# again"))
    }
    assert 0.9 * wall_ns < rows[0]["all_causes_ns"] <= wall_ns


MAX_AUTOTUNE = {"MODE": "max-autotune-no-cudagraphs", "TORCHINDUCTOR_COMPILE_THREADS": "4"}


def test_inductors_trials_stay_out_of_the_steady_rows(track):
    track.python(MODEL, "--label=t", "--cold", prelude=TORCH, env=MAX_AUTOTUNE)
    track.show("autotune", "why", "query --by label")
    winners = [row for row in track.rows("autotune") if row["winner"]]
    assert {row["kernel"].partition("_")[0] for row in winners} == {"max-autotune", "triton"}
    failed = [row for row in track.rows("autotune") if row["status"] == "failed"]
    assert {row["kernel"] for row in failed} <= {"max-autotune"}
    launches = track.counts(by="label")
    assert launches["t/first/autotune"] > 20 * launches["t/first"]
    assert set(track.session()["problems"]) <= {"sample_discarded"}


def test_max_autotunes_compiles_ahead_of_its_search_count_as_autotuning(track):
    track.python(MODEL, "--cold", prelude=TORCH, env=MAX_AUTOTUNE)
    track.show("why", "why --compiler triton")
    assert {row["change"] for row in track.rows("why", "--kernel", "triton_mm")} == {"autotune"}


@pytest.mark.skipif(not find_spec("helion"), reason="needs helion")
def test_helions_trials_stay_out_of_the_steady_rows(track):
    source = """
        import helion, helion.language as hl
        @helion.kernel(configs=[helion.Config(block_sizes=[size]) for size in (128, 1024, 4096)])
        def double(x):
            out = torch.empty_like(x)
            for tile in hl.tile(x.size(0)):
                out[tile] = 2 * x[tile]
            return out
        if __name__ == "__main__":
            x = torch.ones(1 << 22).cuda()
            for _ in range(20):
                double(x)
            torch.cuda.synchronize()
    """
    track.python(source, "--label=t", "--cold", prelude=TORCH)
    track.show("why", "query --by label,kernel")
    assert track.counts("--kernel=*double*", by="label")["t"] == 20
    assert track.counts("--kernel=*double*", by="label")["t/autotune"] > 20
