"""The HTML report, in a real browser."""

import json
import re

import pytest
from harness import HOSTILE, as_shown
from playwright.sync_api import expect
from recordings import (
    EXAMPLE,
    gemms,
    import_real,
    record_frames,
    record_history,
    record_hostile,
    record_many_rows,
    record_ranks,
)
from synthetic import load_processes
from timed_job import TimedJob
from with_triton import each_triton, run, use_triton

pytestmark = pytest.mark.unsanitized


class Report:
    def __init__(self, page, track):
        self.page, self.track, self.troubles = page, track, []
        self.path = track.root / "report.html"
        page.on("console", lambda message: self.troubles.append(message.text))
        page.on("pageerror", self.troubles.append)
        page.on("dialog", self.troubles.append)
        page.on("request", lambda sent: sent.is_navigation_request() or self.troubles.append(sent))

    def open(self, *command, **options):
        self.track.ctl(*(command or ["export"]), "--format=html", "-o", self.path, **options)
        self.page.goto("about:blank")
        self.page.goto(self.path.as_uri())

    def view(self, name):
        self.page.click(f"nav a:text-is('{name}')")
        expect(self.page.locator("nav [aria-current]")).to_have_text(name)

    def column(self, title, table=-1):
        chosen = self.page.locator("table").nth(table)
        number = chosen.locator("th").all_text_contents().index(title) + 1
        return chosen.locator(f"td:nth-child({number})").all_text_contents()

    def choose(self, menu, text):
        self.page.get_by_label(menu, exact=True).select_option(label=text)

    def lit(self, side):
        return self.page.locator(f".{side} .lit").all_text_contents()

    def text(self):
        return self.page.locator("main").text_content()


@pytest.fixture
def report(browser, track):
    opened = Report(browser.new_page(viewport={"width": 1400, "height": 900}), track)
    yield opened
    opened.page.close()
    assert opened.troubles == []


def test_kernels_sort_and_filter_by_text_label_and_rank(report, track):
    record_ranks(track)
    report.open()
    assert "Launches340of 2 kernels" in report.text()
    report.view("kernels")
    assert report.column("Launches") == ["40", "300"]
    printed = track.ctl("query").stdout.replace(" us", " µs")
    assert all(f" {time} " in printed for time in report.column("P50") + report.column("Total"))
    assert report.page.locator(".histogram path").count() == 2
    for order in ["300", "40"], ["40", "300"]:
        report.page.click("th >> text=Launches")
        assert report.column("Launches") == order
    report.choose("rank", "rank 1")
    assert report.column("Launches") == ["20", "200"]
    report.choose("label", "job/b")
    assert report.column("Label") == ["job/b/c"]
    report.page.get_by_label("filter").fill("FAST")
    assert "No rows" in report.text()
    report.choose("label", "All labels")
    assert report.column("Launches") == ["200"]


def test_the_timeline_has_a_lane_for_each_rank_and_zooms(report, track):
    record_ranks(track)
    report.open()
    report.view("timeline")
    page = report.page
    assert page.locator(".who b").all_text_contents() == ["rank 0", "rank 1"]
    for rank, lane in enumerate(page.locator(".track.band:has(.label)").all()):
        assert lane.locator(".label").all_text_contents()[-2:] == ["b", "c"]
        for chart in "launches", "busy":
            assert page.locator(f".track.{chart} path").nth(rank).get_attribute("d")
        assert f"{120 + 100 * rank} launches" in report.text()
    activity = page.locator("script[data-name=activity]").all_text_contents()
    assert sum(count for part in activity for _, count in json.loads(part)["launches"]) == 340
    whole = page.locator(".axis").text_content()
    ends = {"source_position": {"x": 200, "y": 30}, "target_position": {"x": 400, "y": 30}}
    page.drag_and_drop(".track.launches >> nth=0", ".track.launches >> nth=0", **ends)
    assert page.locator(".axis").text_content() != whole
    page.click("text=Zoom out")
    assert page.locator(".axis").text_content() == whole
    assert page.locator(".timeline").bounding_box()["height"] > 750
    seen = [whole]
    for move in "w", "w", "d":
        page.locator(".timeline").press(move)
        assert page.locator(".axis").inner_html() not in seen
        seen.append(page.locator(".axis").inner_html())
    page.click("text=Zoom out")
    box = page.locator(".label:text-is('b')").first
    box.dblclick()
    assert box.bounding_box()["width"] > 1000


