"""How `why` and `compiles` show every compiler's time, from records with known times."""

import itertools
from collections import Counter
from datetime import datetime, timezone

import pytest
from harness import HOSTILE, as_shown
from synthetic import load_processes, values

S = 10**9
STACK = [
    {"file": "/job/train.py", "line": 7},
    {"file": "/env/lib/python3.12/site-packages/transformers/utils.py", "line": 3030},
    {"file": "/env/lib/python3.12/site-packages/torch/_dynamo/x.py", "line": 1, "in_library": 1},
]
SHAPE = "0/0: tensor 'x' size mismatch at index 1. expected 16, actual 57"
numbers = itertools.count(1)


def timed(start, end, **fields):
    known = {"number": next(numbers), "started_ns": int(start * S), "thread": 1}
    return known | {"duration_ns": end and int((end - start) * S)} | fields


def stall(compiler, start, end, **fields):
    return timed(start, end, **{"compiler": compiler, "outcome": int(end is not None), **fields})


def head(frame, start, end, **fields):
    place = {"file": "/job/model.py", "line": 12}
    known = {"frame": frame, "name": "forward", "place": place, "stack": STACK}
    return stall("dynamo", start, end, **known | fields)


def triton(kernel, start, end, **fields):
    variant = {"id": f"{next(numbers):064x}", "kernel": kernel, "constexprs": values(XBLOCK="8")}
    compiled = timed(start, end, outcome=1, variant=variant["id"], **fields)
    return {"variants": variant, "compiles": compiled}


def seconds(track, *arguments, by="compiler"):
    sums = Counter()
    for row in track.rows("why", *arguments):
        sums[row[by]] += (row["blocked_ns"] or 0) + (row["trials_ns"] or 0)
    return {key: ns / S for key, ns in sums.items()}


@pytest.fixture
def recompiled(track):
    """A frame is compiled, and then again for a shape, with four workers side by side."""
    graph_break = {"reason": "print()\nmore", "frame": {"file": "/job/model.py", "line": 15}}
    parent = {
        "labels": [{"number": 1, "name": "long"}, {"number": 2, "name": "steady"}],
        "label_changes": {"labels": [1, 2], "at_ns": [20 * S, 60 * S]},
        "stalls": [
            stall("dynamo", 1, 2, step="import"),
            head("0/0", 2, 12, graph_breaks=graph_break, cache_hits=1, cache_misses=0),
            stall("aot_autograd", 4, 11, frame="0/0"),
            stall("inductor", 5, 11, frame="0/0"),
            head("0/1", 20, 40, label=1, reason=SHAPE),
            stall("aot_autograd", 23, 39, frame="0/1", label=1),
            stall("inductor", 25, 38, frame="0/1", label=1),
            stall("inductor", 41, 44, frame="0/1", label=1, step="autotuning"),
            stall("inductor", 45, 46, frame="0/1", label=1, step="graph recording"),
        ],
        "tunings": timed(42, 44, kernel="triton_poi_0", tuner="inductor", label=1),
        **triton("triton_poi_0", 6, 8),
    }
    workers = [triton(f"triton_poi_{n}", 30, 34) for n in range(4)]
    return load_processes(track, [parent, *workers])


def test_nested_compilers_and_a_pool_add_up_to_the_time_waited(track, recompiled):
    assert seconds(track) == {"dynamo": 8, "aot_autograd": 4, "inductor": 15, "triton": 8}
    assert seconds(track, by="frame") == {None: 1, "0/0": 10, "0/1": 24}
    assert seconds(track, "--label", "job/long", by="step") == {
        None: 22,
        "autotuning": 1,
        "graph recording": 1,
    }
    assert {row["all_causes_ns"] for row in track.rows("why", "--limit=1")} == {35 * S}
    totals = {row["compiler"]: row for row in track.rows("compiles", "--by", "compiler")}
    assert (totals["triton"]["compile_ns"], totals["triton"]["blocked_ns"]) == (18 * S, 6 * S)
    assert totals["inductor"]["compile_ns"] == totals["inductor"]["blocked_ns"] == 15 * S
    assert [totals[name]["compiles"] for name in ("dynamo", "inductor", "triton")] == [2, 2, 5]


