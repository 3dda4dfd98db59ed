"""Makes real Triton run on the stand-in driver, with no PyTorch and no GPU."""

import ctypes

import triton
from triton.backends.compiler import GPUTarget

# Not by import, which in Triton 3.3 would make a second copy of the module.
CudaDriver = triton.backends.backends["nvidia"].driver
NVIDIA = CudaDriver.__init__.__globals__


class StandInDriver(CudaDriver):
    def __init__(self):  # not the base class's, which imports PyTorch
        self.utils = NVIDIA["CudaUtils"]()
        self.launcher_cls = NVIDIA["CudaLauncher"]

    def get_current_target(self):
        return GPUTarget("cuda", 90, 32)

    def get_current_device(self):
        return 0

    def get_current_stream(self, device=None):
        return 0


class Tensor:
    """All that Triton asks of a tensor."""

    def __init__(self, dtype="float32"):
        self.dtype = dtype

    def data_ptr(self):
        return 0x10000


def activate():
    ctypes.CDLL("libcuda.so.1", ctypes.RTLD_GLOBAL)
    triton.runtime.driver.set_active(StandInDriver())
