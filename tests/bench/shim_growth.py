"""What many rows, large graphs and files cost the recorded process."""

import re
import time

from figures import alternate, spread
from harness import SERVE, finish


def report(track, steps, *options):
    """The figures that `serve` prints for each step."""
    lines = track.serve(steps, "--quiet", *options).stdout.splitlines()
    pattern = r"main +(?P<ns>\d+) ns.*\( *(?P<percent>[\d.]+)% of a core.*anon +(?P<mb>[\d.]+) MB"
    return [
        {name: float(value) for name, value in re.search(pattern, line).groupdict().items()}
        for line in lines
    ]


def many_rows(track):
    first, *_, idle = report(
        track, "kernels=300 sleep=1 slowfill=512 sleep=2000 paced=20,512,1000000"
    )
    added = idle["mb"] - first["mb"]
    yield "Shim's memory at 153,600 rows", f"{added:.1f} MB", "20 MB", added <= 20
    percent = idle["percent"]
    yield "Its CPU at one step a second", f"{percent:.1f}% of a core", "0.3%", percent <= 0.3

    def launch_ns(grids):
        steps = f"kernels=300 fill={grids} steps=3000,{grids} steps=10000,{grids}"
        return lambda: report(track, steps)[-1]["ns"]

    times = alternate({"few": launch_ns(1), "many": launch_ns(67)}, 7)
    ratio = spread([many / few for many, few in zip(times["many"], times["few"])])
    yield (
        "A launch with 20,000 rows in use, against 300",
        f"{ratio: times|.1f}",
        "3",
        ratio.median <= 3,
    )


def graph_updates(track):
    def node_ns(nodes):
        return lambda: report(track, f"kernels=1 updates={nodes},{100_000 // nodes}")[-1]["ns"]

    times = alternate({"small": node_ns(1000), "large": node_ns(10_000)}, 5)
    ratio = spread([10 * large / small for large, small in zip(times["large"], times["small"])])
    what = "Updating a graph node by node, at ten times the nodes"
    yield what, f"{ratio: times|.1f}", "12 times", ratio.median <= 12


def files(track):
    track.serve("kernels=300 paced=10,4,4700", "--output=out", "--quiet")
    track.ctl("import", "out")
    session = track.session()
    missed = session["timeline_missed"]
    rate = session["launches"] // 10
    what = f"Launches that `--output` leaves out of the timeline, at {rate:,} a second"
    yield what, f"{missed:,}", "0", missed == 0

    steps = [SERVE, "kernels=300", "fill=800", "paced=60,800,300"]
    command = track.run_command(steps, ["--output=large", "--quiet", "--session=large"])
    job, most = track.start(command, env={"TRACK_SPOOL_SIZE": 64}), 0
    while job.poll() is None:
        time.sleep(0.2)
        sizes = track.call(["du", "--apparent-size", "-sk", "large"], status=None).stdout.split()
        most = max(most, int(sizes[0]) / 1024)
    launches = int(re.findall(r"total +(\d+)", finish(job)[0])[-1])
    track.ctl("import", "large")
    assert track.session("--session=large")["launches"] == launches
    what = "Most that 240,000 busy rows keep in files, with `TRACK_SPOOL_SIZE=64`"
    yield what, f"{most:.0f} MiB", "64 MiB", most <= 64


MEASURES = [many_rows, graph_updates, files]
