"""A client that is not ours: frames written by hand."""

import socket

from harness import frame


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
