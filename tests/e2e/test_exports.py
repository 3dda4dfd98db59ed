"""Exports, each read by the program that it is for."""

import contextlib
import gzip
import itertools
import json
import os
import pty
import signal
import subprocess
import sys
from collections import Counter
from pathlib import Path

import pytest
from harness import (
    HOSTILE,
    TRACKCTL,
    anonymous_kb,
    as_shown,
    finish,
    reach,
    resume,
    wait_until,
)
from recordings import EXAMPLE, record_hostile, record_many_rows, record_ranks
from synthetic import delimited, encode, load_processes
from with_triton import run

FORMATS = ["html", "perfetto", "tritonparse", "hatchet", "csv", "jsonl", "clickhouse"]
FORMATS += ["clickhouse-compiles"]


def export(track, name, *options, **keywords):
    return track.ctl("export", "--format", name, *options, errors="strict", **keywords)


def trace_events(track, *options):
    return json.loads(export(track, "perfetto", *options).stdout)["traceEvents"]


def parse_with_tritonparse(track, logs):
    """Its events, by the folder that it puts them in."""
    call = "unified_parse(sys.argv[1], out='parsed', overwrite=True)"
    source = f"import sys; from tritonparse.parse.utils import unified_parse; {call}"
    track.call([sys.executable, "-c", source, logs])
    parsed = {}
    for path in (track.root / "parsed").rglob("*.ndjson.gz"):
        lines = gzip.decompress(path.read_bytes()).splitlines()
        parsed.setdefault(path.parent.name, []).extend(map(json.loads, lines))
    return parsed


def of_type(events, name):
    return [event for event in events if event["event_type"] == name]


@pytest.mark.unsanitized
def test_tritonparse_maps_the_source_of_each_rank(track):
    for rank in range(2):
        source = f"for _ in range({rank + 2}): fill[(4,)](Tensor(), 100, BLOCK={32 << rank})"
        run(track, source, "--session=s", "--capture=ir", env={"RANK": rank})
    export(track, "tritonparse", "-o", "logs")
    parsed = parse_with_tritonparse(track, "logs")
    assert sorted(parsed) == ["rank_0", "rank_1"]
    line = int(track.place_of("tl.store").rpartition(":")[2])
    for rank in range(2):
        (compiled,) = of_type(parsed[f"rank_{rank}"], "compilation")
        payload = compiled["payload"]
        (ours,) = track.rows("compiles", f"--rank={rank}")
        assert (payload["metadata"]["hash"], payload["metadata"]["num_warps"]) == (
            ours["variant"],
            4,
        )
        source = payload["python_source"]
        assert "tl.store" in source["code"].splitlines()[line - source["start_line"]]
        mapped = payload["source_mappings"]["python"][str(line)]
        for stage, word in ("ttir", "tt.store"), ("ttgir", "tt.store"), ("ptx", "st.global"):
            text = payload["file_content"][f"fill.{stage}"].splitlines()
            assert any(word in text[int(number) - 1] for number in mapped[f"{stage}_lines"])
        (launches,) = of_type(parsed[f"rank_{rank}"], "launch_diff")
        assert launches["total_launches"] == rank + 2


def as_its_viewer_loads(events):
    """By the rules of processKernelData, in TritonParse's website/src/utils/dataLoader.ts."""
    kernels = {}
    for event in of_type(events, "compilation"):
        payload = event["payload"]
        if payload["metadata"].get("hash") and {"file_path", "file_content"} <= payload.keys():
            assert payload["file_path"].keys() == payload["file_content"].keys()
            assert all({"line", "name", "filename", "loc"} <= at.keys() for at in event["stack"])
            names = [file.rpartition(".")[0] for file in payload["file_path"]]
            name = names[0] if names else payload["metadata"]["name"]
            kernels[payload["metadata"]["hash"]] = {"name": name, "searches": [], **payload}
    for event in of_type(events, "launch_diff"):
        kernels[event["hash"]]["launches"] = event
    for event in of_type(events, "autotune_analysis"):
        for variant in {variant for group in event["possible_groups"] for variant in group}:
            kernels[variant]["searches"].append(event)
    return kernels


