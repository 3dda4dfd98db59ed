"""Real Triton, with its compiler, loader and launcher, on the stand-in driver."""

import json
import signal
import sys
from datetime import datetime, timezone

import pytest
from harness import ROOT, finish, reach, resume
from with_triton import PRELUDE, each_triton, run, use_triton

pytestmark = pytest.mark.unsanitized


@each_triton
def test_the_example_from_summary_to_next_days_query(track, version):
    use_triton(track, version)
    env = {"TRITON_CACHE_DIR": track.root / "cold"}
    demo = [sys.executable, ROOT / "tests/standin/demo.py"]
    summary = track.run(*demo, options=["--label=demo"], env=env).stderr
    assert "(demo): 1,000 launches\nTriton variants: 3 compiled in " in summary
    assert "COLUMNS=4096" in summary
    track.stop_daemon()

    rows = track.query("--label", "demo")
    assert sorted((r["kernel"], json.dumps(r["constexprs"]), r["grid"]) for r in rows) == [
        ("add", '{"BLOCK": 1024}', [64, 1, 1]),
        ("add", '{"BLOCK": 1024}', [16384, 1, 1]),
        ("add", '{"BLOCK": 256}', [256, 1, 1]),
        ("add", '{"BLOCK": 256}', [65536, 1, 1]),
        ("softmax", '{"COLUMNS": 4096}', [4096, 1, 1]),
    ]
    for row in rows:
        assert (row["launches"], row["device_mean_ns"], row["options"]["num_warps"]) == (
            200,
            5000,
            4,
        )

    compiles = track.rows("compiles")
    assert {row["variant"] for row in compiles} == {row["variant"] for row in rows}
    for row in compiles:
        assert (row["status"], row["error"], row["rank"], row["label"]) == (
            "compiled",
            None,
            None,
            "demo",
        )
        assert {"frontend", "ttir", "ttgir", "llir", "ptx", "cubin"} < set(row["stages"])
        assert sum(row["stages"].values()) == row["compile_ns"]
        assert row["load_ns"] > 0
        started = datetime.fromisoformat(row["started_at"].replace("Z", "+00:00"))
        assert 0 < (datetime.now(timezone.utc) - started).total_seconds() < 600

    track.run(*demo, env=env)
    assert [row["status"] for row in track.rows("compiles")] == ["cached"] * 3
    assert track.session()["versions"]["triton"].startswith(version or "3.6")


def test_compile_facts_agree_with_what_triton_returns(track):
    done = run(
        track,
        """
        began = time.monotonic_ns()
        kernel = fill.warmup(Tensor(), 1, BLOCK=32, grid=(1,), num_warps=2)
        took = time.monotonic_ns() - began
        sizes = {name: len(text) for name, text in kernel.asm.items()}
        print(json.dumps([kernel.hash, sizes, took]))
        """,
    )
    variant, sizes, outside_ns = json.loads(done.stdout)
    [row] = track.rows("compiles")
    assert (row["variant"], row["sizes"], row["load_ns"]) == (variant, sizes, None)
    assert (row["constexprs"], row["specialized"]) == ({"BLOCK": 32, "EXTRA": 0}, {"n": 1})
    assert (row["options"]["num_warps"], row["signature"]["out"]) == (2, "*fp32")
    assert 0 < row["compile_ns"] < outside_ns
    assert "no kernel launch was seen" in done.stderr


def test_counts_are_exact_with_8_threads_across_fork_and_a_restart(track):
    script = track.script(
        PRELUDE,
        """
        def in_threads(block):
            def work():
                for _ in range(500):
                    fill[(3,)](Tensor(), 48, BLOCK=block)
            work()
            threads = [threading.Thread(target=work) for _ in range(8)]
            [thread.start() for thread in threads]
            [thread.join() for thread in threads]
        in_threads(64)
        print("a", flush=True)
        input()
        in_threads(128)
        if os.fork() == 0:
            in_threads(64)
            in_threads(256)
            os._exit(0)
        assert os.wait()[1] == 0
        print("b", flush=True)
        input()
        in_threads(128)
        """,
    )
    process = track.start(track.run_command([sys.executable, script]))
    reach(process, "a")
    track.stop_daemon(signal.SIGKILL)
    resume(process)
    reach(process, "b")
    track.ctl("status")
    resume(process)
    finish(process)
    counts = {row["constexprs"]["BLOCK"]: row["launches"] for row in track.query()}
    assert counts == {64: 9000, 128: 9000, 256: 4500}
    session = track.session()
    assert (session["compiles"], session["processes"], session["state"]) == (3, 2, "ended")
    assert (session["dropped"], session["missing_batches"]) == (0, 0)


