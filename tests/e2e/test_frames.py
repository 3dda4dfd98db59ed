"""What a client's frames may cost the daemon."""

import contextlib
import struct
from pathlib import Path

import pytest
from harness import RELEASED, SERVE, wait_until
from raw_client import connect, hello, receive
from synthetic import delimited, encode, framed

SYNC = framed(request={"command": "sync"})
NUMBERED = encode("Batch", number=1)
MANY = 500_000
SWOLLEN = {
    "empty messages": lambda: framed(batch=NUMBERED + encode("Batch", rows={"number": 1}) * MANY),
    "unknown fields": lambda: framed(batch=NUMBERED + delimited(99, b"") * MANY),
    "one message, merged again and again": lambda: framed(
        batch=NUMBERED + encode("Batch", counts={"rows": [1] * 50, "launches": [1] * 50}) * 20_000
    ),
    "a request": lambda: framed(request=b"\n\1q" + encode("Request", by="") * MANY),
    "a record in a snapshot": lambda: framed(
        snapshot=encode("Snapshot", batches=1)
        + delimited(4, b"\x08%c\x10\1" % COMPILE_KIND + delimited(3, SWOLLEN_COMPILE))
    ),
}
COMPILE_KIND = 8
SWOLLEN_COMPILE = encode("Compile", number=1, outcome=1, started_ns=1)
SWOLLEN_COMPILE += encode("Compile", artifacts={"name": "", "bytes": 0}) * MANY


def peak_bytes(daemon):
    status = Path(f"/proc/{daemon.pid}/status").read_text()
    return int(status.partition("VmHWM:")[2].split()[0]) << 10


def refusal_of(track, data):
    with connect(track) as connection:
        with contextlib.suppress(BrokenPipeError, ConnectionResetError):
            connection.sendall(data)
        return receive(connection)


@pytest.mark.parametrize("name", SWOLLEN)
def test_a_frame_that_would_swell_is_refused(track, name):
    track.start_daemon()
    assert "over 16 times its size" in refusal_of(track, hello() + SWOLLEN[name]())
    assert track.rows("sessions") == []


@pytest.mark.unsanitized
def test_it_is_refused_before_it_takes_the_memory_even_as_a_hello(track):
    daemon = track.start_daemon()
    process = encode("Process", command="") * 4_000_000
    swollen = framed(hello={"protocol": 1, "process": process})
    before = peak_bytes(daemon)
    assert "over 16 times its size" in refusal_of(track, swollen)
    assert peak_bytes(daemon) - before < 3 * len(swollen)


def test_before_the_hello_nothing_else_is_even_read(track):
    track.start_daemon()
    assert "starts with a hello" in refusal_of(track, struct.pack(">I", 30 << 20) + b"\x12")


@pytest.mark.unsanitized
def test_hellos_that_are_kept_count_against_their_user(track):
    track.start_daemon()
    process = {"id": b"a" * 16, "session": "s", "clock": {"monotonic_ns": 1, "unix_ns": 1}}
    process = encode("Process", **process) + encode("Process", command="xx") * 1_000_000
    large = framed(hello={"protocol": 1, "process": process, "wants_welcome": True})
    with contextlib.ExitStack() as stack:
        replies = []
        for _ in range(7):
            connection = stack.enter_context(connect(track))
            with contextlib.suppress(BrokenPipeError, ConnectionResetError):
                connection.sendall(large)
            replies.append(receive(connection))
        assert all(reply.startswith("welcome") for reply in replies[:5])
        assert "hold over 256 MiB" in replies[6]


DENSEST = {
    "labels": lambda n: {"number": n, "name": f"{n:x}"},
    "call_sites": lambda n: {"number": n, "calls": 1},
    "functions": lambda n: {"number": n, "name": f"{n:x}"},
    "rows": lambda n: {"number": n, "kind": 0, "function": 1, "label": 0, "device": 1, "graph": 0},
}


@pytest.mark.parametrize("field", DENSEST)
def test_the_densest_frames_of_a_shim_pass(track, field):
    track.start_daemon()
    records = encode("Batch", **{field: list(map(DENSEST[field], range(1, 1 << 16)))})
    with connect(track) as connection:
        connection.sendall(hello() + framed(batch=NUMBERED + records) + SYNC)
        assert receive(connection).startswith("ack")


@pytest.mark.unsanitized
@pytest.mark.skipif(not RELEASED.is_dir(), reason="no released tree: ./dev test builds it")
def test_the_released_shims_repeat_of_all_its_definitions_passes(track):
    steps = "kernels=1 labels=20000 kernels=100 fill=300 graphs=1500,20 sleep=1"
    track.ctl("status")
    track.stop_daemon()
    job = track.start(
        [SERVE, *steps.split(), "sleep=600000"], env={"LD_PRELOAD": RELEASED / "lib/libtrack.so"}
    )
    while not job.stdout.readline().startswith("sleep"):
        assert job.poll() is None
    track.env["TRACK_DIR"] = track.root / "without the spool"
    track.start_daemon()
    wait_until(
        lambda: [row["launches"] for row in track.rows("sessions")] == [140_000], "all has come"
    )
    assert track.rows("status")[0]["refused_connections"] == 0
