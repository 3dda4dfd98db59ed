"""A client that is not ours: frames written by hand."""

import socket
import struct
import subprocess

from harness import ROOT, frame


def hello(name="a", extra=""):
    return frame(f"""hello {{ protocol: 1 process {{
        id: "{name * 16}" session: "s" pid: 1 clock {{ monotonic_ns: 1 unix_ns: 1 }}
        {extra} }} }}""")


def batch(launches):
    return frame(f"""batch {{ number: 1 functions {{ number: 1 name: "k" }}
        rows {{ number: 1 function: 1 }} counts {{ rows: 1 launches: {launches} }}
        ending {{ how: EXITED status: 0 }} }}""")


def connect(track):
    connection = socket.socket(socket.AF_UNIX)
    connection.connect(str(track.socket))
    connection.settimeout(60)
    return connection


def send(track, data, await_reply=True):
    with connect(track) as connection:
        connection.sendall(data)
        connection.shutdown(socket.SHUT_WR)
        return connection.recv(4096) if await_reply else None


def listen(track):
    """In place of the daemon."""
    track.env["TRACK_SOCKET"] = track.root / "mock.sock"
    listener = socket.socket(socket.AF_UNIX)
    listener.bind(str(track.env["TRACK_SOCKET"]))
    listener.listen()
    listener.settimeout(60)
    return listener


def receive_bytes(connection, size):
    data = b""
    while len(data) < size:
        more = connection.recv(size - len(data))
        assert more, "the peer hung up"
        data += more
    return data


def receive(connection):
    """The next frame, as text."""
    (size,) = struct.unpack(">I", receive_bytes(connection, 4))
    command = ["protoc-c", "--decode=track.Frame", "wire.proto"]
    body = receive_bytes(connection, size)
    return subprocess.check_output(command, input=body, cwd=ROOT / "proto").decode()