def test_tritons_compiles_sit_under_the_frame_that_caused_them(track, recompiled):
    rows = track.rows("why", "--compiler", "triton", "--label", "job/long")
    fields = "frame", "frame_name", "argument", "change", "blocked_ns", "last_callsite"
    assert Counter(tuple(row[field] for field in fields) for row in rows) == {
        ("0/1", "forward", "x.shape[1]", "shape", S, "/job/train.py:7"): 4,
        ("0/1", "forward", "x.shape[1]", "autotune", None, "/job/train.py:7"): 1,
    }
    assert [row["frame"] for row in track.rows("compiles")] == ["0/0"] + ["0/1"] * 4


def test_the_table_has_a_row_and_a_split_for_each_frame(track, recompiled):
    table = track.ctl("why", env={"COLUMNS": "200"}).stdout
    lines = [" ".join(line.split()) for line in table.splitlines()]
    assert lines[2].startswith(
        "forward (0/1) x.shape[1] shape torch.compile 1 24.0 s 16 -> 57 train.py:7 job/long"
    )
    assert lines[3].startswith("forward (0/0) - first use torch.compile 1 10.0 s - train.py:7")
    assert lines[4].startswith("- - first use dynamo: import 0 1.00 s")
    assert lines[5] == "Total: 35.0 s"
    assert lines[-3:] == [
        "forward (0/1) 4.00 s 3.00 s 9.00 s 4.00 s 3.00 s 1.00 s - - model.py:12",
        "forward (0/0) 3.00 s 1.00 s 4.00 s 2.00 s - - 1 1 model.py:12",
        "forward (0/0) has a graph break at model.py:15: print()",
    ]


def test_compiles_shows_other_compilers_only_when_asked(track, recompiled):
    def compilers(*arguments):
        return Counter(row["compiler"] for row in track.rows("compiles", *arguments))

    assert compilers() == compilers("--compiler=triton") == {"triton": 5}
    some = compilers("--compiler=dynamo,nvcc", "--compiler=inductor")
    assert some == {"dynamo": 3, "inductor": 4}
    assert compilers("--compiler=all").total() == 14
    last = track.rows("compiles", "--compiler=dynamo")[-1]
    assert (last["compile_ns"], last["elapsed_ns"], last["reason"]) == (4 * S, 20 * S, SHAPE)
    for command in "why", "compiles":
        assert "no compiler 'nvtrc'" in track.refusal(command, "--compiler=xla,nvtrc", status=2)


def test_a_window_has_only_its_own_part_of_a_stall(track, recompiled):
    def window(start, end):
        ends = (datetime.fromtimestamp(recompiled / S + at, timezone.utc) for at in (start, end))
        return "--window", "..".join(end.isoformat() for end in ends)

    assert seconds(track, *window(28, 31)) == pytest.approx({"inductor": 2, "triton": 1}, abs=1e-3)
    assert sum(row["compiles"] for row in track.rows("why", *window(32, 33))) == 0
    track.ctl("why", "--fail-on-compile", *window(32, 33), status=3)
    track.ctl("why", "--fail-on-compile", *window(47, 90))


def test_fail_on_compile(track, recompiled):
    failed = track.ctl("why", "--fail-on-compile", "--limit=1", "--sort=+blocked", status=3)
    assert "2 more rows left out" in failed.stdout
    assert "something compiled or loaded" in failed.stderr
    track.ctl("why", "--fail-on-compile", "--format=json", "--label=job/long", status=3)
    assert track.ctl("why", "--fail-on-compile", "--label=job/steady").stderr == ""
    track.ctl("why", "--fail-on-compile", "--compiler=nvrtc")
    track.ctl("why", "--fail-on-compile", "--label=job/stedy", status=1)
    load_processes(track, [{"stalls": stall("dynamo", 1, 2, step="import")}], name="idle")
    assert "import" in track.ctl("why", "--fail-on-compile", "--label=idle").stdout