@pytest.mark.unsanitized
def test_tritonparses_viewer_has_each_kernel_with_its_search_and_arguments(track):
    source = """
        def bench(call, quantiles):
            call()
            return [next(times)] * 3
        times = iter([0.5, 0.25])
        configs = [triton.Config({"BLOCK": 32}), triton.Config({"BLOCK": 64}, num_warps=2)]
        tuned = triton.autotune(configs, key=["n"], do_bench=bench)(fill)
        for _ in range(3):
            tuned[(4,)](Tensor(), 100)
    """
    run(track, source, "--capture=ir,arguments", "--timing=all")
    trials = track.rows("autotune")
    winner, loser = (row["variant"] for row in trials)
    run(
        track,
        "for n in 7, 9: fill[(1,)](Tensor(), n, BLOCK=128)",
        "--capture=arguments",
        "--timing=all",
    )
    (plain,) = (row["variant"] for row in track.rows("compiles"))
    export(track, "tritonparse", "--all", "-o", "logs")
    events = parse_with_tritonparse(track, "logs")["parsed"]
    kernels = as_its_viewer_loads(events)
    assert {variant: kernel["name"] for variant, kernel in kernels.items()} == dict.fromkeys(
        [winner, loser, plain], "fill"
    )
    assert ("fill.ptx" in kernels[winner]["file_content"], kernels[plain]["file_content"]) == (
        True,
        {},
    )

    (search,) = kernels[loser]["searches"]
    assert search["winner_compilation_hash"] == winner
    varies = search["autotune_args_summary"]["autotune_configs"]["varies"]
    assert (varies["BLOCK"][loser]["value"], varies["num_warps"][winner]) == (32, 2)
    result = search["autotune_result"]
    assert result["best_config"].startswith("BLOCK: 64, num_warps: 2")
    assert result["configs_timings"][result["best_config"]] == [0.25]
    assert [len(search["launch_occurrence_ids"][kind]) for kind in ("benchmark", "winner")] == [
        2,
        3,
    ]
    for variant, n in (winner, 100), (plain, [7, 9]):
        assert kernels[variant]["launches"]["sames"]["extracted_args"]["n"]["value"] == n


def test_tritonparses_validator_takes_every_line_of_a_real_run(track):
    from tritonparse.validation.json_validator import validate_record

    track.ctl("import", EXAMPLE)
    done = export(track, "tritonparse")
    events = list(map(json.loads, done.stdout.splitlines()))
    assert len(as_its_viewer_loads(events)) == len(
        {row["variant"] for row in track.rows("compiles")}
    )
    assert len(of_type(events, "autotune")) == len(
        {row["search"] for row in track.rows("autotune")}
    )
    for event in of_type(events, "compilation") + of_type(events, "autotune") + events[-50:]:
        assert validate_record(event) == (True, [])
    launched = Counter(event["name"] for event in of_type(events, "launch"))
    assert launched == track.counts("--kernel=matmul,softmax")
    assert f"no place for: {track.session()['launches'] - launched.total():,}" in done.stderr


@pytest.mark.unsanitized
@pytest.mark.parametrize("timed", [True, False])
def test_proton_viewer_prints_the_tree_with_our_sums(track, timed):
    if timed:
        track.ctl("import", EXAMPLE)
    else:
        track.workload(
            "push=a kernel=k launch=7 pop push=a-b launch=1 push=a launch=2", "--timing=off"
        )
    done = export(track, "hatchet", "-o", "p.hatchet")
    viewer = Path(sys.executable).with_name("proton-viewer")
    printed = track.call([viewer, "-m", "count,time/ns" if timed else "count", "p.hatchet"]).stdout
    lines = [line.lstrip("│├└─ ").split() for line in printed.splitlines()]
    (root,) = (line for line in lines if line[-1:] == ["ROOT"])
    assert float(root[0]) == track.session()["launches"]
    if timed:
        rows = track.query("--by=label,variant")
        assert float(root[1]) == sum(row["device_total_ns"] for row in rows)
        (row,) = track.query("--label=after/softmax/n=4096")
        assert ["300.000", f"{row['device_total_ns']}.000", "softmax", "[COLUMNS=4096]"] in lines
    else:
        assert "rows with no device time" in done.stderr
        for node in ["7.000", "a"], ["3.000", "a-b"], ["2.000", "a"]:
            assert node in lines