@each_triton
def test_a_click_on_a_line_lights_up_its_matches_in_every_stage(report, track, version):
    use_triton(track, version)
    source = """
        from triton.backends.compiler import GPUTarget
        for target in GPUTarget("cuda", 90, 32), GPUTarget("hip", "gfx942", 64):
            triton.compile(source(BLOCK=256), target=target)
    """
    run(track, source, "--capture=ir")
    report.open()
    for index, (assembly, store) in enumerate([("PTX", "st.global"), ("AMDGCN", "_store_")]):
        report.view("variants")
        report.page.click(f"td a >> nth={index}")
        assert (
            track.place_of("triton.compile(source")
            in report.page.locator(".call-stack").text_content()
        )
        stages = [("TTIR", "tt.store"), ("TTGIR", "store"), ("LLIR", "st"), (assembly, store)]
        for stage, word in stages:
            report.choose("left stage", "Python")
            report.choose("right stage", stage)
            report.page.click(".left .line:has-text('offsets =')")
            assert report.lit("right")
            assert not any(store in line or "tt.store" in line for line in report.lit("right"))
            report.page.click(".left .line:has-text('tl.store')")
            assert any(word in line for line in report.lit("right")), stage
        report.page.click(".left .line:has-text('offsets =')")
        report.page.click(f".right .line:has-text('{store}') >> nth=0")
        assert [line.strip()[:8] for line in report.lit("left")] == ["tl.store"]
        report.choose("left stage", "TTIR")
        assert any("tt.store" in line for line in report.lit("left"))
        assert not any("make_range" in line for line in report.lit("left"))


def test_inlined_code_belongs_to_the_line_that_calls_it(report, track):
    track.ctl("import", EXAMPLE)
    report.open("export", "--kernel=softmax")
    report.view("compiles")
    assert report.column("Cause")[:2] == ["first use", "constexpr COLUMNS 1024 → 2048"]
    titles = [
        part.get_attribute("title")
        for part in report.page.locator(".stack >> nth=0").locator("span").all()
    ]
    assert [title.partition(":")[0] for title in titles] == [
        *track.rows("compiles", "--kernel=softmax")[0]["stages"],
        "load",
    ]
    report.page.click("td a >> nth=0")
    report.page.click(".left .line:has-text('tl.max')")
    for stage, word, other in (
        ("TTGIR", "maxnumf", "addf"),
        ("LLIR", "maxnum", "fadd"),
        ("PTX", "max.f32", "add.f32"),
    ):
        report.choose("right stage", stage)
        lit = "".join(report.lit("right"))
        assert (word in lit, other in lit) == (True, False), stage


def test_a_graph_is_named_by_its_main_kernel(report, track):
    track.ctl("import", EXAMPLE.with_name("llama.bundle"))
    report.open("compare", "cold/steady", "cold/profiled")
    assert "graph of 115: nvjet_sm90" in report.text()
    assert "graph:" not in report.text()


def test_a_real_graph_opens_into_its_kernels_with_their_distributions(report, track):
    track.ctl("import", EXAMPLE.with_name("llama.bundle"))
    report.open("export", "--label=cold/steady")
    report.view("graphs")
    assert "graph of 115: nvjet_sm90" in report.text()
    assert report.page.locator(".graph .histogram").count() > 10


def test_a_trend_plots_each_history_with_its_steps(report, track):
    record_history(track, [50_000] * 4 + [60_000] * 3, "--tag=by=<img src=x>")
    report.open("trend", "n")
    figures = report.page.locator("figure")
    assert figures.locator("figcaption b").all_text_contents() == [
        "total",
        "moving",
        "steady_takes_50000",
    ]
    assert [figure.locator("circle").count() for figure in figures.all()] == [7] * 3
    assert [figure.locator("path.worse").count() for figure in figures.all()] == [1, 1, 0]
    assert "<img src=x>" in report.text()


def test_a_drift_is_drawn_over_the_runs_that_it_spans(report, track):
    record_history(track, range(50_000, 60_000, 500))
    report.open("trend", "n", "--kernel=moving")
    plot = report.page.locator("figure").last
    first, *_, last = [dot.bounding_box() for dot in plot.locator("circle").all()]
    line = plot.locator("path.worse").bounding_box()
    assert line["width"] == pytest.approx(last["x"] - first["x"], rel=0.05)


def test_a_history_and_a_comparison_tell_gemms_apart_by_shape(report, track):
    source = """
        for _ in range(20):
            linear(4000, 2000, 5000), linear(100, 2000, 1000)
    """
    for _ in range(5):
        gemms(track, source)
    for command in ["trend", "script.py"], ["compare", "script.py~1", "script.py"]:
        report.open(*command)
        text = report.text().replace("\N{MULTIPLICATION SIGN}", "x")
        assert "100x2000x1000" in text
        assert "4000x2000x5000" in text


