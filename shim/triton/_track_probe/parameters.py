"""For --capture arguments: the parameters that a kernel's signature leaves for the driver."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from typing import Any

SCALAR = re.compile(r"(i|u|fp|bf)(1|8|16|32|64)")


def flatten(name: str, kind: Any) -> Iterator[tuple[str, Any]]:
    if isinstance(kind, tuple):
        for index, item in enumerate(kind):
            yield from flatten(f"{name}.{index}", item)
    elif kind != "constexpr":
        yield name, kind


def describe(signature: Mapping[Any, Any]) -> str | None:
    """Stops at a type that may become several parameters, such as a tensor descriptor."""
    listed = []
    for name, kind in (
        pair for item in signature.items() for pair in flatten(str(item[0]), item[1])
    ):
        scalar = SCALAR.fullmatch(str(kind))
        if scalar:
            form = scalar[1] if scalar[1] in ("i", "u") else "p"
            listed.append(f"{form}{max(1, int(scalar[2]) // 8)} {name}")
        elif str(kind).startswith("*"):
            listed.append(f"p8 {name}")
        else:
            break
    return ",".join(listed) or None
