"""Reports torch.compile's work on each frame.

PyTorch tells its ChromiumEventLogger when each of its own timers starts and stops, whether or not a
log is written. So the times here are its times, no warm call runs any of this, and the probe is on
no stack while a model compiles.
"""

from __future__ import annotations

import functools
import inspect
import re
import sys
import threading
from types import CodeType, FrameType, FunctionType
from typing import Any

from _track_probe import shim, stalls, wire
from _track_probe.stalls import ALWAYS, CACHED, IF_SLOW, IF_USED, Stall
from _track_probe.wire import Message, guarded

FRAMES_KEPT = 4096
GRAPH_BREAKS_MAX = 32
REASON_MAX = 500
CALLER_DEPTH_MAX = 12
DECORATORS_MAX = 16

FRAME, BACKEND, BACKWARD = "dynamo", "backend_compile", "entire_backward_compile"

# A timer's name, and its compiler, its step and when it is sent.
EVENTS = {
    FRAME: ("dynamo", None, ALWAYS),
    "build_guards": ("dynamo", "guards", IF_SLOW),
    BACKEND: ("dynamo", "backend", IF_SLOW),  # until it turns out to be AOTAutograd
    BACKWARD: ("aot_autograd", "backward", ALWAYS),
    "inductor_compile": ("inductor", None, ALWAYS),
    "AOTAutogradCache.inductor_load": ("inductor", "cache load", ALWAYS),
    "inductor_codecache_torch_key": ("inductor", "cache key", IF_USED),
    "CachingAutotuner.benchmark_all_configs": ("inductor", "autotuning", ALWAYS),
    "CachingAutotuner.coordinate_descent_tuning": ("inductor", "autotuning", ALWAYS),
    "template_autotuning": ("inductor", "autotuning", IF_SLOW),
    "template_precompiling": ("inductor", "autotuning", IF_SLOW),
    "pad_mm_benchmark": ("inductor", "autotuning", IF_SLOW),
    "cudagraphify.get_container": ("inductor", "graph recording", IF_SLOW),
}
AOT_EVENTS = {"create_aot_dispatcher_function", "AOTAutogradCache.inductor_load"}

own = threading.local()
frames: dict[str, Message] = {}  # by compile id, for the work that is done later


def open_events() -> list[Event]:
    events: list[Event] = vars(own).setdefault("events", [])
    return events


def open_event(name: str) -> Event | None:
    return next((event for event in reversed(open_events()) if event.name == name), None)


def describe_frame(compile_id: object) -> Message:
    """Its id, name and place, as far as they are known."""
    return {} if compile_id is None else frames.get(str(compile_id), {"frame": str(compile_id)})


def compiling_call() -> dict[str, Any]:
    """The arguments of convert_frame._compile, which is starting a timer."""
    caller: FrameType | None = sys._getframe()
    for _ in range(CALLER_DEPTH_MAX):
        if caller and caller.f_code.co_name == "_compile":
            return dict(caller.f_locals)
        caller = caller and caller.f_back
    return {}


def without_decorators(code: CodeType, arguments: dict[str, Any]) -> CodeType:
    """A model's `forward`, if `code` is a decorator's wrapper around that, as in transformers."""
    first = arguments.get(code.co_varnames[0]) if code.co_varnames else None
    model = first[0] if type(first) is tuple and first else first
    function = inspect.getattr_static(type(model), "forward", None)
    codes: list[CodeType] = []
    while type(function) is FunctionType and len(codes) < DECORATORS_MAX:
        codes.append(function.__code__)
        function = vars(function).get("__wrapped__")
    return codes[-1] if any(each is code for each in codes) else code


def note_frame(compile_id: object, code: CodeType) -> None:
    if len(frames) >= FRAMES_KEPT:
        del frames[next(iter(frames))]
    place = stalls.place_of(code)
    frames[str(compile_id)] = {"frame": str(compile_id), "name": code.co_name, "place": place}


def cache_counts(utils: Any) -> list[int]:
    """Inductor's hits, its misses, and AOTAutograd's hits."""
    inductor, aot = (utils.counters.get(name, {}) for name in ("inductor", "aot_autograd"))
    misses = inductor.get("fxgraph_cache_miss", 0) + inductor.get("fxgraph_cache_bypass", 0)
    return [inductor.get("fxgraph_cache_hit", 0), misses, aot.get("autograd_cache_hit", 0)]


def first_line(text: str) -> str:
    """Without the padding that aligns a guard's comment."""
    return re.sub(r" {2,}#", "  #", text.strip().partition("\n")[0].rstrip())[:REASON_MAX]


def describe_break(reason: str, user_stack: Any) -> Message:
    """From PyTorch 2.7, a reason has a title, an explanation, and many lines of hints."""
    parts = first_line(reason), first_line(reason.partition("Explanation:")[2])
    described: Message = {"reason": ": ".join(filter(None, parts))}
    if user_stack:
        last = user_stack[-1]
        described["frame"] = {"file": last.filename, "line": last.lineno, "function": last.name}
    return described


