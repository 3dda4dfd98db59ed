"""Runs docs/examples/kernels.py on the stand-in driver."""

import kernels
import standin_triton

standin_triton.activate()
kernels.run(lambda size: standin_triton.Tensor())
