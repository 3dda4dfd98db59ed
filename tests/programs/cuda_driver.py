"""The driver through ctypes, for scripts that run on the stand-in and on a GPU alike."""

import ctypes
from ctypes import byref, c_size_t, c_uint, c_void_p

library = ctypes.CDLL("libcuda.so.1")

PER_THREAD_STREAM = c_void_p(2)
DIMENSIONS = [(name, c_uint) for name in ("gx", "gy", "gz", "bx", "by", "bz", "shared")]


class LaunchConfig(ctypes.Structure):
    _fields_ = [*DIMENSIONS, ("stream", c_void_p), ("attributes", c_void_p), ("count", c_uint)]


class KernelNode(ctypes.Structure):
    _fields_ = [
        ("function", c_void_p),
        *DIMENSIONS,
        *((name, c_void_p) for name in ("params", "extra", "kernel", "context")),
    ]


class NodeParams(ctypes.Structure):
    _fields_ = [
        ("type", ctypes.c_int),
        ("reserved", ctypes.c_int * 3),
        ("kernel", KernelNode),
        ("padding", ctypes.c_char * 176),
    ]


def call(name, *values):
    result = getattr(library, name)(*values)
    assert result == 0, f"{name} gave {result}"


def make(name, *values):
    """For the calls that return a handle through their first argument."""
    handle = c_void_p()
    call(name, byref(handle), *values)
    return handle


def start(device=0):
    call("cuInit", 0)
    context = make("cuDevicePrimaryCtxRetain", device)
    call("cuCtxSetCurrent", context)
    return context


def ptx(name):
    """A kernel whose name has `argument` in it takes one of 64 bits."""
    parameters = ".param .u64 value" if "argument" in name else ""
    head = ".version 6.0\n.target sm_50\n.address_size 64\n"
    return f"{head}.visible .entry {name}({parameters})\n{{ret;}}".encode(errors="surrogateescape")


def arguments(value):
    """The kernelParams for that one argument, or None."""
    if value is None:
        return None
    return (ctypes.POINTER(ctypes.c_uint64) * 1)(ctypes.pointer(ctypes.c_uint64(value)))


def load(name):
    """A module, and its CUfunction."""
    module = make("cuModuleLoadData", ptx(name))
    return module, make("cuModuleGetFunction", module, name.encode(errors="surrogateescape"))


def function(name):
    return load(name)[1]


def kernel(name):
    """A CUkernel, as the CUDA runtime launches them."""
    loaded = make("cuLibraryLoadData", ptx(name), None, None, 0, None, None, 0)
    return make("cuLibraryGetKernel", loaded, name.encode())


def stream(blocking=False):
    return make("cuStreamCreate", 0 if blocking else 1)


def launch(handle, times=1, grid=(1, 1, 1), on=None, through="cuLaunchKernel", value=None):
    for _ in range(times):
        call(through, handle, *grid, 32, 1, 1, 0, on, arguments(value), None)


def proc_address(name, version=12080, flags=0):
    found = c_void_p()
    call("cuGetProcAddress_v2", name.encode(), byref(found), version, ctypes.c_uint64(flags), None)
    return found


def as_function(address):
    """It takes whatever ctypes can pass, as the library's own functions do."""
    return library._FuncPtr(address.value)


def synchronize():
    call("cuCtxSynchronize")


def node(handle, grid=1, value=None):
    return KernelNode(handle, grid, 1, 1, 32, 1, 1, 0, ctypes.cast(arguments(value), c_void_p))


def add_node(kind, to, after, *rest):
    return make(
        f"cuGraphAdd{kind}", to, (c_void_p * len(after))(*after), c_size_t(len(after)), *rest
    )


def graph(*contents):
    """A chain of kernel nodes and child graphs. Returns the graph and its nodes."""
    made, nodes = make("cuGraphCreate", 0), []
    for item in contents:
        if isinstance(item, KernelNode):
            nodes.append(add_node("KernelNode_v2", made, nodes[-1:], byref(item)))
        else:
            nodes.append(add_node("ChildGraphNode", made, nodes[-1:], item))
    return made, nodes


def capture(on, launches):
    call("cuStreamBeginCapture_v2", on, 0)
    launches()
    captured = c_void_p()
    call("cuStreamEndCapture", on, byref(captured))
    return captured


def instantiate(source, flags=0):
    return make("cuGraphInstantiateWithFlags", source, ctypes.c_uint64(flags))


def replay(executable, times=1, on=None):
    for _ in range(times):
        call("cuGraphLaunch", executable, on)


def push_label(name):
    ctypes.CDLL(None).track_shim_label_push(name.encode())


def pop_label():
    ctypes.CDLL(None).track_shim_label_pop()