class Event:
    """One of PyTorch's timers, while it runs."""

    def __init__(self, utils: Any, name: str, kind: str, metadata: Message, given: object) -> None:
        self.utils, self.name = utils, name
        self.counts = cache_counts(utils)
        self.earlier_breaks = len(utils.graph_break_reasons)
        self.outer_error = id(sys.exc_info()[1])
        self.may_fall_back = False
        compile_id = given or utils.torch._guards.CompileContext.current_compile_id()
        if name == FRAME and (call := compiling_call()):
            note_frame(compile_id, without_decorators(call["code"], call["locals"]))
            self.may_fall_back = not call["one_graph"]
        compiler, step, when = EVENTS[kind]
        fields = describe_frame(compile_id)
        if metadata.get("kernel_name"):
            fields = fields | {"name": metadata["kernel_name"]}
        step = step or ("backward" if open_event(BACKWARD) and name != FRAME else None)
        self.stall = Stall(compiler, when, step=step, **fields)

    def turn_out_aot(self) -> None:
        if self.stall.when is not ALWAYS:
            self.stall.when = ALWAYS
            self.stall.fields.update(compiler="aot_autograd", step=None)
            self.stall.send(outcome=stalls.STARTED)

    def finish_frame(self, error: BaseException | None) -> BaseException | None:
        """Returns `error`, unless it only means that Dynamo leaves the frame to Python."""
        fields = self.stall.fields
        reasons = self.utils.graph_break_reasons[self.earlier_breaks :]
        breaks = [describe_break(each.reason, each.user_stack) for each in reasons]
        if fields.get("at_recompile_limit") and self.may_fall_back:
            error = None
        elif self.may_fall_back and "Unsupported" in (c.__name__ for c in type(error).__mro__):
            assert error
            breaks.append(describe_break(wire.text_of(error), getattr(error, "real_stack", None)))
            error = None
        distinct = {repr(each): each for each in breaks}
        fields["graph_breaks"] = list(distinct.values())[:GRAPH_BREAKS_MAX]
        return error

    def end(self) -> None:
        error = sys.exc_info()[1]
        error = None if id(error) == self.outer_error else error
        stall = self.stall
        hits, misses, aot_hits = (
            max(0, now - before) for now, before in zip(cache_counts(self.utils), self.counts)
        )
        if self.name in (FRAME, BACKWARD) and (hits or misses):
            stall.fields.update(cache_hits=hits, cache_misses=misses)
        if self.name == FRAME:
            error = self.finish_frame(error)
        elif stall.fields["step"] == "cache load" or (
            not misses and (hits if stall.fields["compiler"] == "inductor" else aot_hits)
        ):
            stall.outcome = CACHED
        # An error is the outermost stall's: Dynamo also raises to start a frame afresh.
        stall.end(error if self.name == FRAME or stall.is_outermost else None)


def on_start(utils: Any, name: str, metadata: Message, compile_id: object) -> None:
    if name in AOT_EVENTS and (backend := open_event(BACKEND)):
        backend.turn_out_aot()
    kind = name[name.rfind("template_") :] if "_template_" in name else name
    if kind in EVENTS:
        open_events().append(Event(utils, name, kind, metadata, compile_id))


def on_end(name: str) -> None:
    if event := open_event(name):
        open_events().remove(event)
        event.end()


def watch_events(utils: Any) -> None:
    logger = utils.ChromiumEventLogger
    log_start, log_end = logger.log_event_start, logger.log_event_end

    @functools.wraps(log_start)
    def log_event_start(self: Any, event_name: str, *args: Any, **kwargs: Any) -> Any:
        result = log_start(self, event_name, *args, **kwargs)
        with guarded("starting a step of torch.compile"):
            given = dict(zip(("time_ns", "metadata", "log", "compile_id"), args), **kwargs)
            on_start(utils, event_name, given.get("metadata") or {}, given.get("compile_id"))
        return result

    @functools.wraps(log_end)
    def log_event_end(self: Any, event_name: str, *args: Any, **kwargs: Any) -> Any:
        with guarded("reporting a step of torch.compile"):
            on_end(event_name)
        return log_end(self, event_name, *args, **kwargs)

    logger.log_event_start, logger.log_event_end = log_event_start, log_event_end


def hear_result(module: Any, names: tuple[str, ...], hear: Any) -> None:
    """`names` are what the function has been called, the newest first."""
    name = next((name for name in names if hasattr(module, name)), names[0])
    function = getattr(module, name)

    @functools.wraps(function)
    def heard(*args: Any, **kwargs: Any) -> Any:
        result = function(*args, **kwargs)
        with guarded("reading why a frame is compiled again"):
            if frame := open_event(FRAME):
                hear(frame.stall, result)
        return result

    setattr(module, name, heard)


def hear_reasons(stall: Stall, reasons: list[str]) -> None:
    """There is one for each earlier compile, and the first is of the one that ran last. Global
    state is checked before all else, so it is no cause if some compile got past it."""
    if reasons and "reason" not in stall.fields:
        lines = [first_line(reason) for reason in reasons]
        stall.fields["reason"] = min(lines, key=lambda line: "GLOBAL_STATE changed" in line)


def hear_limit(stall: Stall, result: tuple[bool, str]) -> None:
    is_exceeded, setting = result
    if is_exceeded:
        stall.fields["at_recompile_limit"] = True
        stall.fail(f"it reached torch._dynamo.config.{setting}, so new inputs run eagerly")


def hide_from_dynamo(code: CodeType) -> None:
    """Between two graphs of a compiled function, Dynamo would take the probe for user code."""
    c_api = sys.modules["torch"]._C._dynamo.eval_frame
    (getattr(c_api, "skip_code", None) or sys.modules["torch._dynamo.eval_frame"].skip_code)(code)
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            hide_from_dynamo(constant)


def hide_probe(_: Any) -> None:
    with guarded("hiding from Dynamo"):
        for code in shim.codes:
            hide_from_dynamo(code)


def watch_recompiles(convert_frame: Any) -> None:
    reasons = "get_and_maybe_log_recompilation_reasons", "get_and_maybe_log_recompilation_reason"
    hear_result(convert_frame, reasons, hear_reasons)
    hear_result(convert_frame, ("exceeds_recompile_limit", "exceeds_cache_size_limit"), hear_limit)
