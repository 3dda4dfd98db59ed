"""Sends pieces of a Batch, and keeps the probe's errors from the workload."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from _track_probe import shim

Message = dict[str, Any]

VARINT = 0
LENGTH_PREFIXED = 2

# From the shim's own descriptors, so that no field's number is written twice.
FIELDS = {
    (message, name): (int(number), inner)
    for message, name, number, inner in map(str.split, shim.schema().splitlines())
}


def varint(number: int) -> bytes:
    encoded = bytearray()
    while number >= 0x80:
        encoded.append(number & 0x7F | 0x80)
        number >>= 7
    encoded.append(number)
    return bytes(encoded)


def encode(message_type: str, message: Mapping[str, Any]) -> bytes:
    """Takes unsigned integers, strings, messages and lists of these. None is an absent field."""
    parts = []
    for name, value in message.items():
        number, inner = FIELDS[message_type, name]
        for item in value if isinstance(value, list) else [value]:
            if isinstance(item, int):
                parts += [varint(number << 3 | VARINT), varint(item)]
            elif item is not None:
                payload = (
                    item.replace("\0", "\\x00").encode(errors="backslashreplace")
                    if isinstance(item, str)
                    else encode(inner, item)
                )
                parts += [varint(number << 3 | LENGTH_PREFIXED), varint(len(payload)), payload]
    return b"".join(parts)


def send(**batch_fields: Any) -> None:
    shim.emit(encode("Batch", batch_fields))


@contextmanager
def guarded(doing: str) -> Iterator[None]:
    """Counts an error instead of raising it."""
    try:
        yield
    except Exception as error:
        shim.report_error(f"{doing}: {type(error).__name__}: {text_of(error)!a}")


def text_of(error: BaseException) -> str:
    try:
        return str(error)
    except Exception:
        return "(its message cannot be read)"
