"""The FlexAttention peer."""

from collections.abc import Callable
from functools import partial
from typing import Any

import torch
from problem import Call, compiled
from torch import Tensor
from torch._inductor.lowering import make_pointwise, register_lowering
from torch._inductor.virtualized import ops
from torch.nn.attention.flex_attention import BlockMask, flex_attention

ScoreMod = Callable[[Tensor, Tensor, Tensor, Tensor, Tensor], Tensor]  # of a score, batch, head, query, key
MaskMod = Callable[[Tensor, Tensor, Tensor, Tensor], Tensor]

BLOCK, WHOLE = 128, 2**30  # the side of a block of a mask, and the side that stands for no mask


def tma_tiling(queries: int, keys: int, stages: int, warps: int) -> dict[str, int]:
    return {"BLOCK_M": queries, "BLOCK_N": keys, "num_stages": stages, "num_warps": warps, "USE_TMA": True}


# For the bytes of an element and the size of a head. An empty one is PyTorch's own choice, which was the
# fastest of six at length 4096 but for size 256. With 8-bit floats, TMA gives wrong results.
TILINGS: dict[tuple[int, int], list[dict[str, int]]] = {
    (2, 64): [{}, tma_tiling(64, 128, 3, 4)],
    (2, 128): [{}, tma_tiling(128, 128, 3, 8)],
    (2, 256): [tma_tiling(128, 64, 2, 8)],
    (1, 64): [{}],
    (1, 128): [{}],
    (1, 256): [{}],
}


@torch.library.custom_op("bench::fast_tanh", mutates_args=())
def fast_tanh(x: Tensor) -> Tensor:
    """Compiled, it is the hardware's tanh, which our kernels may use too."""
    return torch.tanh(x)


fast_tanh.register_fake(torch.empty_like)


@register_lowering(torch.ops.bench.fast_tanh)
def lower_fast_tanh(x: Any) -> Any:
    return make_pointwise(partial(ops.inline_asm_elementwise, asm="tanh.approx.f32 $0, $1;"))(x)


def causal_mask(offset: int, window: int) -> MaskMod:
    """Query i is at position i + offset."""
    if window:
        return lambda b, h, i, j: (j <= i + offset) & (i + offset - j < window)
    return lambda b, h, i, j: j <= i + offset


def causal_blocks(queries: int, keys: int, window: int, device: torch.device) -> BlockMask:
    positions = torch.arange(keys - queries, keys, device=device)
    firsts = positions - window + 1 if window else torch.zeros_like(positions)
    return blocks_between(firsts, keys, causal_mask(keys - queries, window))


def blocks_between(firsts: Tensor, keys: int, mask: MaskMod) -> BlockMask:
    """For a mask under which each query sees from its first key to its own position. It is what
    create_block_mask gives, from the corners of each block: that would make the whole matrix."""
    queries = len(firsts)
    top, left = (torch.arange(0, length, BLOCK, device=firsts.device) for length in (queries, keys))
    top = top[:, None]
    bottom, right = (top + BLOCK - 1).clamp(max=queries - 1), left + BLOCK - 1
    whole = (right <= top + keys - queries) & (left >= firsts[bottom])
    partly = (left <= bottom + keys - queries) & (right >= firsts[top]) & ~whole
    lists = []
    for blocks in (partly[None, None].int(), whole[None, None].int()):
        lists += [blocks.sum(-1).int(), blocks.argsort(dim=-1, descending=True, stable=True).int()]
    return BlockMask.from_kv_blocks(*lists, BLOCK, mask, (queries, keys), compute_q_blocks=False)


def no_blocks(device: torch.device) -> BlockMask:
    """What flex_attention would otherwise make in each call."""
    one = torch.ones(1, 1, 1, dtype=torch.int32, device=device)
    return BlockMask.from_kv_blocks(one, one.new_zeros(1, 1, 1, 1), BLOCK_SIZE=WHOLE, seq_lengths=(1, 1))


def tunings(inputs: list[Tensor], score_mod: ScoreMod | None, blocks: BlockMask, gapless: bool) -> list[Call]:
    """A gapless mask lets each query see a run of keys from the first."""
    query, key, _ = inputs
    promises = {"BLOCKS_ARE_CONTIGUOUS": gapless, "ROWS_GUARANTEED_SAFE": gapless}
    grouped = query.size(1) != key.size(1)
    return [
        compiled(
            flex_attention, *inputs, score_mod, blocks, enable_gqa=grouped, kernel_options=tiles | promises
        )
        for tiles in TILINGS[query.element_size(), query.size(-1)]
    ]