def test_threads_side_by_side_share_the_wait(track):
    stalls = [stall("nvrtc", 1, 5, thread=1, name="a.cu"), stall("nvrtc", 3, 7, thread=2, name="b")]
    load_processes(track, [{"stalls": [*stalls, stall("xla", 6, 9, thread=3, name="jit_f")]}])
    assert seconds(track, by="kernel") == {"a.cu": 3, "b": 2, "jit_f": 3}
    assert [row["compile_ns"] / S for row in track.rows("compiles", "--compiler=all")] == [4, 4, 3]


def test_a_compiler_child_is_charged_to_its_parent_even_without_an_end(track):
    parent = {
        "process": {"rank": 3},
        "labels": {"number": 1, "name": "warmup"},
        "label_changes": {"labels": [1], "at_ns": [S]},
        "stalls": stall("ninja", 2, 10, name="ops", label=1, stack=STACK),
    }
    ended = {"stalls": stall("nvcc", 3, 6, name="a.cu")}
    killed = {"stalls": stall("nvcc", 20, None, name="b.cu"), "ending": None}
    killed["clock"] = {"monotonic_ns": 24 * S, "unix_ns": 1}
    outliving = {"stalls": stall("nvcc", 99, 150, name="c.cu")}
    load_processes(track, [parent, ended, killed, outliving])
    rows = track.rows("why", "--rank=3", "--label=job/warmup")
    assert [(r["kernel"], r["blocked_ns"], r["unfinished"], r["last_callsite"]) for r in rows] == [
        ("ops", 5 * S, 0, "/job/train.py:7"),
        ("b.cu", 4 * S, 1, None),
        ("a.cu", 3 * S, 0, "/job/train.py:7"),
        ("c.cu", S, 0, None),
    ]
    assert ">4.00 s" in track.ctl("why").stdout
    [row] = track.rows("compiles", "--compiler=nvcc", "--kernel=b.cu")
    assert (row["status"], row["compile_ns"]) == ("unfinished", None)


def test_kernels_are_tied_through_a_row_of_compilers(track):
    functions = [("_Z4copyPf", "cubin"), ("scale", "cubin"), ("jitted", "ptx"), ("other", "else")]
    records = {
        "functions": [
            {"number": number, "name": name, "binary_digest": digest}
            for number, (name, digest) in enumerate(functions, 1)
        ],
        "stalls": [
            stall("nvvm", 1, 2, name="module", binary_digest="lto"),
            stall("nvjitlink", 2, 4, input_digest="lto", binary_digest="cubin"),
            stall("driver", 4, 7, input_digest="ptx"),
            *(stall("nvrtc", n, n + 1, name="k.cu", binary_digest=f"{n // 2}") for n in (7, 8, 9)),
        ],
    }
    load_processes(track, [records])
    rows = track.rows("why")
    assert [(r["compiler"], r["source"], r["kernel_names"], r["change"]) for r in rows] == [
        ("driver", None, ["jitted"], "first use"),
        ("nvjitlink", None, ["copy(float*)", "scale"], "first use"),
        ("nvvm", "module", ["copy(float*)", "scale"], "first use"),
        *(("nvrtc", "k.cu", None, change) for change in ("first use", "recompile", "repeated")),
    ]
    assert seconds(track, "--kernel=scale") == {"nvjitlink": 2, "nvvm": 1}
    assert seconds(track, "--kernel=module") == {"nvvm": 1}


GUARDS = {
    "tensor 'L['x']' size mismatch at index 0. expected 4, actual 8": ("x.shape[0]", "shape"),
    "1/0: tensor 'kw['m']' stride mismatch at index 2. expected 1, actual 8": (
        "kw['m'].stride(2)",
        "stride",
    ),
    "1/0: tensor 'x' dtype mismatch. expected Float, actual Double": ("x", "dtype"),
    "1/0: tensor 'x' rank mismatch. expected 2, actual 3\nUser stack:": ("x", "rank"),
    "1/0: tensor 'w' requires_grad mismatch. expected requires_grad=0": ("w", "requires_grad"),
    "1/0: n == 3                 # return x * n  # a.py:4 in f": ("n", "value"),
    "L['self'].training == True": ("self.training", "value"),
    "1/0: len(xs) == 2  # for x in xs": ("xs", "length"),
    "1/0: ___check_type_id(n, 94), type=<class 'int'>": ("n", "type"),
    "1/0: ___check_obj_id(G['act'], 140)": ("act", "object"),
    "1/0: GLOBAL_STATE changed: grad_mode ": ("grad_mode", "global state"),
    "1/0: mask is None  # if mask is None": ("mask", "no longer None"),
    "1/1: 2 <= L['x'].size()[0] <= 64  # a.py:3": ("x.shape[0]", "shape"),
    "1/0: not ___dict_contains('k', d)": (None, "guard"),
    "tensor '": (None, "guard"),
    "L['" * 400: (None, "guard"),
    "": (None, "recompile"),
}


