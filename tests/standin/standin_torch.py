"""The little of PyTorch that TritonParse imports. The real one is too large for these tests."""

import sys
from types import ModuleType, SimpleNamespace


def install():
    no_stack = SimpleNamespace(extract=lambda skip: SimpleNamespace(summary=list))
    context = SimpleNamespace(current_trace_id=lambda: None)
    for name, contents in {
        "torch": {"Tensor": type("Tensor", (), {}), "dtype": type("dtype", (), {})},
        "torch._guards": {"CompileContext": context},
        "torch.cuda": {"is_current_stream_capturing": lambda: False},
        "torch.distributed": {"is_available": lambda: False},
        "torch.utils": {},
        "torch.utils._traceback": {"CapturedTraceback": no_stack},
    }.items():
        sys.modules[name] = ModuleType(name)
        vars(sys.modules[name]).update(contents)
        parent, _, own = name.rpartition(".")
        if parent:
            setattr(sys.modules[parent], own, sys.modules[name])
