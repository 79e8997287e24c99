import re
import unittest

import torch
from support import DEVICE, ON_GPU
from torch.nn.functional import scaled_dot_product_attention
from torch.testing import assert_close

import tawa.torch
from pytorch.accuracy import assert_as_close
from tawa.attention import attention
from tawa.attention.kernels import Form, backward_kernel, forward_kernel

LENGTH = 1100 if ON_GPU else 140
SCALE = 0.2


def inputs(queries=LENGTH, keys=LENGTH):
    torch.manual_seed(0)
    shapes = (2, queries, 4, 64), (2, keys, 2, 64), (2, keys, 2, 64)
    return [torch.randn(shape, dtype=torch.bfloat16, device=DEVICE, requires_grad=True) for shape in shapes]


def sdpa(*tensors, **options):
    heads_first = (each.transpose(1, 2) for each in tensors)
    return scaled_dot_product_attention(*heads_first, scale=SCALE, enable_gqa=True, **options).transpose(1, 2)


def with_gradients(function, tensors):
    output = function(*tensors)
    torch.manual_seed(1)
    incoming = torch.randn(output.shape, device=DEVICE).bfloat16().to(output.dtype)
    return output, *torch.autograd.grad(output, tensors, incoming)


class Attention(unittest.TestCase):
    def compare(self, ours, theirs, tensors):
        exact = with_gradients(theirs, [each.float() for each in tensors])
        results = with_gradients(ours, tensors), with_gradients(theirs, tensors), exact
        for name, *each in zip(("O", "dQ", "dK", "dV"), *results, strict=True):
            assert_as_close(self, name, *each)

    def test_a_pair_of_kernels_as_an_operator(self):
        form = Form("__bf16", 64, 64, CAUSAL=1, WINDOWED=0, CAPPED=0, MASK="MASK_NONE", HEADS_FIRST=0)
        paired = tawa.torch.operator(
            "test::attention", forward_kernel(form), ["O", "lse"], backward_kernel(form)
        )
        options = None, SCALE, 0.0, 0, 0
        self.compare(
            lambda *qkv: paired(*qkv, *options)[0], lambda *qkv: sdpa(*qkv, is_causal=True), inputs()
        )
        self.assertEqual(
            set(torch.library.opcheck(paired, (*inputs(40, 40), *options)).values()), {"SUCCESS"}
        )

    def test_opcheck(self):
        results = torch.library.opcheck(
            torch.ops.tawa.attention, (*inputs(24, 40), None, SCALE, 16, None, None)
        )
        self.assertEqual(set(results.values()), {"SUCCESS"})

    def test_a_cap_a_window_and_padding_after_a_cache(self):
        start, window, cap = 30, 50, 2.0
        positions, keys = (
            torch.arange(start, LENGTH, device=DEVICE)[:, None],
            torch.arange(LENGTH, device=DEVICE),
        )
        kept = torch.stack([keys % 7 != 3, keys >= 45])
        seen = (kept[:, None] & (keys <= positions) & (keys > positions - window))[:, None]

        def eager(q, k, v):
            k, v = (each.repeat_interleave(2, dim=2) for each in (k, v))
            scores = cap * torch.tanh(torch.einsum("bihd,bjhd->bhij", q, k) * SCALE / cap)
            weights = scores.masked_fill(~seen, -1e4).float().softmax(-1).to(q.dtype) * seen
            return torch.einsum("bhij,bjhd->bihd", weights, v)

        def ours(*qkv):
            return attention(*qkv, kept, scale=SCALE, start=start, window=window, cap=cap)

        self.compare(ours, eager, inputs(LENGTH - start))

    def test_masks_of_pairs(self):
        tensors = inputs(70)
        kept = torch.rand(2, 70, LENGTH, device=DEVICE) < 0.5
        added = torch.randn(kept.shape, device=DEVICE).bfloat16().masked_fill(~kept, -torch.inf)
        for mask in kept, added:

            def theirs(q, k, v, mask=mask):
                return sdpa(q, k, v, attn_mask=mask[:, None] if mask is kept else mask[:, None].to(q.dtype))

            self.compare(lambda *qkv, mask=mask: attention(*qkv, mask, scale=SCALE), theirs, tensors)

    def test_a_very_low_float_hides_a_key(self):
        """Models pad with such floats, and a padded query then has no other."""
        tensors = inputs(20, 40)
        kept = torch.rand(2, 20, 40, device=DEVICE) < 0.5
        kept[1, :3] = False
        want = with_gradients(lambda *qkv: attention(*qkv, kept), tensors)
        for low in torch.finfo(torch.bfloat16).min, -1e9:
            added = torch.where(kept, 0, low)
            assert_close(with_gradients(lambda *qkv, added=added: attention(*qkv, added), tensors), want)

    def test_refusals(self):
        q, k, v = inputs(8, 16)
        self.assertRaisesRegex(TypeError, "'query' has dtype torch.float32", attention, q.float(), k, v)
        self.assertRaisesRegex(ValueError, "cannot serve 3 heads", attention, q[:, :, :3], k, v)
        self.assertRaisesRegex(ValueError, "'start' is 9", attention, q, k, v, start=9)
        self.assertRaisesRegex(ValueError, "'window'", attention, q, k, v, window=4)
        for shape in (2, 15), (1, 17), (2, 1, 16):
            mask = torch.ones(shape, dtype=torch.bool, device=DEVICE)
            self.assertRaisesRegex(
                ValueError, re.escape(f"'mask' has shape {shape}"), attention, q, k, v, mask
            )
        self.assertRaisesRegex(ValueError, "'V' has shape", attention, q, k, v[:, :9], start=0)
