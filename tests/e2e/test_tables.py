"""Tables for people: what they keep when they are narrow, and their colours."""

import itertools
import os
import pty
import re
import subprocess
from collections import Counter

import pytest
from harness import ROOT, Track
from recordings import EXAMPLE, import_real, record_hostile

BUNDLES = sorted([*ROOT.glob("tests/recordings/*.bundle"), *ROOT.glob("docs/examples/*.bundle")])
FIRST_FIGURE = re.compile(
    r"  (LAUNCHES|CALLS|COMPILES?|BLOCKED|DYNAMO|WALL|SHARE|"
    r"A(?=  +B  +CHANGE)|CONFIGS|TOOK)(?=  |$)"
)
END_OF_TABLE = re.compile(
    r"$|Total: |Autotuning trials: |[\d,]+ more rows? left|\S.* \(\d+/\d+\) \w"
)


@pytest.fixture(scope="module")
def real():
    track = Track()
    track.ctl("import", *BUNDLES)
    yield track
    track.close()


def show(track, width, *arguments):
    return track.ctl(*arguments, env={"COLUMNS": width}).stdout


def identities(output):
    """For each table, what each row says of itself apart from its figures, and the lines."""
    tables = []
    heading = None
    for line in output.splitlines():
        if re.fullmatch(r"[A-Z\d #+/x-]+", line) and (figure := FIRST_FIGURE.search(line)):
            heading, end, group = line, figure.end(), None
            tables.append(([], [line]))
        elif heading and ((len(line) < end and END_OF_TABLE.match(line)) or "  " not in line[1:]):
            is_group = heading.startswith("  ") and not END_OF_TABLE.match(line)
            heading, group = (heading, line) if is_group else (None, None)
        elif heading:
            later = re.finditer(r"(?<=  )(VARIANT|SOURCE|DEFINED AT)|PID(?=  |$)", heading[end:])
            ids = [line[end + found.start() :].split()[0] for found in later]
            name = line[max(heading.find("KERNEL"), 0) :]
            indent = len(name) - len(name.lstrip())  # a kernel in a graph is not the one outside
            tables[-1][0].append(((group, indent), *line[:end].rsplit("  ", 1)[0].split(), *ids))
            tables[-1][1].append(line)
    return tables


def check_apart(track, width, *arguments):
    """Returns the number of rows."""
    output = show(track, width, *arguments)
    tables = identities(output)
    for rows, lines in tables:
        assert [row for row, count in Counter(rows).items() if count > 1] == [], output
        assert max(map(len, lines)) <= width, output
    return sum(len(rows) for rows, _ in tables)


@pytest.mark.parametrize("width", [80, 100, 160])
def test_no_two_rows_of_a_recording_read_alike(real, width):
    sessions = real.rows("sessions", "--all")
    assert len(sessions) > len(BUNDLES)
    for session, other in zip(sessions, sessions[1:] + sessions[:1]):
        one = f"--session={session['session']}"
        for command in ["query"], ["why"], ["summary"], ["autotune"]:
            check_apart(real, width, *command, one, "--limit=0")
        check_apart(real, width, "query", "--kind=copy,fill,sync", one, "--limit=0")
        check_apart(real, width, "why", "--compiler=all", one, "--limit=0")
        compiles = check_apart(real, width, "compiles", one, "--limit=0")
        assert compiles == len(real.rows("compiles", one))
        assert check_apart(real, width, "query", one, "--trials", "--limit=0") > 0
        assert check_apart(real, width, "query", one) > 0
        check_apart(real, width, "compare", session["label"], other["label"], "--limit=0")
    for pair in ["before", "after"], ["eager-a", "eager-b"]:
        assert check_apart(real, width, "compare", *pair, "--limit=0") > 20


def test_rows_go_under_their_labels_with_the_constexprs_that_differ(real):
    table = show(real, 100, "query", "--label=tut03")
    assert 'In every row of matmul_kernel: GROUP_SIZE_M=8 ACTIVATION=""\n' in table
    assert table.count("GROUP_SIZE_M") == 1
    assert "BM=BLOCK_SIZE_M" in table
    assert re.search(
        r"^tut03/matmul-performance-fp16/Triton/M=4096,N=4096,K=4096\n"
        r"  matmul_kernel +BM=128 BN=256 BK=64 .* 439 ",
        table,
        re.MULTILINE,
    )
    assert "nvjet_sm90_hsh_256x128_64x4_1x2_h_bz_coopA_NNT" in table
    wide = show(real, 160, "summary", "--label=tut03")
    assert "/matmul-performance-fp16/Triton/M=4096,N=4096,K=4096 " in wide


def test_a_pipe_keeps_each_rows_label_on_its_line(real):
    table = real.ctl("query", "--label=tut03").stdout
    assert re.search(
        r"^tut03/\S+/M=4096,N=4096,K=4096 +matmul_kernel +BLOCK_SIZE_M=128", table, re.M
    )


