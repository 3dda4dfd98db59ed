"""Times what a thread spends in a compiler, and sends it as a Stall record."""

from __future__ import annotations

import functools
import os
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from types import CodeType
from typing import Any

from _track_probe import shim, stacks, wire
from _track_probe.wire import Message, guarded

STARTED, COMPILED, CACHED, FAILED = range(4)

# When a stall is sent.
ALWAYS = "at its start, and again at its end"
IF_SLOW = "at its end, if it took BRIEF_NS: it is mostly a lookup, and may come with every call"
IF_USED = "like IF_SLOW, but not before the process compiles: an eager program has these too"

BRIEF_NS = 1_000_000
BRIEF_IMPORT_NS = 10_000_000
NAME_MAX = 255
TEXT_MAX = 4000
HELD_MAX = 64
PYTORCHS = "dynamo", "aot_autograd", "inductor"

own = threading.local()
# Both are by whether a compiler is PyTorch's, whose optimizers import Dynamo without using it.
held: dict[bool, deque[bytes]] = {each: deque(maxlen=HELD_MAX) for each in (False, True)}
has_compiled: set[bool] = set()


def under_way() -> list[Stall]:
    """This thread's stalls, the outermost first."""
    stalls: list[Stall] = vars(own).setdefault("stalls", [])
    return stalls


def shortened(text: str) -> str:
    if len(text) > TEXT_MAX:
        return f"{text[: TEXT_MAX // 2]}...{text[-TEXT_MAX // 2 :]}"
    return text


def place_of(code: CodeType) -> Message:
    return {"file": code.co_filename, "line": code.co_firstlineno, "function": code.co_name}


class Stall:
    """It begins when it is made. `fields` are those of the record, and may change until `end`."""

    def __init__(self, compiler: str, when: str = ALWAYS, **fields: Any) -> None:
        self.when, self.outcome, self.brief_ns = when, COMPILED, BRIEF_NS
        self.pid = os.getpid()
        self.is_outermost = not any(outer.when is ALWAYS for outer in under_way())
        number, label = shim.begin_event()
        self.fields: Message = {"compiler": compiler, "number": number, "label": label, **fields}
        self.fields.update(thread=threading.get_native_id(), started_ns=time.monotonic_ns())
        if fields.get("name"):
            self.fields["name"] = str(fields["name"])[:NAME_MAX]
        if when is ALWAYS:
            self.send(outcome=STARTED)
        self.has_heartbeat = when is ALWAYS
        if self.has_heartbeat:
            shim.note_compiling(True)
        under_way().append(self)

    def send(self, **fields: Any) -> None:
        if self.is_outermost and "stack" not in self.fields:
            self.fields["stack"] = stacks.current()
        record = wire.encode("Stall", self.fields | fields)
        is_pytorchs = self.fields["compiler"] in PYTORCHS
        if self.when is IF_USED and is_pytorchs not in has_compiled:
            held[is_pytorchs].append(record)
            return
        has_compiled.add(is_pytorchs)
        with suppress(IndexError):  # other threads may be taking them too
            while True:
                wire.send_soon(stalls=held[is_pytorchs].popleft())
        wire.send_soon(stalls=record)
        if self.is_outermost and self.when is ALWAYS:
            shim.flush()  # a compiler may crash, or be killed for its memory

    def end(self, error: BaseException | None = None) -> None:
        took_ns = time.monotonic_ns() - self.fields["started_ns"]
        if self in under_way():
            under_way().remove(self)
            if self.has_heartbeat:
                shim.note_compiling(False)
        if error and self.when is not IF_USED:  # a search may well find nothing
            self.fail(f"{type(error).__name__}: {wire.text_of(error)}")
        if self.pid == os.getpid() and (self.when is ALWAYS or took_ns >= self.brief_ns):
            self.send(outcome=self.outcome, duration_ns=took_ns)

    def fail(self, message: str) -> None:
        self.outcome, self.fields["error"] = FAILED, shortened(message)


@contextmanager
def during(begin: Callable[[], Stall | None]) -> Iterator[None]:
    """Only the body's own errors come out of it."""
    stall, failure = None, None
    with guarded("starting a stall"):
        stall = begin()
    try:
        yield
    except BaseException as error:
        failure = error
        raise
    finally:
        with guarded("reporting a stall"):
            if stall:
                stall.end(failure)
        del failure  # its traceback holds this frame


def time_calls(owner: Any, name: str, begin: Callable[..., Stall | None]) -> None:
    """Wraps a function or a method. `begin` gets each call's arguments."""
    function = getattr(owner, name)
    is_of_class = isinstance(vars(owner).get(name), classmethod)
    function = function.__func__ if is_of_class else function

    @functools.wraps(function)
    def timed(*args: Any, **kwargs: Any) -> Any:
        with during(lambda: begin(*args, **kwargs)):
            return function(*args, **kwargs)

    for method in "cache_clear", "cache_info":
        if hasattr(function, method):
            setattr(timed, method, getattr(function, method))
    setattr(owner, name, classmethod(timed) if is_of_class else timed)


def innermost(compiler: str) -> Stall | None:
    return next((s for s in reversed(under_way()) if s.fields["compiler"] == compiler), None)


def begin_import(compiler: str, module: str) -> Stall | None:
    outer = innermost(compiler)
    if outer and outer.fields.get("step") == "import":
        return None
    stall = Stall(compiler, IF_USED, step="import", name=module)
    stall.brief_ns = BRIEF_IMPORT_NS
    return stall


def reset_in_child() -> None:
    has_compiled.clear()
    for records in held.values():
        records.clear()
    under_way().clear()


os.register_at_fork(after_in_child=reset_in_child)
