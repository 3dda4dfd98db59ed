"""trackctl compare. On the stand-in, a kernel's time is set by the script."""

import json

import pytest
from harness import finish, reach, resume
from with_triton import run


def record(track, label, *options, status=0, env=None, **times):
    """Each keyword is a kernel, and its time in ns."""
    source = f"""
        for name, ns in {times}.items():
            library.standin_set_kernel_ns(ctypes.c_uint64(ns))
            launch(function(name), 20)
        synchronize()
        raise SystemExit({status})
    """
    track.cuda(source, "--label", label, "--timing", "all", *options, status=status, env=env)
    return track.session()["session"]


def changes(track, *arguments, metric="device", scope="kernel", by="kernel"):
    rows = track.rows("compare", *arguments)
    return {row[by]: row for row in rows if (row["metric"], row["scope"]) == (metric, scope)}


def verdicts(track, *arguments, **keywords):
    return {name: row["verdict"] for name, row in changes(track, *arguments, **keywords).items()}


def test_changes_are_told_from_noise(track):
    record(track, "a", up=50_000, down=50_000, tiny=1_000, still=50_000, gone=9_000)
    record(track, "b", up=55_000, down=40_000, tiny=1_200, still=50_500, added=9_000)
    assert verdicts(track, "a", "b") == {
        "up": "slower",
        "down": "faster",
        "tiny": "noise",
        "still": "noise",
        "gone": "gone",
        "added": "added",
    }
    assert changes(track, "a", "b")["up"]["change_percent"] == pytest.approx(10, abs=1.5)
    (label,) = changes(track, "a", "b", scope="label").values()
    assert label["a"] == pytest.approx(20 * 160_000, rel=0.03)
    lines = track.ctl("compare", "a", "b").stdout.splitlines()
    assert lines[3].startswith("Total device time: ")
    assert lines[7].startswith("up ")
    assert "of the device time was judged" in lines[-1]


def test_the_gate(track):
    record(track, "n", k=50_000)
    record(track, "n", k=55_000)
    gate = "compare", "n~1", "n", "--fail-above"
    assert "device time grew by more than 5%" in track.ctl(*gate, "5", status=3).stderr
    assert "passed" in track.ctl(*gate, "15%").stderr
    assert json.loads(track.ctl(*gate, "5", "--format", "json", status=3).stdout)
    assert "passed" in track.ctl("compare", "n", "n~1", "--fail-above", "5").stderr
    assert "nothing to compare" in track.ctl(*gate, "5", "--metric", "compile", status=1).stderr
    record(track, "n", other=55_000)
    assert "no kernel could be compared" in track.ctl(*gate, "5").stderr
    record(track, "n", other=55_000, status=7)
    assert "B failed" in track.ctl(*gate, "5", status=1).stderr
    track.workload("kernel=other launch=9", "--label", "n", "--timing", "off")
    assert "timing on" in track.ctl(*gate, "5", status=1).stderr


def test_several_sessions_a_side_show_the_noise_between_runs(track):
    for ns in 44_000, 56_000, 50_000, 55_000:
        record(track, "n", unsteady=ns, steady=50_000 if ns != 55_000 else ns)
    assert verdicts(track, "n~1", "n") == {"unsteady": "slower", "steady": "slower"}
    assert verdicts(track, "n~1..3", "n") == {"unsteady": "noise", "steady": "slower"}
    assert changes(track, "n~1,n~3", "n")["steady"]["sessions_a"] == 2


def test_baselines_on_other_gpus_are_left_out_or_named(track):
    older = [record(track, "n", k=100_000, env={"STANDIN_MODEL": "Older"}) for _ in range(2)]
    same = record(track, "n", k=50_000)
    record(track, "n", k=80_000)
    done = track.ctl("compare", "n~1..3", "n", "--fail-above=5", status=3)
    assert "sessions on other GPUs, such as Older 0, are left out: 2" in done.stderr
    assert [session in done.stdout for session in (same, *older)] == [True, False, False]
    record(track, "n", k=80_000, env={"STANDIN_MODEL": "Newer"})
    for sides, mixed in (("n~1..4", "n"), "A"), (("n~1", "n,n~2"), "B"):
        assert f"side {mixed} mixes kinds of GPU" in track.ctl("compare", *sides).stderr
    assert "GPU" not in track.ctl("compare", "n~3..4", "n").stderr


