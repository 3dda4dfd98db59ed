"""A small Triton program, which knows nothing of trackd: `trackctl run -- python kernels.py`."""

from collections.abc import Callable
from typing import Any

import triton
import triton.language as tl


@triton.jit
def add(x: tl.tensor, y: tl.tensor, out: tl.tensor, n: tl.tensor, BLOCK: tl.constexpr) -> None:
    offsets = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    inside = offsets < n
    tl.store(out + offsets, tl.load(x + offsets, inside) + tl.load(y + offsets, inside), inside)


@triton.jit
def softmax(x: tl.tensor, out: tl.tensor, COLUMNS: tl.constexpr) -> None:
    offsets = tl.program_id(0) * COLUMNS + tl.arange(0, COLUMNS)
    row = tl.load(x + offsets)
    exponentials = tl.exp(row - tl.max(row))
    tl.store(out + offsets, exponentials / tl.sum(exponentials))


def run(new_tensor: Callable[[int], Any]) -> None:
    size = 1 << 24
    x, y, out = new_tensor(size), new_tensor(size), new_tensor(size)
    for _ in range(200):
        for n in (1 << 16, size):
            for block in (256, 1024):
                add[(n // block,)](x, y, out, n, BLOCK=block)
        softmax[(size // 4096,)](x, out, COLUMNS=4096)


if __name__ == "__main__":
    import torch

    run(lambda size: torch.rand(size, device="cuda"))
    torch.cuda.synchronize()
