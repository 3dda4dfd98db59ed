"""What a job that runs for weeks costs the daemon and its store."""

import math
import os
import random
import time
from pathlib import Path

from harness import SERVE, finish
from synthetic import delimited, encode
from timed_job import S, TimedJob

RANKS, KERNELS, GRIDS = 8, 300, 64
COUNTED_ROWS = encode("Counts", rows=range(1, KERNELS * GRIDS + 1))


def spent(pid):
    """Bytes that the store's disk was given, by anyone; bytes of page cache that the daemon made
    dirty, which the kernel counts in whole folios; and its seconds of CPU."""
    device = os.stat("/tmp").st_dev
    disk = Path(f"/sys/dev/block/{os.major(device)}:{os.minor(device)}/stat")
    os.sync()
    written = 512 * int(disk.read_text().split()[6]) if disk.exists() else math.nan
    dirtied = int(Path(f"/proc/{pid}/io").read_text().partition("\nwrite_bytes:")[2].split()[0])
    ticks = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[11:13]
    return written, dirtied, sum(map(int, ticks)) / os.sysconf("SC_CLK_TCK")


def ingest(track):
    """From before the first launch until the last rank has ended."""
    pid = track.daemon_pid()
    steps = [SERVE, f"kernels={KERNELS}", f"fill={GRIDS}", f"paced=120,{GRIDS},20000"]
    command = track.run_command(steps, ["--session=job", "--quiet"])
    before, began = spent(pid), time.monotonic()
    for rank in [track.start(command, env={"RANK": rank}) for rank in range(RANKS)]:
        finish(rank)
    seconds = time.monotonic() - began
    written, dirtied, cpu = ((b - a) / seconds for a, b in zip(before, spent(pid)))
    what = f"{RANKS} ranks of {KERNELS * GRIDS:,} rows"
    yield f"Daemon's disk writes, {what}", f"{written / 1e6:.2f} MB/s", "1.5 MB/s", written <= 1.5e6
    yield "The same by `write_bytes` in `/proc`", f"{dirtied / 1e6:.2f} MB/s", "", None
    yield f"Daemon's CPU, {what}", f"{100 * cpu:.1f}% of a core", "5%", cpu <= 0.05


def moments(from_s, to_s):
    """One in each window that a job has at `to_s`."""
    age_s = to_s - from_s
    while (age_s := age_s - max(2, age_s / 45)) > 0:
        yield to_s - age_s


def month(track):
    """The same job on a simulated clock, with one batch for each window that will be left."""
    rng = random.Random(1)
    week_s = 7.75 * 86400
    jobs = [TimedJob(int(4 * week_s), KERNELS, GRIDS, rank=rank) for rank in range(RANKS)]
    rows, steps, last_s, sizes = list(jobs[0].counts), [0] * GRIDS, 0, []
    for week in range(4):
        for at_s in moments(week * week_s, (week + 1) * week_s):
            mean = (at_s - last_s) * 50 / GRIDS
            steps = [n + max(0, round(rng.gauss(mean, mean**0.5))) for n in steps]
            timed = rng.choices(rows, k=min(8000, int(500 * (at_s - last_s))))
            counts = b"".join(encode("Counts", launches=[n])[2:] * KERNELS for n in steps)
            packed = encode(
                "Batch",
                counts=COUNTED_ROWS + delimited(2, counts),
                samples={"rows": timed, "weights": [1 + mean] * len(timed)}
                | {"raw_ns": [int(rng.gauss(20_000, 600)) for _ in timed]}
                | {"methods": [3] * len(timed)},
                timeline={"start_ns": int((1 + at_s) * S), "unit_ns": 100, "rows": timed}
                | {"deltas": [gap & 127 for gap in rng.randbytes(len(timed))]},
            )
            for job in jobs:
                job.add(at_s, packed)
            last_s = at_s
        for job in jobs:
            job.deliver(track, [batch for batch in job.batches if batch])
            job.batches = [None] * len(job.batches)
        sizes.append(track.rows("status")[0]["used_bytes"])
    assert track.session()["launches"] == RANKS * KERNELS * sum(steps)
    share = (10 << 30) / 3
    measured = ", ".join(f"{size / 1e6:.0f}" for size in sizes) + " MB"
    is_met = sizes[-1] <= min(share, 1.1 * sizes[-2])
    yield "Its store after each week of a month", measured, f"{share / 1e6:,.0f} MB, flat", is_met


MEASURES = [ingest, month]
