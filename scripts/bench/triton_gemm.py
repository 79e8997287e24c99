"""The Triton peer: a persistent GEMM that loads and stores through TMA."""

import torch
import triton
import triton.language as tl
from triton.tools.tensor_descriptor import TensorDescriptor

TILE_M, TILE_N, TILE_K = 128, 256, 64
BAND = 8  # rows of tiles that are walked together, for L2's sake


@triton.jit
def persistent_gemm(
    a: tl.tensor_descriptor,
    b: tl.tensor_descriptor,
    c: tl.tensor_descriptor,
    rows: tl.int32,
    columns: tl.int32,
    steps: tl.int32,
    turn_a: tl.constexpr,
    turn_b: tl.constexpr,
    tile_m: tl.constexpr,
    tile_n: tl.constexpr,
    tile_k: tl.constexpr,
    band: tl.constexpr,
    programs: tl.constexpr,
) -> None:
    for tile in tl.range(tl.program_id(0), rows * columns, programs, flatten=True):
        top = tile // (band * columns) * band
        within = tile - top * columns
        height = tl.minimum(rows - top, band)
        i = (top + within % height) * tile_m
        j = within // height * tile_n
        total = tl.zeros((tile_m, tile_n), tl.float32)
        for step in range(steps):
            k = step * tile_k
            left = a.load([k, i]).T if turn_a else a.load([i, k])
            right = b.load([j, k]).T if turn_b else b.load([k, j])
            total = tl.dot(left, right, total)
        c.store([i, j], total.to(c.dtype))


def describe(view: torch.Tensor, box: list[int]) -> tuple[TensorDescriptor, bool]:
    """The matrix as it lies in memory, and whether the view is its transpose."""
    if view.is_contiguous():
        return TensorDescriptor.from_tensor(view, box), False
    return TensorDescriptor.from_tensor(view.T, box[::-1]), True


def multiply(a: torch.Tensor, b: torch.Tensor, c: torch.Tensor) -> torch.Tensor:
    left, turn_a = describe(a, [TILE_M, TILE_K])
    right, turn_b = describe(b, [TILE_K, TILE_N])
    result, _ = describe(c, [TILE_M, TILE_N])
    tiles = triton.cdiv(c.shape[0], TILE_M), triton.cdiv(c.shape[1], TILE_N), triton.cdiv(a.shape[1], TILE_K)
    programs = torch.cuda.get_device_properties(c.device).multi_processor_count
    constants = turn_a, turn_b, TILE_M, TILE_N, TILE_K, BAND, programs
    persistent_gemm[(programs,)](left, right, result, *tiles, *constants, num_warps=8, num_stages=3)
    return c
