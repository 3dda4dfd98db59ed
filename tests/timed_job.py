"""A job on a simulated clock, written as spool files, with the truth about when it launched."""

import hashlib
import time

from synthetic import encode, framed

S = 10**9


class TimedJob:
    """One process, with a kernel for each `grids` rows. It began `age_s` ago, on an even second."""

    def __init__(self, age_s, kernels=1, grids=1, session="job", rank=0):
        self.began_s = (int(time.time()) - age_s) // 2 * 2
        self.counts = dict.fromkeys(range(1, kernels * grids + 1), 0)
        self.batches = []
        self.launches = []  # (seconds since 1970, row, count)
        process = {
            "id": hashlib.md5(f"{session} {rank}".encode()).digest(),
            "session": session,
            "label": session,
            "clock": self.clock(0),
            "pid": 5_000_000 + rank,  # above any real pid
            "rank": rank,
        }
        self.hello = framed(hello={"protocol": 1, "process": process})
        rows = [
            {"number": row, "function": 1 + (row - 1) % kernels, "device": 1}
            | {"grid": [1 + (row - 1) // kernels, 1, 1]}
            for row in self.counts
        ]
        functions = [{"number": n + 1, "name": f"k{n}"} for n in range(kernels)]
        self.add(0, functions=functions, rows=rows, devices={"number": 1, "backend": "cuda"})

    def clock(self, at_s):
        return {"monotonic_ns": int((1 + at_s) * S), "unix_ns": self.began_s * S + int(at_s * S)}

    def add(self, at_s, packed=b"", **fields):
        number = len(self.batches) + 1
        head = encode("Batch", number=number, clock=self.clock(at_s), **fields)
        self.batches.append(framed(batch=head + packed))

    def launch(self, at_s, launches, ns=None, **fields):
        """`launches` says how many of each row. With `ns`, three of each are timed."""
        for row, count in launches.items():
            self.counts[row] += count
            self.launches.append((self.began_s + at_s, row, count))
        if ns:
            rows = list(launches) * 3
            fields["samples"] = {"rows": rows, "raw_ns": [ns] * len(rows)}
            fields["samples"] |= {"weights": [launches[row] / 3 for row in rows]}
            fields["samples"] |= {"methods": [3] * len(rows)}
        counts = {"rows": list(launches), "launches": [self.counts[row] for row in launches]}
        self.add(at_s, counts=counts, **fields)

    def end(self, at_s):
        self.add(at_s, ending={"how": 1, "status": 0})

    def deliver(self, track, batches=None):
        path = track.root / "timed.spool"
        frames = self.batches if batches is None else batches
        path.write_bytes(b"trackd spool 1\n" + self.hello + b"".join(frames))
        track.ctl("import", path)

    def moment(self, at_s):
        """As --window takes it."""
        return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(self.began_s + at_s))

    def window(self, from_s, to_s):
        return f"--window={self.moment(from_s)}..{self.moment(to_s)}"
