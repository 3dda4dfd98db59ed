"""trackctl ipc, on a case worked out by hand.

Two blocks of 48 threads, so of two warps each, run the scopes `load` and `sum`.

    block  warp  in grid  load                sum
    0      0     0        50 / 200 = 0.25     30 / 20 = 1.5
    0      1     1        50 / 400 = 0.125    30 / 40 = 0.75
    1      0     2        1001 / 1001 = 1     12 / 96 = 0.125
    1      1     3        60 / 120 = 0.5      7 / 0: unknown
"""

import json
from pathlib import Path

import pytest

EXPECTED = """\
core,cta,local_warp_id,global_warp_id,region_id,name,category,cycles,timestamp_ns,\
total_instruction_count,ipc
7,0,0,0,0,load,add,200,1000,50,0.25
7,0,0,0,1,sum,add,20,1200,30,1.5
7,0,1,1,0,load,add,400,1000,50,0.125
7,0,1,1,1,sum,add,40,1500,30,0.75
3,1,0,2,0,load,add,1001,2000,1001,1.0
3,1,0,2,1,sum,add,96,3001,12,0.125
3,1,1,3,0,load,add,120,2000,60,0.5
3,1,1,3,1,sum,add,0,2500,7,
"""


def scope(block, warp, name, ts, dur, kernel="add"):
    place = {"pid": f"{kernel} Core{3 if block else 7} CTA{block}", "tid": f"warp {warp} (line 0)"}
    return {"ph": "X", "name": name, "cat": kernel, "ts": ts, "dur": dur, **place}


SCOPES = [
    scope(1, 1, "sum", 2.5, 0),
    scope(0, 0, "sum", 1.2, 0.02),
    scope(0, 0, "load", 1, 0.2),
    scope(0, 1, "load", 1, 0.4),
    scope(1, 0, "load", 2, 1.001),
    scope(0, 1, "sum", 1.5, 0.04),
    scope(1, 0, "sum", 3.001, 0.096),
    scope(1, 1, "load", 2, 0.12),
]
HISTOGRAM = """\
warp_id,region_id,instruction,count
0,0,"LDG.E.64",20
0,1,"FADD",30
0,0,"IMAD",30
1,0,"LDG.E.64",50
1,1,"FADD",30
3,0,"LDG.E.64",60
3,1,"FADD",7
2,0,"LDG.E.64",1001
2,1,"FADD",12
"""
NAME = "kernel_a1b2c3_iter0_add_hist.csv"


def launch(name, digits, threads):
    return (
        f"CUTracer: CTX 0x0000000000000001 - LAUNCH - Kernel pc 0x0000000000000002 - Kernel name "
        f"{name} - kernel hash 0x{digits} - kernel launch id 0 - grid size 2,1,1 - block size "
        f"{threads},1,1 - nregs 16 - shmem 0 - cuda stream id 0\n"
    )


LOG = "CUTracer: start\n" + launch("other", "a1b2c30", 256) + launch("add", "a1b2c3", 48)


def command(track, scopes=SCOPES, histogram=HISTOGRAM, log=LOG, name=NAME, save=str.encode):
    trace = scopes if isinstance(scopes, str) else json.dumps({"traceEvents": scopes}, indent=1)
    for path, text in ("t.json", trace), (name, histogram), ("main.log", log):
        (track.root / path).write_bytes(save(text))
    return ["ipc", "--chrome-trace=t.json", f"--cutracer-trace={name}", "--cutracer-log=main.log"]


def test_two_regions_in_two_blocks(track):
    done = track.ctl(*command(track), "--output", "ipc.csv")
    assert (done.stdout, done.stderr) == ("", "")
    assert (track.root / "ipc.csv").read_text() == EXPECTED
    assert not track.directory.exists()


def test_a_trace_that_proton_wrote_on_an_h100(track):
    trace = Path(__file__).with_name("add.chrome_trace").read_text()
    lines = track.ctl(*command(track, trace)).stdout.splitlines()
    assert len(lines) == 9
    assert lines[1] == f"124,0,0,0,0,load,add,888,2,50,{50 / 888:.15g}"
    assert lines[4] == "124,0,1,1,1,store,add,64,902,30,0.46875"


def by_line(change):
    return "".join(
        change(line.replace('"', "").split(",")) + "\n" for line in HISTOGRAM.splitlines()
    )


SAME = {
    "crlf and bom": {"save": lambda text: text.replace("\n", "\r\n").encode("utf-8-sig")},
    "utf-16": {"save": lambda text: text.encode("utf-16")},
    "bare": {"histogram": by_line(",".join).rstrip()},
    "all quoted": {"histogram": by_line(lambda cells: ",".join(f'"{cell}"' for cell in cells))},
    "semicolons": {"histogram": "sep=;\n" + by_line(";".join).replace("1001", "1.001")},
    "tabs": {"histogram": by_line("\t".join)},
    "moved columns": {"histogram": by_line(lambda cells: ", ".join(reversed(cells)).upper())},
    "empty cells": {"histogram": HISTOGRAM.replace("\n", ",,\n") + ",,,,,\n\n"},
    "formatted": {"histogram": HISTOGRAM.replace("1001", '"1,001"').replace("30\n", "30.00\n")},
    "padded in the log": {"log": LOG.replace("0xa1b2c3 ", "0x0000000000A1B2C3 ")},
    "padded in the name": {"name": NAME.replace("a1b", "0000000000a1b")},
    "no hash, one kernel": {"name": "h.csv", "log": launch("_Z3addPf", "1", 64)},
    "a later launch": {
        "name": NAME.replace("iter0", "iter1"),
        "log": launch("add", "a1b2c3", 256) + LOG,
    },
    "other events": {"scopes": [*SCOPES, {"ph": "M", "pid": 0}, scope(0, 0, "x", 1, 9, "other")]},
}


