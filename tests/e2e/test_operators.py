"""--capture callsites and trackctl operators. PyTorch's operators are in tests/gpu."""

import re
from textwrap import dedent

import pytest
from synthetic import load_processes
from with_triton import run

pytestmark = pytest.mark.unsanitized

SOURCE = """
    import cuda_driver
    configs = [triton.Config({"BLOCK": 64})]
    wrapped = triton.autotune(configs, key=["n"])(triton.heuristics({"EXTRA": lambda _: 1})(fill))
    for _ in range(3):
        fill[(1,)](Tensor(), 5, BLOCK=64)  # plain
    for _ in range(4):
        wrapped[(1,)](Tensor(), 5)  # wrapped
    exec(compile("fill[(1,)](Tensor(), 5, BLOCK=64)", "a%b:c|d.py", "exec"))
    cuda_driver.launch(cuda_driver.function("foreign"), 2)
    cuda_driver.synchronize()
"""


def test_each_launch_has_the_users_line_and_one_operator(track):
    run(track, SOURCE, "--capture", "callsites", "--timing", "all")
    rows = track.query("--by", "callsite", "--kernel", "fill")
    assert {
        row["callsite"]: (row["operator"], row["backend"], row["launches"]) for row in rows
    } == {
        track.place_of("# plain"): ("fill", "triton", 3),
        track.place_of("# wrapped"): ("fill", "triton", 4),
        "a%b:c|d.py:1": ("fill", "triton", 1),
    }
    tree = track.rows("operators", "--backend", "triton")
    assert [(row["kind"], row["depth"], row["calls"], row["launches"]) for row in tree[:3]] == [
        ("line", 0, None, 4),
        ("operator", 1, 4, 4),
        ("kernel", 2, None, 4),
    ]
    assert tree[0]["device_total_ns"] == tree[2]["device_total_ns"] > 0
    assert tree == track.rows("operators", "--operator", "f*l")
    table = track.ctl("operators").stdout
    assert "\na%b:c|d.py:1 " in table
    assert "\n  > foreign " in table
    assert "--operator" in track.refusal("operators", "--operator", "absent", status=1)
    assert "triton, torch" in track.refusal("operators", "--backend", "jax", status=2)


def test_without_the_capture_there_is_no_call_site(track):
    run(track, SOURCE)
    assert track.counts(by="callsite") == {None: 10}
    assert "--capture callsites" in track.refusal("operators", status=1)


@pytest.mark.parametrize("callers", [1, 2])
def test_autograds_thread_has_the_line_of_backward_if_only_one_is_under_way(track, callers):
    (track.root / "torch.py").write_text(
        dedent("""
        import queue
        from cuda_driver import library
        began, ended = queue.SimpleQueue(), queue.SimpleQueue()
        def _engine_run_backward():
            began.put(None)
            ended.get()
        def evaluate(context, kernel, callers):
            library.cuCtxSetCurrent(context)
            [began.get() for _ in range(callers)]
            library.cuLaunchKernel(kernel, 1, 1, 1, 32, 1, 1, 0, None, None, None)
            [ended.put(None) for _ in range(callers)]
        """)
    )
    source = f"""
        import torch
        def step():
            torch._engine_run_backward()  # backward
        for _ in range({callers}):
            threading.Thread(target=step).start()
        threading.Thread(target=torch.evaluate, args=(context, function("k"), {callers})).start()
    """
    track.cuda(source, "--capture=callsites")
    line = track.place_of("# backward") if callers == 1 else None
    assert track.counts(by="callsite") == {line: 1}


def load_model(track, ranks=2):
    """Two lines call linear, which calls mm. The second also calls a chain of linear in linear."""

    def site(number, parent, name, calls):
        return {"number": number, "parent": parent, "operator_name": name, "calls": calls}

    sites = [{"number": number, "frame": {"file": "a.py", "line": number}} for number in (1, 2)]
    sites += [site(3, 1, "linear", 10), site(4, 3, "mm", 10), site(5, 2, "linear", 5)]
    sites += [site(6, 5, "linear", 5), site(7, 6, "mm", 5), site(8, 2, "untimed", 1)]
    # The call site, the launches, and the times of those that were timed.
    rows = [(4, 10, [10_000, 30_000]), (3, 10, [5000]), (7, 5, [100_000]), (1, 1, [250_000])]
    rows.append((8, 3, []))
    samples = [
        (number, ns, launches / len(times))
        for number, (_, launches, times) in enumerate(rows, 1)
        for ns in times
    ]
    numbers = range(1, len(rows) + 1)
    records = {
        "devices": {"number": 1, "backend": "hip", "ordinal": 0},
        "call_sites": sites,
        "functions": [{"number": number, "name": f"k{number}"} for number in numbers],
        "rows": [
            {"number": number, "function": number, "device": 1, "call_site": row[0]}
            for number, row in zip(numbers, rows)
        ],
        "counts": {"rows": numbers, "launches": [row[1] for row in rows]},
        "samples": dict(zip(("rows", "raw_ns", "weights"), zip(*samples)))
        | {"methods": [3] * len(samples)},
    }
    load_processes(track, [records | {"process": {"rank": rank}} for rank in range(ranks)])


def test_the_flat_summary_has_one_row_for_each_operator(track):
    load_model(track)
    fields = "calls", "launches", "device_total_ns", "share_percent", "device_per_call_ns"
    fields += "device_mean_ns", "device_min_ns", "device_max_ns", "samples"
    rows = {
        row["name"]: [row[name] for name in fields] for row in track.rows("operators", "--flat")
    }
    assert list(rows) == ["linear", "mm", "untimed"]
    assert rows["linear"] == pytest.approx(
        [30, 50, 1.5e6, 75, 50e3, 30e3, 5e3, 100e3, 8], rel=0.006
    )
    mean_ns = 1.4e6 / 30
    assert rows["mm"] == pytest.approx(
        [30, 30, 1.4e6, 70, mean_ns, mean_ns, 1e4, 1e5, 6], rel=0.006
    )
    assert rows["untimed"] == [2, 6, *[None] * 6, 0]
    [only] = track.rows("operators", "--flat", "--operator=mm")
    assert (only["name"], only["share_percent"]) == ("mm", pytest.approx(70))
    table = track.ctl("operators", "--flat").stdout
    print(table)
    assert re.search(r"^linear +30 +50 +1.50 ms +75", table, re.M)
    assert "--operator" in track.refusal("operators", "--flat", "--operator=absent", status=1)
    assert [row["kind"] for row in track.rows("operators")][:2] == ["line", "operator"]
