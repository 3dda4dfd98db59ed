import ctypes

import level_zero as ze
from triton.backends.compiler import GPUTarget
from triton.backends.driver import DriverBase

api = ctypes.pythonapi
api.PyCapsule_New.restype, api.PyCapsule_GetPointer.restype = ctypes.py_object, ctypes.c_void_p


class XPUUtils:
    def get_device_properties(self, device):
        return {"max_shared_mem": 1 << 17}

    def load_binary(self, name, binary, shared, device):
        """Builds again with a large register file after a failure or a spill."""
        module = ze.build(binary)
        kernel = module and ze.kernel(name, module)
        if not kernel or ze.spill_bytes(kernel):
            first, module = (module, kernel), ze.build(binary, ze.LARGE)
            kernel = ze.kernel(name, module)
            if first[0]:
                ze.call("zeKernelDestroy", first[1]), ze.call("zeModuleDestroy", first[0])
        capsules = (api.PyCapsule_New(handle, None, None) for handle in (module, kernel))
        return *capsules, 0, ze.spill_bytes(kernel), 1024


class XPULauncher:
    def __init__(self, source, metadata):
        self.list = ze.immediate()

    def __call__(self, x, y, z, stream, function, *rest):
        handle = api.PyCapsule_GetPointer(ctypes.py_object(function), None)
        ze.launch(self.list, ctypes.c_void_p(handle), grid=(x, y, z))


class XPUDriver(DriverBase):
    def __init__(self):
        self.utils, self.launcher_cls = XPUUtils(), XPULauncher

    @classmethod
    def is_active(cls):
        return True

    def get_current_target(self):
        return GPUTarget("xpu", {"name": "Stand-in", "architecture": 13136561920}, 32)

    def get_current_device(self):
        return 0

    def get_current_stream(self, device=None):
        return 0

    map_python_to_cpp_type = get_active_torch_device = get_benchmarker = None