def test_odd_constexprs_change_nothing_and_give_valid_bounded_json(track):
    source = """
        import enum
        @triton.jit
        def helper(x):
            return x
        class Hostile:
            def __repr__(self):
                raise RuntimeError("repr was called")
            def __str__(self):  # Triton's own cache key needs this one
                return "hostile"
            def __getattr__(self, name):
                if name in ("item", "tolist", "cpu", "numpy"):
                    os._exit(77)
                raise AttributeError(name)
        class Mode(enum.Enum):
            FAST = 1
        for extra in (helper, tl.float16, (1, (2.5, "x")), None, float("nan"), "a\\0b", Hostile(),
                      True, 2**80, Mode.FAST, "y" * 100000, tuple(range(300)), "\\x1b[2J\\u00e9"):
            try:
                print(fill[(1,)](Tensor(), 8, BLOCK=8, EXTRA=extra).hash)
            except Exception as error:
                print(type(error).__name__)
        # A launch fails on the repr by itself; the compiler does not ask for it.
        triton.compile(source(BLOCK=8, EXTRA=Hostile()))[(1, 1, 1)](Tensor(), 8, 8, 0)
    """
    traced = run(track, source)
    assert traced.stdout == track.call([sys.executable, track.root / "script.py"]).stdout
    assert "\x1b" not in traced.stderr
    rows = track.rows("compiles")
    assert [(row["constexpr_types"]["EXTRA"], row["constexprs"]["EXTRA"]) for row in rows] == [
        ("function", "helper"),
        ("dtype", "fp16"),
        ("tuple", [1, [2.5, "x"]]),
        ("none", None),
        ("float", "nan"),
        ("str", "a\0b"),
        ("bool", True),
        ("int", str(2**80)),
        ("enum", "Mode.FAST"),
        ("str", "y" * 256 + "..."),
        ("tuple", [*range(64), "..."]),
        ("str", "\x1b[2J\u00e9"),
        ("object", "<Hostile>"),
    ]
    assert track.problems() == {}
    assert track.counts() == {"fill": 13}


def test_the_probe_leaves_hooks_alone_and_runs_no_python_for_a_launch(track):
    run(
        track,
        """
        heard = []
        assert triton.knobs.compilation.listener is None
        triton.knobs.compilation.listener = lambda **_: heard.append(1)
        kernel = fill[(1,)](Tensor(), 8, BLOCK=16)
        assert (heard, kernel.n_spills) == ([1], 0)
        assert not triton.knobs.runtime.launch_enter_hook.calls
        assert not any("track" in type(finder).__module__ for finder in sys.meta_path)
        files = set()
        sys.setprofile(lambda frame, *_: files.add(frame.f_code.co_filename))
        fill[(1,)](Tensor(), 8, BLOCK=16)
        sys.setprofile(None)
        assert files and not [name for name in files if name.startswith("<trackd")]
        """,
    )
    assert len(track.rows("compiles")) == 1


def test_it_works_in_isolated_mode_and_filters_compiles_too(track):
    path = f"import sys; sys.path.append({str(ROOT / 'tests/standin')!r})"
    other = """
        @triton.jit
        def other(out):
            tl.store(out, 1)
        other[(1,)](Tensor())
        fill[(1,)](Tensor(), 8, BLOCK=16)
    """
    track.run(sys.executable, "-I", track.script(path, PRELUDE, other), options=["--kernel=f*"])
    assert [row["kernel"] for row in track.rows("compiles")] == ["fill"]
    assert track.counts() == {"fill": 1}


def test_an_error_in_the_probe_is_shown_and_never_reaches_the_workload(track):
    done = run(
        track,
        """
        sys.modules["_track_probe.variants"].describe_kernel = None
        fill[(1,)](Tensor(), 8, BLOCK=16)
        """,
    )
    assert "errors in the Triton probe" in done.stderr
    assert "TypeError" in done.stderr
    assert track.counts() == {"fill": 1}


def test_the_table_shows_what_tells_variants_with_equal_constexprs_apart(track):
    run(
        track,
        """
        for warps, dtype in ((2, "float32"), (8, "float16")):
            fill[(1,)](Tensor(dtype), 8, BLOCK=512, num_warps=warps)
        """,
    )
    table = track.ctl("query").stdout
    assert "BLOCK=512 EXTRA=0 num_warps=2 out=*fp32" in table
    assert "BLOCK=512 EXTRA=0 num_warps=8 out=*fp16" in table


def test_importing_triton_alone_starts_nothing(track):
    track.python("import os, triton; assert len(os.listdir('/proc/self/task')) == 1")
    assert track.session()["processes"] == 0