def test_a_comparison_shows_both_runs_and_keeps_its_gate(report, track):
    track.ctl("import", EXAMPLE)
    report.open("compare", "before", "after", "--fail-above=5", status=3)
    assert "The comparison failed" in report.text()
    rows = track.rows("compare", "before", "after")
    shown = report.column("Change", 0) + report.column("Change", 1)[:3]
    assert shown == [f"{row['change_percent']:+.1f}%" for row in rows[:4]]
    assert "TILE=64 num_stages=3→1" in report.column("Constexprs", 1)
    assert "async_copy" in "".join(report.page.locator(".diff .removed").all_text_contents())
    assert "async_copy" not in "".join(report.page.locator(".diff .added").all_text_contents())
    report.page.click("td a >> nth=0")
    expect(report.page.locator(".left .code")).to_contain_text("async_copy")
    assert "async_copy" not in report.page.locator(".right .code").text_content()
    report.view("kernels")
    assert {label.partition("/")[0] for label in report.column("Label")} == {"before", "after"}
    report.view("variants")  # of 12 compiles
    assert ("9 rows" in report.text(), len(report.column("Variant"))) == (True, 9)
    assert "only with --format html" in track.refusal(
        "compare", "before", "after", "-o", "x", status=2
    )


def test_what_is_unknown_is_said_and_never_zero(report, track):
    track.workload("kernel=k launch=5", "--timing=off")
    report.open()
    assert "timing was off" in report.text()
    assert "Device time\N{EN DASH}without 5 untimed launches" in report.text()
    for view in "kernels", "compiles", "timeline", "variants":
        report.view(view)
        assert not re.search(r"\b0 ns|NaN|undefined|null", report.text()), view


def test_hostile_text_stays_text_in_every_view(report, track):
    record_hostile(track, "a")
    record_hostile(track, "b")
    report.open("compare", "a", "b")
    for view in "comparison", "overview", "kernels", "compiles", "variants":
        report.view(view)
        assert all(as_shown(text) in report.text() for text in HOSTILE), view
    for index in range(len(HOSTILE)):
        report.view("variants")
        report.page.click(f"td a >> nth={index}")
        expect(report.page.locator(".left .line").first).to_have_text(
            as_shown(HOSTILE[index]).split("\n")[0]
        )
    report.view("timeline")
    assert HOSTILE[0] in report.text()
    assert report.page.locator("img").count() == 0


def test_of_10000_rows_only_those_in_view_are_built(report, track):
    record_many_rows(track)
    report.open()
    report.view("kernels")
    assert ("10,000 rows" in report.text(), len(report.column("Grid"))) == (True, 200)
    report.page.click("text=Show more")
    assert len(report.column("Grid")) == 400
    for _ in range(2):
        report.page.click("th >> text=Grid")
    assert report.column("Grid")[:11] == ["1000"] * 10 + ["999"]
    report.page.get_by_label("filter").fill("k7_")
    assert "1,000 rows" in report.text()


def test_the_overview_plots_the_main_kernels_over_the_job(report, track):
    job = TimedJob(3600, kernels=12)
    for at_s in range(1, 3600, 30):
        job.launch(at_s, {row: 10 * row for row in job.counts}, 60_000 if at_s > 3000 else 20_000)
    job.deliver(track)
    report.open()
    captions = report.page.locator(".plots figcaption").all_text_contents()
    assert captions == [f"k{n}" for n in range(11, 3, -1)]
    steps = report.page.locator(".over-time").first.locator("g title").all_text_contents()
    assert ("20.0 µs" in steps[0], "60.0 µs" in steps[-1]) == (True, True)


def test_a_run_without_triton_still_shows_what_it_waited_for(report, track):
    stall = {"number": 1, "compiler": "xla", "outcome": 1, "started_ns": 9, "duration_ns": 10**9}
    launches = {"rows": {"number": 1}, "counts": {"rows": [1], "launches": [5]}}
    load_processes(track, [{"stalls": stall | {"name": "jit_f"}, **launches}])
    report.open()
    report.view("compiles")
    assert (report.column("Kernel"), report.column("Compiler")) == (["jit_f"], ["xla"])


def test_the_report_opens_with_the_verdict(report, track):
    track.cuda("push_label('<b>step'), launch(function('takes_9000000000ns'), 9), pop_label()")
    report.open()
    assert report.page.locator(".verdict").text_content().startswith("GPU-bound: ")
    assert report.column("Label", 0) == ["script.py", "script.py/<b>step"]
    report.page.click(".findings a:text-is('takes_9000000000ns')")
    expect(report.page.get_by_label("filter")).to_have_value("takes_9000000000ns")
    assert report.column("Launches") == ["9"]


