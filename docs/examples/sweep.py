"""A benchmark with labels: `trackctl run --label before -- python sweep.py STAGES`.

two-runs.bundle holds it on an H100, with 3 pipeline stages (before) and with 1 (after).
"""

import sys

import torch
import trackd
import triton
import triton.language as tl
from kernels import softmax

STAGES = int(sys.argv[1])


@triton.autotune(
    [triton.Config({"TILE": tile}, num_warps=4, num_stages=STAGES) for tile in (32, 64, 128)],
    key=["n"],
)
@triton.jit
def matmul(a: tl.tensor, b: tl.tensor, out: tl.tensor, n: tl.tensor, TILE: tl.constexpr) -> None:
    rows = tl.program_id(0) * TILE + tl.arange(0, TILE)
    columns = tl.program_id(1) * TILE + tl.arange(0, TILE)
    total = tl.zeros((TILE, TILE), tl.float32)
    for start in range(0, n, 64):
        inner = start + tl.arange(0, 64)
        left = tl.load(a + rows[:, None] * n + inner[None, :])
        right = tl.load(b + inner[:, None] * n + columns[None, :])
        total += tl.dot(left, right)
    tl.store(out + rows[:, None] * n + columns[None, :], total)


def measure(n: int) -> None:
    a = torch.rand(n, n, device="cuda", dtype=torch.bfloat16)
    x = torch.rand(n, n, device="cuda")
    product, out = torch.empty_like(a), torch.empty_like(x)
    with trackd.label("matmul", params={"n": n}, flops=2 * n**3):
        for _ in range(300):
            matmul[lambda meta: (n // meta["TILE"],) * 2](a, a, product, n)
    with trackd.label("cublas", params={"n": n}, flops=2 * n**3, kernel="*"):
        for _ in range(300):
            torch.mm(a, a, out=product)
    with trackd.label("softmax", params={"n": n}, bytes=8 * n**2):
        for _ in range(300):
            softmax[(n,)](x, out, COLUMNS=n)
    torch.cuda.synchronize()


for size in (1024, 2048, 4096):
    measure(size)