def test_more_kernels_need_a_larger_change(track):
    many = {f"k{i}": 50_000 for i in range(100)}
    record(track, "a", **many), record(track, "b", **many)
    alone = changes(track, "a", "b", "--kernel", "k0")["k0"]["noise_percent"]
    assert changes(track, "a", "b")["k0"]["noise_percent"] > 1.3 * alone
    assert "80 more rows left out" in track.ctl("compare", "a", "b").stdout


def test_a_failed_cut_or_running_session_is_no_implicit_baseline(track):
    good = record(track, "n", k=50_000)
    failed = record(track, "n", k=90_000, status=1)
    track.workload("kernel=k launch=5 sleep=500 raise=9", "--label", "n", status=-9)
    running = track.start_workload("kernel=k launch=5 pause=here", "--label", "n")
    reach(running, "here")
    record(track, "n", k=50_000)
    done = track.ctl("compare", "n~1", "n")
    assert f"A: session {good}" in done.stdout
    for reason in "failed", "is cut", "is running":
        assert f"is no baseline, because it {reason}" in done.stderr
    assert verdicts(track, failed, "n") == {"k": "faster"}
    resume(running), finish(running)


def test_the_environment_and_users_text_in_markdown(track):
    hostile = "a|b`c\\|<img src=x>\n@everyone"
    record(track, "a", "--tag", "commit=1", k=50_000)
    record(track, "b", "--tag", "commit=2", env={"TRITON_X": hostile}, k=60_000)
    differences = changes(track, "a", "b", metric="environment", scope="session", by="name")
    assert {name: (row["text_a"], row["text_b"]) for name, row in differences.items()} == {
        "tag commit": ("1", "2"),
        "TRITON_X": (None, hostile),
    }
    text = track.ctl("compare", "a", "b", "--format=markdown", "--fail-above=5", status=3).stdout
    assert text.startswith("**The comparison failed: device time grew")
    assert "| `TRITON_X` | - | `` a\\|b`c\\ \\|<img src=x>\\n@everyone `` |\n" in text


def test_two_labels_of_one_session(track):
    steps = "push=old kernel=takes_50000 launch=9 pop push=new launch=9 sync"
    track.workload(steps, "--label=j", "--timing=all")
    assert verdicts(track, "j/old", "j/new") == {"takes_50000": "noise"}


@pytest.mark.parametrize(
    ("arguments", "status", "words"),
    [
        ("a", 2, "takes A B"),
        ("a a", 1, "LABEL~1"),
        ("a~1 a", 1, "goes back only to ~0; record another run"),
        ("a a --metric speed", 2, "device, compile, size"),
        ("a a --fail-above nan", 2, "a percentage"),
        ("a a --format xml", 2, "csv, markdown"),
    ],
)
def test_bad_comparisons_get_one_line(track, arguments, status, words):
    track.workload("kernel=k launch=1", "--label", "a")
    assert words in track.refusal("compare", *arguments.split(), status=status)


@pytest.mark.unsanitized
def test_compile_time_names_the_stage_and_cache_hits_stay_out(track):
    source = """
        from triton.backends.nvidia.compiler import CUDABackend
        make_llir, delay = CUDABackend.make_llir, int(os.environ.get("DELAY", 0))
        CUDABackend.make_llir = lambda *args: (time.sleep(delay), make_llir(*args))[1]
        fill[(1,)](Tensor(), 5, BLOCK=64)
    """
    for label in "cold", "warm":
        run(track, source, "--label", label, env={"TRITON_CACHE_DIR": track.root / "cache"})
    run(track, source, "--label", "slow", "--cold", env={"DELAY": 4})
    row = changes(track, "cold", "slow", metric="compile")["fill"]
    assert (row["verdict"], row["stage"]) == ("slower", "llir")
    row = changes(track, "warm", "slow", metric="compile")["fill"]
    assert (row["verdict"], row["detail"]) == ("not compared", "no cold compile in A")
    for metric in "size", "registers", "spills":
        assert verdicts(track, "cold", "warm", metric=metric) == {"fill": "same"}
    track.ctl("compare", "cold", "slow", "--metric", "compile", "--fail-above", "20", status=3)


