"""--capture callsites and trackctl operators. PyTorch's operators are in tests/gpu."""

import pytest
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
