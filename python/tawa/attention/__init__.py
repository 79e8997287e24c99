"""Attention on PyTorch tensors, by the C kernels in this folder."""

from typing import Any

import torch
from torch import Tensor

from tawa.attention.kernels import Form, backward_kernel, forward_kernel

_C_TYPES = {torch.bfloat16: "__bf16", torch.float16: "_Float16"}
_MASK_ROW_ALIGNMENT = 16


def attention(
    query: Tensor,
    key: Tensor,
    value: Tensor,
    mask: Tensor | None = None,
    *,
    scale: float | None = None,
    start: int | None = None,
    window: int | None = None,
    cap: float | None = None,
) -> Tensor:
    """Takes and returns [batch, tokens, heads, head size]. docs/python.md describes the options."""
    scale = query.shape[-1] ** -0.5 if scale is None else scale
    return _forward(query, key, value, mask, scale, start, window, cap)[0]


def align_mask(mask: Tensor) -> Tensor:
    """Lengthens its rows so that TMA can load them. No kernel reads what is added."""
    missing = -mask.shape[-1] % _MASK_ROW_ALIGNMENT
    return (torch.nn.functional.pad(mask, (0, missing)) if missing else mask).contiguous()


def _check(query: Tensor, key: Tensor, start: int | None, window: int | None, cap: float | None) -> None:
    """What the kernels' declarations cannot say."""
    if query.dtype not in _C_TYPES:
        raise TypeError(f"attention: 'query' has dtype {query.dtype}, but must have bfloat16 or float16")
    if query.ndim != 4 or key.ndim != 4:
        raise ValueError("attention: 'query' and 'key' must be [batch, tokens, heads, head size]")
    (_, queries, heads, _), (_, keys, key_heads, _) = query.shape, key.shape
    if not keys or not key_heads or heads % key_heads:
        raise ValueError(f"attention: 'key' has shape {tuple(key.shape)}, which cannot serve {heads} heads")
    if start is not None and not 0 <= start <= keys - queries:
        raise ValueError(f"attention: 'start' is {start}, so {queries} queries do not lie among {keys} keys")
    if window is not None and (start is None or window < 1):
        raise ValueError("attention: 'window' must be positive, and needs 'start'")
    if cap is not None and not cap > 0:
        raise ValueError(f"attention: 'cap' is {cap}, but must be positive")


def _mask_for_kernel(mask: Tensor | None, query: Tensor, key: Tensor) -> tuple[str, Tensor | None]:
    if mask is None:
        return "MASK_NONE", None
    is_kept = mask.dtype == torch.bool
    if not (mask.ndim == 3 and (is_kept or mask.is_floating_point())) and not (mask.ndim == 2 and is_kept):
        raise TypeError(
            "attention: 'mask' must be bool [batch, keys], or bool or float [batch, queries, keys]"
        )
    wanted = (*query.shape[: mask.ndim - 1], key.shape[1])
    if mask.shape[:-1] != wanted[:-1] or mask.shape[-1] < wanted[-1]:
        raise ValueError(f"attention: 'mask' has shape {tuple(mask.shape)}, but must have {wanted}")
    if not is_kept:
        return "MASK_ADDED", align_mask(mask.float())
    if mask.ndim == 3 and mask.shape[1] == 1:
        mask = mask[:, 0]
    return "MASK_KEYS" if mask.ndim == 2 else "MASK_PAIRS", align_mask(mask).view(torch.uint8)


def _form_and_options(
    query: Tensor,
    key: Tensor,
    value: Tensor,
    mask: Tensor | None,
    scale: float,
    start: int | None,
    window: int | None,
    cap: float | None,
) -> tuple[Form, tuple[Any, ...]]:
    """The options are the kernels' parameters from `mask` to `window`."""
    _check(query, key, start, window, cap)
    kind, mask = _mask_for_kernel(mask, query, key)
    causal, windowed, capped = (int(option is not None) for option in (start, window, cap))
    form = Form(_C_TYPES[query.dtype], query.shape[-1], value.shape[-1], causal, windowed, capped, kind, 0)
    return form, (mask, scale, cap or 0, start or 0, window or 0)


def _empty_outputs(query: Tensor, key: Tensor, value: Tensor, *_: Any) -> tuple[Tensor, Tensor]:
    batch, queries, heads = query.shape[:3]
    output = query.new_empty(batch, queries, heads, value.shape[-1])
    return output, query.new_empty(batch, heads, queries, dtype=torch.float32)


def _empty_gradients(output: Tensor, lse: Tensor, gradient: Tensor, *inputs: Any) -> tuple[Tensor, ...]:
    return tuple(each.new_empty(each.shape, dtype=torch.float32) for each in inputs[:3])


def _run_forward(query: Tensor, key: Tensor, value: Tensor, *rest: Any) -> tuple[Tensor, Tensor]:
    form, options = _form_and_options(query, key, value, *rest)
    if key.transpose(1, 2).is_contiguous():
        form, key, value = form._replace(HEADS_FIRST=1), key.transpose(1, 2), value.transpose(1, 2)
    outputs = _empty_outputs(query, key, value)
    with torch.cuda.device_of(query):
        forward_kernel(form)(query.contiguous(), key.contiguous(), value.contiguous(), *options, *outputs)
    return outputs


def _run_backward(output: Tensor, lse: Tensor, gradient: Tensor, *inputs: Any) -> tuple[Tensor, ...]:
    form, options = _form_and_options(*inputs)
    gradients = _empty_gradients(output, lse, gradient, *inputs)
    arrays = (each.contiguous() for each in inputs[:3])
    with torch.cuda.device_of(output):
        backward_kernel(form)(*arrays, *options, output, lse, gradient.contiguous(), *gradients)
    return gradients


def _save(ctx: Any, inputs: tuple[Any, ...], output: tuple[Tensor, Tensor]) -> None:
    ctx.save_for_backward(*output, *inputs[:4])
    ctx.scalars = inputs[4:]
    ctx.mark_non_differentiable(output[1])


def _differentiate(ctx: Any, gradient: Tensor, _: Tensor) -> tuple[Tensor | None, ...]:
    if ctx.needs_input_grad[3]:
        raise RuntimeError("attention: 'mask' requires a gradient, which the kernels do not compute")
    output, lse, *tensors = ctx.saved_tensors
    return *_backward(output, lse, gradient, *tensors, *ctx.scalars), None, None, None, None, None


# One operator serves all forms, so that a traced graph neither compiles a kernel nor depends on a layout.
_INPUTS = (
    "Tensor query, Tensor key, Tensor value, Tensor? mask, "
    "float scale, SymInt? start, int? window, float? cap"
)
_forward = torch.library.custom_op(
    "tawa::attention", _run_forward, mutates_args=(), schema=f"({_INPUTS}) -> (Tensor, Tensor)"
)
_backward = torch.library.custom_op(
    "tawa::attention_backward",
    _run_backward,
    mutates_args=(),
    schema=f"(Tensor output, Tensor lse, Tensor gradient, {_INPUTS}) -> (Tensor, Tensor, Tensor)",
)
_forward.register_fake(_empty_outputs)
_backward.register_fake(_empty_gradients)
_forward.register_autograd(_differentiate, setup_context=_save)