def test_the_findings_of_a_real_job_are_of_its_steady_part(report, track):
    import_real(track, "eager-a")
    report.open()
    assert "To speed up eager-a/steady (1.39 s, GPU-bound)" in report.text()
    assert "On the host or in copies" in report.text()  # release 0.1 recorded no copies
    (first,) = track.query("--label=eager-a/steady", "--by=kernel", "--limit=1")
    assert (
        f"{first['share_percent']:.1f}% of the device time: {first['launches']:,} " in report.text()
    )
    report.open("export", "--kernel=nvjet*")
    assert report.page.locator(".findings").count() == 0


def test_the_overviews_figures_agree_or_say_why_not(report, track):
    import_real(track, "tut03")
    report.open()
    rows = track.query()
    flushes = sum(row["launches"] for row in rows if row["kind"] == "flush")
    tile = report.page.locator(".figure").last
    assert tile.locator("b").text_content() == report.column("Launches", 0)[0]
    assert f"with {flushes:,} cache flushes" in tile.text_content()
    track.ctl("import", EXAMPLE.with_name("llama.bundle"))
    report.open("export", "--label=cold")
    trials = re.search(
        r"Autotuning trials: .*, (\S+ ms)", track.ctl("query", "--label=cold").stdout
    )
    assert (
        f"trials took {trials[1]} of the device time; this bar counts them under" in report.text()
    )


def test_a_compiled_module_keeps_its_whole_name(report, track):
    stall = {"number": 1, "compiler": "xla", "outcome": 1, "thread": 7, "name": "jit(loss)"}
    load_processes(track, [{"stalls": [stall | {"started_ns": 2 * 10**9, "duration_ns": 10**10}]}])
    report.open()
    assert "The costliest, at 10.0 s, is jit(loss) (first use)." in report.text()


def test_a_users_label_named_autotune_has_no_trials(report, track):
    source = """
        push_label("autotune"), launch(function("mine_takes_1000000"), 10), pop_label()
        launch(function("small_takes_10000"), 200), synchronize()
    """
    track.cuda(source, "--timing=all")
    report.open()
    assert "mine_takes_1000000" in report.page.locator(".findings .symbol").all_text_contents()
    report.view("kernels")
    assert report.column("Kernel") == ["mine_takes_1000000", "small_takes_10000"]
    assert "Show autotuning trials" not in report.text()


def test_an_autotuners_trials_are_listed_on_request(report, track):
    track.ctl("import", EXAMPLE)
    report.open("export", "--label=before")
    report.view("kernels")
    assert "11 rows" in report.text()
    report.page.get_by_label("Show autotuning trials").check()
    assert "23 rows" in report.text()


def test_frames_have_their_compilers_reasons_and_places_in_time(report, track):
    record_frames(track)
    report.open()
    assert "20.0 s went on 1 recompile, such as for: " in report.text()
    report.view("compiles")
    assert (report.column("Frame"), report.column("Blocked")) == (
        ["0/1", "0/0"],
        ["20.0 s", "10.0 s"],
    )
    recompile, first = report.column("Why")
    assert ("size mismatch" in recompile, "a.py:5: <b>print()" in first) == (True, True)
    assert report.page.locator(".frames [title='inductor: 10.0 s']").count() == 1
    report.view("timeline")
    assert report.page.locator(".track .stall").all_text_contents() == [
        "dynamo 0/0 forward",
        "inductor 0/0",
        "dynamo 0/1 forward",
        "inductor 0/1",
    ]


def test_graphs_open_into_their_kernels_and_copies_and_waits_are_listed(report, track):
    source = """
        on, a, b = stream(), function("a"), function("b")
        graph = instantiate(capture(on, lambda: (launch(a, 3, on=on), launch(b, on=on))))
        size = ctypes.c_size_t(2000)
        on_device = make("cuMemAlloc_v2", size)
        for _ in range(5):
            replay(graph, on=on)
            call("cuMemcpyHtoD_v2", on_device, ctypes.create_string_buffer(2000), size)
        synchronize()
    """
    track.cuda(source)
    report.open()
    report.view("graphs")
    assert ": 5 replays of " in report.text()
    per_replay = zip(report.column("Kernel"), report.column("Launches a replay"))
    assert dict(per_replay) == {"a": "3", "b": "1"}
    report.view("copies and waits")
    assert report.column("Call", 0) == ["wait for device"]
    assert report.column("Call") == ["copy host to device, pageable"]
    assert (report.column("Calls"), report.column("Size")) == (["5"], ["10.0 KB"])