def test_pandas_reads_csv_and_json_lines_plain_and_compressed(track):
    pandas = pytest.importorskip("pandas", reason="no pandas: ./dev test installs it")

    track.ctl("import", EXAMPLE)
    record_hostile(track)
    expected = track.counts("--all")
    (track.root / "query.csv").write_text(track.ctl("query", "--all", "--format=csv").stdout)
    (track.root / "query.jsonl").write_text(track.ctl("query", "--all", "--format=jsonl").stdout)
    for name in "rows.csv", "rows.csv.gz", "rows.jsonl", "rows.jsonl.zst":
        export(track, name.split(".")[1], "--all", "-o", name)
    for path in [*track.root.glob("rows.*"), *track.root.glob("query.*")]:
        if ".csv" in path.name:
            table = pandas.read_csv(path)
            assert "'=cmd()" in set(table.kernel)
            table["kernel"] = table.kernel.str.removeprefix("'")
        else:
            table = pandas.read_json(path, lines=True)
        assert table.groupby("kernel").launches.sum().to_dict() == expected
        assert table.device_total_ns.isna().sum() == len(HOSTILE)


def test_a_trace_has_each_ranks_labels_and_launches(track):
    record_ranks(track)
    events = trace_events(track)
    names = {e["pid"]: e["args"]["name"] for e in events if e["name"] == "process_name"}
    for rank in range(2):
        (pid,) = (pid for pid, name in names.items() if name.startswith(f"rank {rank}, job"))
        own = [event for event in events if event["pid"] == pid and "cat" in event]
        launches = [event for event in own if event["ph"] == "i"]
        assert Counter(event["name"] for event in launches) == track.counts(f"--rank={rank}")
        edges = {(e["args"]["label"], e["ph"]): e["ts"] for e in own if e["cat"] == "label"}
        assert {label for label, _ in edges} == {"job", "job/a", "job/b", "job/b/c"}
        for launch in launches:
            label = "job/a" if "fast" in launch["name"] else "job/b/c"
            assert edges[label, "B"] - 100 <= launch["ts"] <= edges[label, "E"] + 100
    chosen = trace_events(track, "--label=job/b", "--rank=1")
    assert Counter(e["name"] for e in chosen if e["ph"] == "i") == {"slow_takes_900000": 20}


