"""Runs inside `import triton`, and attaches the probe once Triton's compiler has loaded.

The shim provides the two globals that are declared below.
"""

from __future__ import annotations

import sys
from collections.abc import Callable, Sequence
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

SERVICES: dict[str, Callable[..., Any]]
SOURCES: dict[str, str]  # by module name, each after those that it imports

PACKAGE = "_track_probe"
COMPILER = "triton.compiler.compiler"


def new_module(name: str) -> ModuleType:
    module = sys.modules[f"{PACKAGE}.{name}"] = ModuleType(f"{PACKAGE}.{name}")
    setattr(sys.modules[PACKAGE], name, module)
    return module


def report(error: Exception) -> None:
    SERVICES["report_problem"]("probe_error", f"it could not attach: {error!a}")  # noqa: F821


def attach(compiler: ModuleType) -> None:
    try:
        package = sys.modules[PACKAGE] = ModuleType(PACKAGE)
        vars(new_module("shim")).update(SERVICES, after_import=after_import)  # noqa: F821
        for name, source in SOURCES.items():  # noqa: F821
            exec(compile(source, f"<trackd {name}>", "exec"), vars(new_module(name)))
    except Exception as error:
        report(error)
        return
    for name in SOURCES:  # noqa: F821
        part = getattr(package, name)
        try:
            if hasattr(part, "attach"):
                part.attach(compiler)
        except (AttributeError, ImportError, KeyError) as error:
            package.wire.report_lack(name, error)
        except Exception as error:
            report(error)


class WatchingLoader:
    """Loads a module, and calls back before anything can import a name from it."""

    def __init__(self, loader: Any, callback: Callable[[ModuleType], None]) -> None:
        self.loader, self.callback = loader, callback

    def __getattr__(self, name: str) -> Any:
        return getattr(self.loader, name)

    def exec_module(self, module: ModuleType) -> None:
        module.__loader__ = self.loader
        if module.__spec__:
            module.__spec__.loader = self.loader
        self.loader.exec_module(module)
        self.callback(module)


class WatchingFinder:
    """Waits on sys.meta_path for one module, and then leaves."""

    def __init__(self, name: str, callback: Callable[[ModuleType], None]) -> None:
        self.name, self.callback = name, callback

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if name != self.name:
            return None
        # A new list, because another thread's import may be walking the old one.
        sys.meta_path = [finder for finder in sys.meta_path if finder is not self]
        for finder in sys.meta_path:
            spec = finder.find_spec(name, path, target) if hasattr(finder, "find_spec") else None
            if spec:
                spec.loader = WatchingLoader(spec.loader, self.callback)  # type: ignore[assignment]
                return spec
        return None


def after_import(name: str, callback: Callable[[ModuleType], None]) -> None:
    sys.meta_path = [WatchingFinder(name, callback), *sys.meta_path]


if COMPILER in sys.modules:
    report(RuntimeError("Triton's compiler was imported before its library"))
else:
    after_import(COMPILER, attach)