@pytest.mark.unsanitized
def test_a_new_autotune_winner_is_held_against_the_old(track):
    source = """
        import ctypes, cuda_driver
        winner, ns = int(os.environ["WINNER"]), int(os.environ["NS"])
        cuda_driver.library.standin_set_kernel_ns(ctypes.c_uint64(ns))
        times = iter([1.0, 2.0] if winner == 64 else [2.0, 1.0])
        measure = lambda call, quantiles: (call(), [next(times)] * 3)[1]
        configs = [triton.Config({"BLOCK": size}) for size in (64, 1024)]
        tuned = triton.autotune(configs, key=["n"], do_bench=measure)(fill)
        for part in "warmup", "steady":
            ctypes.CDLL(None).track_shim_label_push(part.encode())
            for _ in range(9):
                tuned[lambda meta: (4096 // meta["BLOCK"],)](Tensor(), 4096)
            ctypes.CDLL(None).track_shim_label_pop()
        cuda_driver.synchronize()
    """
    run(track, source, "--label=a", "--timing=all", env={"WINNER": 64, "NS": 50_000})
    run(track, source, "--label=b", "--timing=all", env={"WINNER": 1024, "NS": 60_000})
    for part in "", "/warmup", "/steady":  # the search itself is only in the warm-up
        row = changes(track, f"a{part}", f"b{part}")["fill"]
        assert (row["verdict"], row["constexprs"]["BLOCK"]) == ("slower", 1024)
        assert row["new_winner"]
        assert "new autotune winner" in row["detail"]
    assert changes(track, "a/steady", "b/steady", metric="autotune") == {}
    row = changes(track, "a", "b", metric="autotune")["fill"]
    assert [json.loads(row[side])["BLOCK"] for side in ("text_a", "text_b")] == [64, 1024]


@pytest.mark.unsanitized
@pytest.mark.parametrize("stage", ["ttir", "ttgir", "llir", "ptx"])
def test_a_diff_has_what_changed_and_no_locations(track, stage):
    ids = []
    for moved, value in (0, 1), (5, 1), (0, 77):
        source = (
            "\n" * moved
            + f"""
        @triton.jit
        def put(out):
            offsets{moved} = tl.arange(0, 64)
            tl.store(out + offsets{moved}, {value}.0)
        put[(1,)](Tensor())
        """
        )
        run(track, source, "--capture=ir")
        ids.append(track.rows("compiles")[0]["variant"][:8])
    same = track.ctl("show", ids[0], "--diff", ids[1], "--ir", stage)
    assert (same.stdout, "the two are the same" in same.stderr) == ("", True)
    lines = track.ctl("show", ids[1], "--diff", ids[2], "--ir", stage).stdout.splitlines()
    assert [line[0] for line in lines if line[0] in "-+"] == ["-", "+"]
    assert "--ir" in track.refusal("show", ids[0], "--diff", ids[1], status=2)
    assert "'nothing'" in track.refusal("show", ids[0], "--diff=nothing", "--ir", stage, status=1)


@pytest.mark.unsanitized
def test_a_diff_has_swapped_operands(track):
    ids = []
    for result in "x - y", "y - x":
        source = f"""
        @triton.jit
        def subtract(a, b):
            x, y = tl.load(a), tl.load(b)
            tl.store(a, tl.exp({result}))
        subtract[(1,)](Tensor(), Tensor())
        """
        run(track, source, "--capture=ir")
        ids.append(track.rows("compiles")[0]["variant"][:8])
    for stage in "ttir", "ttgir", "llir", "ptx":
        lines = track.ctl("show", ids[0], "--diff", ids[1], "--ir", stage).stdout.splitlines()
        assert ["sub" in line for line in lines if line[0] in "-+"] == [True, True], stage
