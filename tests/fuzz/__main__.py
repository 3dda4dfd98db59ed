"""Runs each fuzzer from the seeds: `python tests/fuzz BUILD [LIBFUZZER_OPTION...]`."""

import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parent.parent))

from harness import ROOT, frame

hello, first, second, thinned, snapshot, request, head, rows = map(
    frame, Path(__file__).with_name("conversation.txt").read_text().split("\n\n")
)
SEEDS = {
    "frames": [
        hello + first + second + request,
        hello + snapshot + first,
        hello + second,
        hello + first + thinned + second,
    ],
    "files": [
        b"trackd spool 1\n" + hello + first,
        head + rows,
        (ROOT / "tests/formats/1/bundle").read_bytes(),
    ],
    "settings": [(ROOT / "systemd/trackd.conf").read_bytes().replace(b"\n#m", b"\nm")],
    "ipc": [
        b"LAUNCH - Kernel name k - kernel hash 0x1f - grid size 2,1,1 - block size 64,1,1\0"
        b'warp_id,region_id,instruction,count\n2,0,"LDG","1,004"\n3,0,FADD,4.0\n\0'
        b'[{"pid":"k Core0 CTA1","tid":"warp 0","ts":1,"dur":0.5,"name":"s"}]'
    ],
    "arguments": [b"2026-03-01T14:30:05.25+01:00", b"15m", b"a=b,c\\,=d", b"void a::b<c(d)>(e)"],
}


def fuzz(name):
    build, *options = sys.argv[1:]
    with tempfile.TemporaryDirectory() as corpus:
        for index, seed in enumerate(SEEDS[name]):
            Path(corpus, str(index)).write_bytes(seed)
        command = [f"{build}/bin/fuzz_{name}", f"-artifact_prefix={build}/{name}-", "-timeout=20"]
        done = subprocess.run([*command, *options, corpus], capture_output=True, check=False)
    lines = done.stderr.decode(errors="replace").splitlines()
    print(f"{name}:", "\n".join(lines[-60 if done.returncode else -1 :]), flush=True)
    return done.returncode


with ThreadPoolExecutor(2) as pool:
    sys.exit(any(list(pool.map(fuzz, SEEDS))))
