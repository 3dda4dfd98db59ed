"""A daemon and a client of different versions never lose or ignore anything in silence."""

import shutil
import struct
import subprocess

import pytest
from harness import ROOT
from raw_client import batch, connect, frame, hello, receive, send


@pytest.fixture
def later(tmp_path):
    """Encodes a frame with the schema of an imagined later version."""
    for name in "record", "stored", "wire":
        shutil.copy(ROOT / f"proto/{name}.proto", tmp_path)
        path = tmp_path / f"{name}.proto"
        text = path.read_text().replace("GRAPH_REPLAY = 2;", "GRAPH_REPLAY = 2; LATER = 90;")
        for message in "Batch", "Function", "Process", "Request", "Selection":
            opening = f"message {message} {{"
            text = text.replace(opening, opening + " optional uint32 later = 900;")
        path.write_text(text)

    def encode(text):
        command = ["protoc-c", "--encode=track.Frame", "wire.proto"]
        body = subprocess.check_output(command, input=text.encode(), cwd=tmp_path)
        return struct.pack(">I", len(body)) + body

    return encode


def test_only_a_hello_that_asks_gets_a_welcome(track):
    track.start_daemon()
    for wants, first in ("true", "welcome {"), ("false", "head {"):
        with connect(track) as connection:
            connection.sendall(frame(f"hello {{ protocol: 1 wants_welcome: {wants} }}"))
            connection.sendall(frame('request { command: "sync" }'))
            answer = receive(connection)
            assert answer.startswith(first)
            assert ('capabilities: "report-unknown"' in answer) == (wants == "true")


@pytest.mark.parametrize(
    "part",
    [
        "later: 1",
        'functions { number: 2 name: "other" later: 1 }',
        "rows { number: 2 kind: LATER function: 1 } counts { rows: 2 launches: 50 }",
        "samples { rows: 1 raw_ns: 5 weights: 1 methods: 90 }",
    ],
)
def test_what_the_daemon_does_not_know_is_a_problem_and_no_launch(track, later, part):
    track.start_daemon()
    send(track, hello() + batch(7) + later(f"batch {{ number: 2 {part} }}"))
    assert track.counts() == {"k": 7}
    session = track.session()
    assert (session["launches"], session["problems"]) == (7, {"unknown_to_daemon": 1})
    assert "too old to understand" in track.ctl("query").stderr


@pytest.mark.parametrize(
    "part", ["selection { all: true later: 1 }", "later: 1 selection { all: true }"]
)
def test_a_delete_with_an_unknown_filter_deletes_nothing(track, later, part):
    track.start_daemon()
    send(track, hello() + batch(7))
    request = later(f'request {{ command: "delete" {part} }}')
    assert b"nothing was done" in send(track, frame("hello { protocol: 1 }") + request)
    assert track.counts() == {"k": 7}


@pytest.mark.parametrize("what", ["format", "protocol", "field"])
def test_a_spool_file_of_a_later_version_waits_and_the_others_go_on(track, later, what):
    newer = {
        "format": b"trackd spool 2\n" + hello("b"),
        "protocol": b"trackd spool 1\n" + frame("hello { protocol: 2 }") + batch(1),
        "field": b"trackd spool 1\n" + hello("b") + later("batch { number: 1 later: 1 }"),
    }[what]
    track.ctl("status")
    spool = track.directory / "spool"
    spool.mkdir()
    (spool / "a-0.spool").write_bytes(newer)
    (spool / "b-0.spool").write_bytes(b"trackd spool 1\n" + hello() + batch(7))
    said = track.ctl("query").stderr
    assert "a-0.spool waits" in said
    assert "upgrade trackd" in said
    assert {path.name: path.read_bytes() for path in spool.iterdir()} == {"a-0.spool": newer}
    assert track.counts() == {"k": 7}
    assert "upgrade trackd" in track.ctl("import", spool / "a-0.spool", status=None).stderr
