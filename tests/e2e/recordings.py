"""Sessions that the tests of several exports read."""

from harness import HOSTILE, ROOT, TESTING, WORKLOAD, frame
from synthetic import load_processes

EXAMPLE = ROOT / "docs/examples/two-runs.bundle"


def import_real(track, *names):
    track.ctl("import", *(ROOT / f"tests/recordings/{name}.bundle" for name in names))


def record_history(track, times, *options, first=0, **keywords):
    """A session of the label n for each time of `moving`, tagged with its place."""
    for place, ns in enumerate(times, first):
        source = f"""
            library.standin_set_kernel_ns(ctypes.c_uint64({ns}))
            launch(function("moving"), 20)
            launch(function("steady_takes_50000"), 20)
            synchronize()
        """
        track.cuda(
            source, "--label=n", "--timing=all", f"--tag=commit={place}", *options, **keywords
        )


def gemms(track, source, major=12):
    path = f"{TESTING / 'standin'}:{TESTING / f'cublas{major}'}"
    load = f"""
        caller = ctypes.CDLL("{TESTING}/libgemm_caller{major}.so")
        def linear(m, n, k, on=None):
            assert caller.linear(m, n, k, on) == 0
    """
    return track.cuda(load + source, env={"LD_LIBRARY_PATH": path})


def record_ranks(track):
    """Rank r launches `fast` 100 * (r + 1) times under job/a, and `slow` 20 times under job/b/c."""
    for rank in range(2):
        steps = f"push=a kernel=fast_takes_5000 launch={100 * (rank + 1)} pop "
        # The report's timeline leaves out a label that begins and ends in one of its 4,000 slices.
        steps += "push=b push=c kernel=slow_takes_900000 launch=20 sleep=50 pop pop sync"
        options = "--session=ranks", "--label=job", "--timing=all"
        track.workload(steps, *options, env={"RANK": rank})


def record_hostile(track, label="hostile"):
    """Each hostile text is a kernel's name, a label and a tag; and the host's name is one too."""

    def quoted(text):
        return (
            '"' + "".join(f"\\{byte:03o}" for byte in text.encode(errors="surrogateescape")) + '"'
        )

    tags = "".join(f"tags {{ key: {quoted(text)} value: {quoted(text)} }}" for text in HOSTILE)
    records = ""
    for n, text in enumerate(map(quoted, HOSTILE), 1):
        variant = f"""id: {text} kernel: {text} options {{ name: {text} type: "" json: "1" }}
            constexprs {{ name: {text} type: "str" json: {text} }}"""
        made = f'name: {text} bytes: 1 texts: "{n}a"'
        records += f"""labels {{ number: {n} name: {text} }} variants {{ {variant} }}
            texts {{ digest: "{n}a" content: {text} }}
            compiles {{ number: {n} outcome: COMPILED started_ns: {n}000 duration_ns: 500
                variant: {text} label: {n} stages {{ name: {text} duration_ns: 500 }}
                artifacts {{ {made} }} stack {{ file: {text} function: {text} line: 1 }} }}
            functions {{ number: {n} name: {text} variant: {text} }}
            rows {{ number: {n} function: {n} label: {n} grid: [1, 1, 1] }}
            timeline {{ start_ns: {n}700 unit_ns: 10 rows: {n} deltas: 0 }}"""
    numbers = list(range(1, len(HOSTILE) + 1))
    spool = track.root / f"{label}.spool"
    spool.write_bytes(
        b"trackd spool 1\n"
        + frame(f"""hello {{ protocol: 1 process {{ id: "{label:_<16}" session: "{label}" pid: 1
            label: "{label}" host: {quoted("h/" + "".join(HOSTILE))} {tags}
            clock {{ monotonic_ns: 1 unix_ns: 1700000000000000000 }} }} }}""")
        + frame(f"""batch {{ number: 1 {records} clock {{ monotonic_ns: 9000 unix_ns: 1 }}
            counts {{ rows: {numbers} launches: {[1] * len(numbers)} }}
            label_changes {{ labels: {numbers} at_ns: {[1000 * n for n in numbers]} }}
            ending {{ how: EXITED status: 0 }} }}""")
    )
    track.ctl("import", spool)


def record_frames(track):
    """torch.compile takes 10 s for a frame, and 20 s for it again. Inductor has half of each."""
    stalls = []
    for frame_id, start, length in ("0/0", 2, 10), ("0/1", 20, 20):
        for compiler, part in ("dynamo", 1), ("inductor", 2):
            stall = {"number": len(stalls) + 1, "compiler": compiler, "outcome": 1, "thread": 7}
            stall["started_ns"] = (start + part) * 10**9
            stalls.append(stall | {"frame": frame_id, "duration_ns": length * 10**9 // part})
        stalls[-2] |= {"name": "forward", "place": {"file": "/job/model.py", "line": 12}}
    stalls[0]["graph_breaks"] = {"reason": "<b>print()", "frame": {"file": "/job/a.py", "line": 5}}
    stalls[2]["reason"] = "0/0: tensor 'x' size mismatch at index 1. expected 16, actual 57"
    load_processes(track, [{"stalls": stalls}])


def record_many_rows(track, *options):
    """10,000 of them."""
    steps = (f"kernel=k{n}_takes_{1000 * (n + 1)} launch=3000" for n in range(10))
    track.run(WORKLOAD, "grids=1000", *" ".join(steps).split(), "sync", options=options)