def test_a_cut_name_keeps_its_suffix_or_its_functor(real):
    table = show(real, 80, "query", "--label=train-a", "--by=kernel", "--limit=0")
    shown = [line.split()[0] for line in table.splitlines() if line.startswith("triton_")]
    whole = [name for name in real.kernels("--label=train-a") if name.startswith("triton_")]
    assert sum(".." in name for name in shown) > 5
    assert {re.search(r"\d+$", name)[0] for name in shown} == {n.split("_")[-1] for n in whole}
    assert re.search(r"^multi_te.*\.\..*FusedAdamMathFunctor", table, re.MULTILINE)


@pytest.mark.parametrize("width", [50, 100])
def test_names_that_differ_anywhere_are_told_apart(track, width):
    names = [f"{'k' * at}j{'k' * (150 - at)}" for at in range(0, 150, 7)]
    track.workload(" ".join(f"kernel={name} launch=1" for name in names), "--timing=off")
    assert check_apart(track, width, "query") == len(names)


def test_rows_with_one_short_name_are_numbered(track):
    track.workload("kernel=_Z1fi launch=1 kernel=_Z1fl launch=1 kernel=g launch=1", "--timing=off")
    table = track.ctl("query", "--by=kernel").stdout
    assert "# numbers rows that read alike" in table
    assert sorted(row[1:] for row in identities(table)[0][0]) == [
        ("f", "1"),
        ("f", "2"),
        ("g", "-"),
    ]


@pytest.mark.parametrize("width", [1, 30, 80])
def test_any_text_can_be_cut(track, width):
    record_hostile(track)
    for command in "query", "compiles", "why", "summary":
        output = track.ctl(command, env={"COLUMNS": width}, errors="strict").stdout
        assert "\x1b" not in output


def test_trials_fold_into_one_line(real):
    rows = real.query("--label=before")
    trials = [row for row in rows if row["label"].endswith("/autotune")]
    assert (len(trials), len(rows)) == (12, 23)
    table = show(real, 160, "query", "--label=before")
    assert "/autotune" not in table
    assert (
        f"Autotuning trials: {sum(row['launches'] for row in trials):,} launches, 829 ms" in table
    )
    assert check_apart(real, 160, "query", "--label=before") == 11
    assert check_apart(real, 160, "query", "--label=before", "--trials") == 23
    assert check_apart(real, 160, "query", "--label=before/matmul/n=1024/autotune") == 4
    assert real.query("--label=before", "--trials") == rows


def test_autotune_has_a_line_for_each_search(real):
    table = show(real, 100, "autotune", "--label=before")
    assert re.findall(r"n=(\d+) +TILE=(\d+)", table) == [
        ("1024", "64"),
        ("2048", "128"),
        ("4096", "128"),
    ]
    short = show(real, 100, "autotune", "--label=before", "--limit=2")
    assert "1 more row left out" in short
    assert "3 searches took 3.46 s" in short
    assert show(real, 100, "autotune", "--label=before", "--trials").count("TILE=") == 9


def test_a_cell_that_is_all_in_the_legend_does_not_read_as_a_ditto(track):
    import_real(track, "tut09")
    table = show(track, 100, "autotune")
    assert "In every WINNER of matmul_kernel_tma: BLOCK_SIZE_M=128" in table
    assert re.search(r"^matmul_kernel_tma +M=32 N=32 K=32 +see legend ", table, re.MULTILINE)


@pytest.mark.parametrize("width", [80, 100, 130])
def test_why_keeps_what_changed_and_from_which_line(real, width):
    table = show(real, width, "why", "--label=cold")
    row = re.search(r"^forward \(0/1\) .*", table, re.MULTILINE)[0]
    assert re.search(r" kwargs.*2\] +shape .* \d+ -> \d+", row)
    assert width < 100 or re.search(r" llama.py:\d+", row)


def headings(table):
    return re.search(r"^ *(LABEL|KERNEL|GRAPH|FROM)  .*", table, re.MULTILINE)[0].split()


@pytest.mark.parametrize("label", ["cold", "cold/steady", "train-a", "eager-a", "tut03", "tut09"])
def test_query_has_shares_and_errors_at_100_columns_and_medians_at_80(real, label):
    assert {"+/-", "SHARE", "P50"} <= set(headings(show(real, 100, "query", f"--label={label}")))
    assert "P50" in headings(show(real, 80, "query", f"--label={label}"))


def test_a_model_keeps_its_shapes_and_a_benchmark_its_rates(real):
    table = show(real, 100, "query", "--label=cold/steady")
    assert re.search(r"^  nvjet_sm90\S*64x8\S*TNT +1x5632x2048 ", table, re.MULTILINE)
    assert re.search(r"^  triton_poi\S+\d +XBLOCK=\d+ ", table, re.MULTILINE)
    assert {"TFLOP/S", "GB/S"} <= set(headings(show(real, 80, "query", "--label=before")))