def test_a_trace_has_each_timed_launch_and_each_twin_on_its_device(track):
    source = """
        on, long, short = stream(), function("long_takes_300000ns"), function("short_takes_2000ns")
        launch(long, 7, on=on)
        graph = instantiate(capture(on, lambda: (launch(short, 2, on=on), launch(long, on=on))))
        deadline = time.monotonic() + 60
        while library.standin_stamps_run() < 30 and time.monotonic() < deadline:
            replay(graph, on=on)
            time.sleep(0.005)
        synchronize()
    """
    track.cuda(source, "--timing=all")
    track.ctl("export", "--format=bundle", "-o", "run.bundle")
    track.ctl("delete", "--all")
    track.ctl("import", "run.bundle")
    events = trace_events(track)

    def slices(category, name=""):
        return [e for e in events if e.get("cat") == category and e["name"].startswith(name)]

    timed = slices("device", "long")
    samples = track.kernels()["long_takes_300000ns"]["samples"]
    assert [event["args"]["device_ns"] for event in timed] == [300_000] * samples != []
    for event in timed:
        assert event["args"]["launched_at_ns"] / 1000 - 0.125 <= event["ts"]
        assert event["args"]["start"].startswith("not measured")
    assert all(a["ts"] + a["dur"] <= b["ts"] for a, b in itertools.pairwise(timed))

    twins, nodes = slices("device replay"), slices("device node")
    assert len(nodes) == 3 * len(twins) > 0
    for twin, own in zip(twins, zip(*[iter(nodes)] * 3)):
        assert [node["dur"] for node in own] == pytest.approx([2, 2, 300], abs=0.2)
        edges = [twin["ts"], *(n["ts"] + n["dur"] * end for n in own for end in (0, 1))]
        assert edges == sorted(edges)
        assert edges[-1] <= twin["ts"] + twin["dur"]
    chosen = trace_events(track, "--kernel=short*")
    assert Counter(e["cat"] for e in chosen if e.get("cat", "").startswith("device")) == {
        "device replay": len(twins),
        "device node": 2 * len(twins),
    }


def test_a_trace_of_a_running_session_has_what_has_come(track):
    job = track.start_workload("kernel=k launch=500 sleep=100 pause=here")
    reach(job, "here")
    wait_until(lambda: track.session()["launches"] == 500, "the launches have come")
    assert sum(event["ph"] == "i" for event in trace_events(track)) == 500
    resume(job)
    finish(job)


def test_a_trace_too_large_for_a_browser_is_announced_before_it_is_written(track):
    launches = 3_000_001
    ones = encode("TimelineRun", start_ns=5, unit_ns=1)
    ones += b"".join(delimited(field, b"\1" * launches) for field in (3, 4))  # rows and deltas
    counts = {"rows": [1], "launches": [launches]}
    load_processes(track, [{"rows": {"number": 1}, "counts": counts, "timeline": ones}])
    client = track.start([TRACKCTL, "export", "--format=perfetto"])
    note = client.stderr.readline()
    client.kill()
    client.communicate()
    assert all(words in note for words in ("3,000,001 launches", "--window", ".pftrace"))


def test_pages_lose_and_repeat_nothing(track):
    record_many_rows(track, "--label=first")
    record_many_rows(track, "--label=second")
    rows = list(map(json.loads, export(track, "jsonl", "--all").stdout.splitlines()))
    assert len({(row["process"], row["row"]) for row in rows}) == len(rows) == 20_000
    assert export(track, "csv", "--all").stdout.count("process,row,") == 1
    events = [event for event in trace_events(track, "--all") if event["ph"] == "i"]
    assert sum(event["args"].get("missed", 1) for event in events) == 60_000


def peak_kb(process):
    return int(Path(f"/proc/{process.pid}/status").read_text().partition("VmHWM:")[2].split()[0])


@pytest.mark.unsanitized
def test_memory_does_not_grow_with_the_session(track):
    track.start_daemon()
    peaks = []
    for rounds in 25, 250:
        track.workload("kernel=k " + "launch=20000 sleep=25 " * rounds, "--timing=off")
        # Ingest leaves free memory behind, and so does each thread that happens to serve a page.
        track.stop_daemon()
        daemon = track.start_daemon(env={"MALLOC_ARENA_MAX": 1})
        session = track.session()
        command = [TRACKCTL, "export", "--format=perfetto"]
        with subprocess.Popen(command, env=track.environment(), stdout=subprocess.PIPE) as client:
            launches = peak = 0
            while block := client.stdout.readlines(1 << 22):
                launches += sum(b'"cat":"kernel"' in line for line in block)
                if (
                    block[-1].endswith(b",\n")
                    and launches < rounds * 19000 - session["timeline_missed"]
                ):
                    peak = max(peak, peak_kb(client) + anonymous_kb(daemon.pid))
        assert launches == rounds * 20000 - session["timeline_missed"]
        peaks.append(peak)
    assert 0 < peaks[1] < peaks[0] + 16_000  # a look may or may not catch the daemon with a page


