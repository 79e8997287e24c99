"""The Triton peer: FlashAttention that loads and stores through TMA, and masks only the diagonal."""

import math

import torch
import triton
import triton.language as tl
from triton.tools.tensor_descriptor import TensorDescriptor

BLOCK = 128  # queries a program, and keys a step


@triton.jit
def absorb(out, top, total, scores, values):  # type: ignore[no-untyped-def]
    higher = tl.maximum(top, tl.max(scores, 1))
    weights = tl.exp2(scores - higher[:, None])
    repair = tl.exp2(top - higher)
    out = tl.dot(weights.to(tl.float16), values, out * repair[:, None])
    return out, higher, total * repair + tl.sum(weights, 1)


@triton.jit
def flash_attention(
    q: tl.tensor_descriptor,
    k: tl.tensor_descriptor,
    v: tl.tensor_descriptor,
    o: tl.tensor_descriptor,
    length: tl.int32,
    causal: tl.constexpr,
    scale: tl.constexpr,
    block: tl.constexpr,
    size: tl.constexpr,
) -> None:
    head = tl.program_id(1) * length
    first = (tl.num_programs(0) - 1 - tl.program_id(0)) * block  # the longest rows start first
    queries = q.load([head + first, 0])
    out = tl.zeros((block, size), tl.float32)
    top = tl.full((block,), float("-inf"), tl.float32)
    total = tl.zeros((block,), tl.float32)
    for key in range(0, first if causal else length, block):
        scores = tl.dot(queries, k.load([head + key, 0]).T) * scale
        out, top, total = absorb(out, top, total, scores, v.load([head + key, 0]))
    if causal:
        diagonal = tl.dot(queries, k.load([head + first, 0]).T) * scale
        seen = tl.arange(0, block)[:, None] >= tl.arange(0, block)[None, :]
        diagonal = tl.where(seen, diagonal, float("-inf"))
        out, top, total = absorb(out, top, total, diagonal, v.load([head + first, 0]))
    o.store([head + first, 0], (out / total[:, None]).to(tl.float16))


def attend(inputs: list[torch.Tensor], output: torch.Tensor, causal: bool, stages: int) -> torch.Tensor:
    batch, heads, length, size = output.shape
    if length % BLOCK:
        raise ValueError(f"the length must be a multiple of {BLOCK}")
    matrices = [TensorDescriptor.from_tensor(t.view(-1, size), [BLOCK, size]) for t in (*inputs, output)]
    constants = causal, math.log2(math.e) / math.sqrt(size), BLOCK, size
    grid = length // BLOCK, batch * heads
    flash_attention[grid](*matrices, length, *constants, num_warps=8, num_stages=stages)
    return output
