"""Makes a recording's kernel read slower. Nothing can slow a library's kernel and only that."""

import struct

from synthetic import FIELDS, delimited, varint

FIRST_LINE = b"trackd spool 1\n"
STAMPS, STREAM_STAMPS, GATED_STAMPS = 5, 11, 12  # of TimingMethod


def read_varint(data, at):
    number = shift = 0
    while True:
        number |= (data[at] & 0x7F) << shift
        at, shift = at + 1, shift + 7
        if data[at - 1] < 0x80:
            return number, at


def varints(data):
    at = 0
    while at < len(data):
        number, at = read_varint(data, at)
        yield number


def fields(message, data):
    """Each field's name, its value, and its bytes as they were."""
    names = {number: name for name, (_, number, _) in FIELDS[message].items()}
    at = 0
    while at < len(data):
        start = at
        key, at = read_varint(data, at)
        value, at = read_varint(data, at) if key & 7 in (0, 2) else (8 if key & 7 == 1 else 4, at)
        if key & 7:
            value, at = data[at : at + value], at + value
        yield names.get(key >> 3), value, data[start:at]


def decode(message, data):
    return {name: value for name, value, _ in fields(message, data)}


def replacing(message, data, wanted, change):
    """The checksums of a frame have no name, and are left out."""
    number = FIELDS[message][wanted][1]
    return b"".join(
        delimited(number, change(value)) if name == wanted else original
        for name, value, original in fields(message, data)
        if name
    )


def kernels_part_ns(raw_ns, method):
    """A little less than the kernel's part of a raw time."""
    return max(
        0, raw_ns - {STAMPS: 1000, STREAM_STAMPS: 2000, GATED_STAMPS: 2000}.get(method, 3000)
    )


def slow_down(path, symbol, factor):
    """Rewrites a spool file."""
    functions, rows = set(), set()

    def slow_samples(data):
        samples = decode("Samples", data)
        slowed = [row in rows for row in varints(samples.get("rows", b""))]
        methods = list(varints(samples.get("methods", b"")))
        return replacing(
            "Samples",
            data,
            "raw_ns",
            lambda times: b"".join(
                varint(ns + is_slowed * round((factor - 1) * kernels_part_ns(ns, method)))
                for is_slowed, method, ns in zip(slowed, methods, varints(times), strict=True)
            ),
        )

    def slow_batch(data):
        parts = list(fields("Batch", data))
        for function in (decode("Function", part[1]) for part in parts if part[0] == "functions"):
            functions.update([function["number"]] * (function.get("name") == symbol.encode()))
        for row in (decode("Row", part[1]) for part in parts if part[0] == "rows"):
            rows.update([row["number"]] * (row.get("function") in functions))
        return replacing("Batch", data, "samples", slow_samples)

    data, at, frames = path.read_bytes(), len(FIRST_LINE), []
    while at < len(data):
        end = at + 4 + struct.unpack_from(">I", data, at)[0]
        frames.append(replacing("Frame", data[at + 4 : end], "batch", slow_batch))
        at = end
    path.write_bytes(FIRST_LINE + b"".join(struct.pack(">I", len(f)) + f for f in frames))