@pytest.mark.parametrize("files", SAME.values(), ids=SAME)
def test_files_as_people_have_them_read_the_same(track, files):
    assert track.ctl(*command(track, **files)).stdout == EXPECTED


def test_the_hash_may_be_given(track):
    words = command(track, name="h.csv")
    assert "--kernel-hash from a1b2c30 (other), a1b2c3 (add)" in track.refusal(*words, status=1)
    for digits in "a1b2c3", "0x0000000000A1B2C3":
        assert track.ctl(*words, "--kernel-hash", digits).stdout == EXPECTED
    assert "hex digits" in track.refusal(*words, "--kernel-hash=xyz", status=2)


def test_warps_that_proton_did_not_sample_are_left_out_with_a_note(track):
    done = track.ctl(*command(track, [one for one in SCOPES if "warp 0" in one["tid"]]))
    assert [line.split(",")[3] for line in done.stdout.splitlines()[1:]] == ["0", "0", "2", "2"]
    assert "samples warps: 2" in done.stderr


WRONG = {
    "warp 3 (in block 1) has 1 scopes in the trace, but 2 regions": {"scopes": SCOPES[1:]},
    "warp 2 (in block 1) has 0 scopes": {"scopes": [one for one in SCOPES if "CTA0" in one["pid"]]},
    "but 0 regions": {"histogram": HISTOGRAM.partition("2,0,")[0]},
    "lacks region 1 of warp 2": {"histogram": HISTOGRAM.replace("2,1,", "2,2,")},
    "'load' and 'inner' overlap": {"scopes": [*SCOPES, scope(0, 0, "inner", 1.1, 0.01)]},
    "has warp 2 of block 0": {"scopes": [*SCOPES, scope(0, 2, "load", 1, 1)]},
    "has warp 0 of block 2": {"scopes": [*SCOPES, scope(2, 0, "load", 1, 1)]},
    "is of the kernel 'ad'": {"scopes": [scope(0, 0, "load", 1, 1, "ad")]},
    "async scope": {"scopes": [{**SCOPES[0], "cat": "async"}]},
    "event 1 lacks": {"scopes": [{**SCOPES[0], "dur": "soon"}]},
    "no event whose pid": {"scopes": [{"ph": "X", "pid": 0, "ts": 1, "dur": 1}]},
    "line 2 is not JSON": {"scopes": '{"traceEvents":\n[{'},
    "no launch of the kernel a1b2c3": {"log": launch("other", "ff", 32)},
    "no LAUNCH line": {"log": "nothing\n"},
    "no block size": {"log": LOG.rpartition("block size")[0]},
    "several block sizes": {
        "name": "kernel_a1b2c3_hist.csv",
        "log": LOG + launch("add", "a1b2c3", 256),
    },
    "no column count": {"histogram": HISTOGRAM.replace("count", "n")},
    "has no rows": {"histogram": HISTOGRAM.splitlines()[0]},
    "row 9: count is '1.00E+03'": {"histogram": HISTOGRAM.replace("1001", "1.00E+03")},
    "row 9: count is '1.000'": {"histogram": HISTOGRAM.replace("1001", "1.000")},
    "row 9: count is '-1'": {"histogram": HISTOGRAM.replace("1001", "-1")},
    "row 9 has more cells": {"histogram": HISTOGRAM.replace("1001", "1,001")},
    "row 10 has no count": {"histogram": HISTOGRAM[:-3]},
    "row 10 has a stray or unclosed quote": {"histogram": HISTOGRAM[:-6]},
    "is not text": {"save": lambda text: b"\0" + text.encode()},
}


@pytest.mark.parametrize("cause", WRONG)
def test_a_mismatch_names_its_cause_and_writes_nothing(track, cause):
    assert cause in track.refusal(*command(track, **WRONG[cause]), "-o", "ipc.csv", status=1)
    assert not list(track.root.glob("ipc*"))


def test_files_must_be_given_and_are_never_overwritten(track):
    words = command(track)
    assert "needs --cutracer-log" in track.refusal(*words[:-1], status=2)
    assert "check --cutracer-log" in track.refusal(*words, "--cutracer-log=none", status=1)
    assert "--cutracer-trace" in track.refusal(*words, "-o", f"./{NAME}", status=2)


def test_a_scopes_name_stays_text(track):
    named = [{**one, "name": '=cmd("a,b")'} for one in SCOPES]
    assert ',"\'=cmd(""a,b"")",add,' in track.ctl(*command(track, named)).stdout