def test_a_guard_names_its_argument(track):
    heads = [head(f"{n}/1", n, n + 1, reason=reason) for n, reason in enumerate(GUARDS, 1)]
    load_processes(track, [{"stalls": heads}])
    assert {r["reason"]: (r["argument"], r["change"]) for r in track.rows("why")} == GUARDS


STRINGS = {
    "0/0: mode == 'x; y'  # if mode == 'x; y'": ("mode", "'x; y'"),
    "0/0: s == 'a # b'; n == 3": ("s", "'a # b'"),
    "0/0: s == \"it's; so\"  # it's": ("s", '"it\'s; so"'),
    "0/0: s == 'a\\'; \"b'; n == 3": ("s", "'a\\'; \"b'"),
    "0/0: s == ('a; b', 'c')  # d": ("s", "('a; b', 'c')"),
    "0/0: n == 3  # it's; m == 'a'": ("n", "3"),
    "0/0: tensor 'd['a; b']' rank mismatch. expected 2, actual 3; s == 'a'": ("d['a; b']", "2"),
}


def test_a_guard_keeps_its_strings_whole(track):
    heads = [head(f"{n}/1", n, n + 1, reason=reason) for n, reason in enumerate(STRINGS, 1)]
    load_processes(track, [{"stalls": heads}])
    assert {r["reason"]: (r["argument"], r["last_before"]) for r in track.rows("why")} == STRINGS


def test_a_lazy_backward_the_recompile_limit_and_ids_that_start_anew(track):
    stalls = [
        head("0/0", 1, 2, name="old"),
        head("0/0", 3, 4),
        stall("inductor", 5, 8, frame="0/0", step="backward", thread=2),
        head("0/8", 9, 10, reason=SHAPE, at_recompile_limit=True, outcome=3),
    ]
    load_processes(track, [{"stalls": stalls}])
    assert seconds(track, by="kernel") == {"old": 1, "forward": 5}
    assert seconds(track, by="change") == {"first use": 5, "recompile limit": 1}
    assert "forward (0/8) reached the recompile limit" in track.ctl("why").stdout


def test_hostile_names_and_times(track):
    texts = [text.encode(errors="surrogateescape") for text in HOSTILE]
    stalls = [
        head(text, n, n + 1, name=text, reason=text, graph_breaks={"reason": text})
        for n, text in enumerate(texts)
    ]
    stalls += [stall("xla", 50, 51) | {"started_ns": 2**64 - 1, "duration_ns": 2**64 - 1}]
    load_processes(track, [{"stalls": stalls}])
    assert {row["kernel"] for row in track.rows("why")} == {None, *map(as_shown, HOSTILE)}
    assert sum(seconds(track).values()) == len(HOSTILE)
    for command in "why", "compiles":
        assert "\x1b" not in track.ctl(command, "--compiler=all", errors="strict").stdout
    assert "\x1b" not in track.ctl("why", errors="strict").stdout


@pytest.mark.unsanitized
def test_a_hundred_thousand_stalls_that_all_overlap(track):
    """Comparing them in pairs would outlast the client's patience."""
    ends = [(1 + n / 10**4, 50 + n / 10**4) for n in range(1000)]
    workers = [
        {"stalls": [stall("nvrtc", *pair, thread=n % 500, name="k") for n, pair in enumerate(ends)]}
        for _ in range(100)
    ]
    load_processes(track, [{}, *workers])
    assert seconds(track) == {"nvrtc": pytest.approx(49.0999)}
    assert sum(row["compiles"] for row in track.rows("why")) == 100_000