def test_hostile_text_stays_text(track):
    record_hostile(track)
    shown = set(map(as_shown, HOSTILE))
    events = trace_events(track)
    for category in "kernel", "compile", "stage":
        assert len({event["name"] for event in events if event.get("cat") == category}) == len(
            shown
        )
    assert {event["name"] for event in events if event.get("cat") == "compile"} == shown
    for name in FORMATS:
        done = export(track, name)
        assert "\x1b" not in done.stderr
        assert name == "csv" or "\x1b" not in done.stdout
    assert "\\u001b" not in export(track, "hatchet").stdout
    before = set(track.root.rglob("*"))
    export(track, "tritonparse", "-o", "logs")
    folder, log = sorted(set(track.root.rglob("*")) - before)
    assert (log.parent, log.name.isascii(), " " in log.name) == (folder, True, False)
    logged = of_type(map(json.loads, log.read_text().splitlines()), "compilation")
    assert {event["payload"]["metadata"]["name"] for event in logged} == shown


@pytest.mark.parametrize("name", FORMATS)
def test_a_wrong_selection_or_path_is_one_line_and_no_file(track, name):
    track.workload("kernel=k launch=1")
    for words, status, cause in (
        (["--label=other", "-o", "out"], 1, "no session"),
        (["--kernel=j", "-o", "out"], 1, "the nearest are 'k'"),
        (["--rank=3", "-o", "out"], 1, "has rank 3"),
        (["-o", "out/of/reach"], 1, "No such file"),
        (["-o", "out.xz"], 2, ".gz or .zst"),
    ):
        assert cause in track.refusal("export", "--format", name, *words, status=status)
    assert not list(track.root.glob("out*"))


def test_a_kernel_that_was_never_compiled_can_be_chosen(track):
    track.ctl("import", EXAMPLE)
    for name in FORMATS:
        written = export(track, name, "--kernel=nvjet*").stdout
        assert "num_warps" not in written
        assert ("nvjet" in written) == (name not in ("tritonparse", "clickhouse-compiles"))


@pytest.mark.parametrize("ending", ["", ".gz", ".zst"])
def test_a_failed_write_leaves_the_old_file(track, ending):
    track.ctl("import", EXAMPLE)
    path = track.root / f"trace.json{ending}"
    path.write_text("old")
    limited = ["prlimit", "--fsize=9000", TRACKCTL, "export", "--format=perfetto", "-o", path]
    assert "File too large" in track.call(limited, status=1).stderr
    assert [file.read_text() for file in track.root.glob("trace*")] == ["old"]


def test_an_interrupted_export_leaves_no_file(track):
    track.workload("kernel=k " + "launch=20000 sleep=25 " * 40, "--timing=off")
    client = track.start([TRACKCTL, "export", "--format=perfetto", "-o", "trace.json.gz"])
    wait_until(lambda: list(track.root.glob("trace*")), "it has begun to write")
    with track.daemon_paused():
        client.send_signal(signal.SIGTERM)
        client.communicate()
    left = [path.name for path in track.root.glob("trace*")]
    assert left == ([] if client.returncode == -signal.SIGTERM else ["trace.json.gz"])


def test_progress_is_shown_on_a_terminal_alone(track):
    record_many_rows(track)
    assert "exporting" not in export(track, "csv", "-o", "rows.csv").stderr
    terminal, ours = pty.openpty()
    command = [TRACKCTL, "export", "--format=csv", "-o", track.root / "rows.csv"]
    subprocess.run(command, env=track.environment(), stderr=ours, check=True)
    os.close(ours)
    shown = ""
    with contextlib.suppress(OSError):  # how a terminal says that nothing more will come
        while piece := os.read(terminal, 65536):
            shown += piece.decode()
    os.close(terminal)
    assert "\rtrackctl: exporting rows: " in shown
    assert "  \rsession " in shown
