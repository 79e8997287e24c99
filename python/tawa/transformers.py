"""Importing this lets a Hugging Face model take attn_implementation="tawa"."""

from typing import Any, NamedTuple

import torch
from torch import Tensor
from transformers import AttentionInterface, AttentionMaskInterface
from transformers.masking_utils import causal_mask_function, prepare_padding_mask, sdpa_mask

from tawa.attention import align_mask, attention

# What some models pass to change their scores. To ignore one would give wrong logits.
_UNSUPPORTED = ("position_bias", "s_aux", "cu_seq_lens_q", "cache", "indices", "block_indices")


class CausalMask(NamedTuple):
    """Stands where a model expects a mask for each query and key. The kernels take it as bounds of loops."""

    start: int
    window: int | None
    kept_keys: Tensor | None

    @property
    def ndim(self) -> int:
        """Tells transformers that this is a finished mask."""
        return 4


def _make_mask(
    *,
    kv_length: int,
    q_offset: int | Tensor = 0,
    kv_offset: int = 0,
    attention_mask: Tensor | CausalMask | None = None,
    **options: Any,
) -> Tensor | CausalMask | None:
    if isinstance(attention_mask, CausalMask):  # generate() made it ahead, for a static cache
        return attention_mask
    window, is_traced = options.get("local_size"), torch.compiler.is_compiling()
    if window is None:
        is_causal = options.get("mask_function", causal_mask_function) is causal_mask_function
    else:
        is_causal = getattr(options.get("config"), "attention_chunk_size", None) is None
    # transformers forbids the skip when it adds to the pattern, and where a graph must serve every step.
    is_plain = is_causal and options.get("allow_is_causal_skip", True)
    if not is_plain or (is_traced and isinstance(q_offset, Tensor)):
        options["allow_is_causal_skip"] = False
        offsets = {"q_offset": q_offset, "kv_offset": kv_offset}
        return sdpa_mask(kv_length=kv_length, attention_mask=attention_mask, **offsets, **options)

    start = (int(q_offset) if isinstance(q_offset, Tensor) else q_offset) - kv_offset
    if attention_mask is None:
        return CausalMask(start, window, None)
    kept = prepare_padding_mask(attention_mask, kv_length, kv_offset)[:, kv_offset : kv_offset + kv_length]
    may_wait = not is_traced and not (kept.is_cuda and torch.cuda.is_current_stream_capturing())
    is_unpadded = may_wait and bool(kept[:, : start + options["q_length"]].all())
    return CausalMask(start, window, None if is_unpadded else align_mask(kept))


def _attend(
    module: torch.nn.Module,
    query: Tensor,
    key: Tensor,
    value: Tensor,
    attention_mask: Tensor | CausalMask | None,
    dropout: float = 0.0,
    scaling: float | None = None,
    softcap: float | None = None,
    is_causal: bool | None = None,
    **options: Any,
) -> tuple[Tensor, None]:
    for name in _UNSUPPORTED:
        if options.get(name) is not None:
            raise NotImplementedError(f"Tawa's attention does not take '{name}'")
    if dropout or options.get("output_attentions"):
        raise NotImplementedError("Tawa's attention has no dropout, and does not output its weights")

    batch, _, queries, _ = query.shape
    start, window, mask = None, None, None
    if isinstance(attention_mask, CausalMask):
        start, window, mask = attention_mask
    elif attention_mask is not None:
        if attention_mask.ndim != 4 or attention_mask.shape[1] != 1:
            shape = tuple(attention_mask.shape)
            raise ValueError(f"'attention_mask' has shape {shape}, but must be [batch, 1, queries, keys]")
        mask = attention_mask[:, 0].expand(batch, queries, -1)
    elif queries > 1 and (getattr(module, "is_causal", True) if is_causal is None else is_causal):
        start = 0  # as SDPA has it
    query, key, value = (each.transpose(1, 2) for each in (query, key, value))
    return attention(query, key, value, mask, scale=scaling, start=start, window=window, cap=softcap), None


AttentionInterface.register("tawa", _attend)
AttentionMaskInterface.register("tawa", _make_mask)