@pytest.mark.parametrize("width", [80, 100])
def test_a_cut_label_keeps_every_part_that_differs(track, width):
    points = list(itertools.product(["fwd", "bwd"], [True, False], [8, 16], ["1e-3", "1e-4"]))
    label = "attention-batch4-head32-d64-{}-warp_specialize={}/Triton [FP{}]/lr={}/N_CTX=4096"
    labels = [label.format(*point) for point in points]
    source = f"""
        for label in {labels}:
            push_label(label), launch(function("k")), pop_label()
    """
    track.cuda(source)
    for command in "summary", "query":
        table = show(track, width, command)
        parts = r"(\wwd)-warp_specialize=(\w+)\b.*\[FP(\d+)\]/lr=(1e-\d)"
        assert sorted(re.findall(parts, table)) == sorted(tuple(map(str, p)) for p in points), table
        assert max(len(line) for line in table.splitlines() if "wd-" in line) <= width


@pytest.mark.parametrize("width", [80, 100])
def test_searches_are_cut_at_whole_items_and_keep_those_that_differ(real, width):
    for label in "tut03", "tut09":
        table = show(real, width, "autotune", f"--label={label}")
        assert "torch." not in table
        assert "# numbers" not in table
        searches = [row for row in real.rows("autotune", f"--label={label}") if row["winner"]]
        lines = re.findall(r".*\bM=\d+[ .].* [mu]?s\b.*", table)
        assert len(lines) == len(searches), table
        values = {str(v) for row in searches for v in (row["key"] | row["config"]).values()}
        for line, search in zip(lines, searches):
            assert re.search(rf"\bM={search['key']['M']}\b", line)
            for value in re.findall(r"=(\w+)", line):
                assert {value, f"torch.{value}"} & values, line
            if label == "tut03":
                assert "warps={num_warps} stages={num_stages}".format(**search["config"]) in line
    assert "torch.float16" in real.ctl("autotune", "--label=tut03", "--format=json").stdout


@pytest.mark.parametrize(
    "command",
    [
        "compare cold/steady cold/profiled",
        "compare cold/steady cold/profiled --format=markdown",
        "query --label=cold/steady --sort=launches",
        "query --label=cold/steady --sort=samples --limit=3",
        "query --label=cold/steady --kernel=nvjet*",
        "query --label=cold/steady --by=graph",
    ],
)
def test_a_graph_is_named_by_its_main_kernel(real, command):
    table = show(real, 160, *command.split())
    assert "graph of 115: nvjet_sm90" in table
    assert "graph:" not in table


def test_json_keeps_a_graphs_name(real):
    (graph,) = [
        r for r in real.rows("compare", "cold/steady", "cold/profiled") if r["graph_kernels"]
    ]
    assert graph["kernel"].startswith("graph:")
    assert graph["graph_main_kernel"].startswith("nvjet")


def test_sorted_by_launches_the_hosts_come_first(real):
    rows = real.query("--label=cold/steady", "--sort=launches")
    assert rows[0]["graph_launches"] == rows[0]["launches"]
    own = [row["launches"] - row["graph_launches"] for row in rows if row["kind"] == "kernel"]
    replays = sum(row["launches"] for row in rows if row["kind"] == "graph")
    table = show(real, 160, "query", "--label=cold/steady", "--sort=launches", "--limit=3")
    assert "nvjet" not in table
    assert f" {max(own):,} " in table
    assert f"The host made {sum(own):,} launches and {replays:,} graph replays." in table


def on_a_terminal(track, *arguments, **variables):
    ours, theirs = pty.openpty()
    env = track.environment({"TERM": "xterm", "NO_COLOR": None, "COLUMNS": 100, **variables})
    output = b""
    with subprocess.Popen([track.trackctl, *arguments], stdout=theirs, env=env):
        os.close(theirs)
        try:
            while chunk := os.read(ours, 65536):
                output += chunk
        except OSError:  # the other end has closed
            os.close(ours)
    return output.decode().replace("\r\n", "\n")


def test_only_a_terminal_gets_colour(real):
    command = "compare", "before", "after"
    plain = real.ctl(*command, env={"TERM": "xterm", "COLUMNS": 100}).stdout
    coloured = on_a_terminal(real, *command)
    assert "\x1b" not in plain
    assert "\x1b[31mslower\x1b[0m" in coloured
    assert re.sub(r"\x1b\[\d+m", "", coloured) == plain
    assert on_a_terminal(real, *command, NO_COLOR=1) == plain
    assert on_a_terminal(real, *command, TERM="dumb") == plain
    for other in "markdown", "csv":
        assert "\x1b" not in on_a_terminal(real, *command, f"--format={other}")


def test_bare_trackctl_shows_the_latest_summary_or_else_the_help(track):
    help_text = track.ctl("--help").stdout
    assert track.ctl().stdout == help_text
    assert not track.directory.exists()
    assert track.rows("sessions") == []
    assert track.ctl().stdout == help_text
    track.ctl("import", EXAMPLE)
    assert track.ctl().stdout.startswith(track.ctl("summary").stdout)
    assert "(after)" in track.ctl().stdout
