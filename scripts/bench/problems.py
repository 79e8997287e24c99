"""Each suite's inputs, its peers, and its maths in float64."""

import itertools
import math
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial

import torch
import triton_attention
import triton_gemm
from torch import Tensor
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.nn.functional import gelu, scaled_dot_product_attention, silu

Call = Callable[[], Tensor]  # returns the tensor that it wrote
Peers = dict[str, list[Call]]  # of a peer's tunings, the fastest races

# Four units in the last place for fp16 and two for bf16: an unfused peer rounds several times.
TOLERANCES = {torch.float16: 2**-8, torch.bfloat16: 2**-6}
# The tensor cores truncate fp8 sums to about 14 bits: between promotions, or in the fast mode all along K.
FP8_TOLERANCE, FAST_FP8_TOLERANCE = 2**-7, 2**-4
# Four times the 2^-4 by which e4m3 may round each of attention's weights.
FP8_ATTENTION_TOLERANCE = 2**-2
HEAD_SIZE = 128
EXPERT_SHARES = [0.71, 0.13, 1, 0, 0.42, 0.87, 0.29, 0.55]  # of the most rows


@dataclass
class Problem:
    sizes: tuple[int, ...]  # the C function takes these, the inputs, then the output
    inputs: list[Tensor]
    output: Tensor
    flops: int
    reference: Tensor  # in float64
    peers: Peers
    checked: Callable[[Tensor], Tensor] = lambda output: output  # the part that the reference covers
    tolerance: float | None = None  # if the output's type does not decide it
    peer_inputs: list[Tensor] = field(default_factory=list)  # for our own kernel as a peer, if they differ

    def error(self, output: Tensor) -> float:
        """The worst element, against its size plus the usual size in its row. NaN if any is."""
        if output.isnan().any():
            return math.nan
        scale = self.reference.abs() + self.reference.square().mean(-1, keepdim=True).sqrt()
        return float(((self.checked(output).double() - self.reference).abs() / scale).max())


def normal(dtype: torch.dtype, *sizes: int, scale: float = 1) -> Tensor:
    return (torch.randn(*sizes, device="cuda") * scale).to(dtype)


def in_pytorch(
    sizes: tuple[int, ...], inputs: list[Tensor], output: Tensor, flops: int, compute: Callable[..., Tensor]
) -> Problem:
    """In float64 `compute` is the reference, and in 16 bits it is cuBLAS."""
    reference = compute(*(tensor.double() for tensor in inputs), out=None)
    cublas = partial(compute, *inputs, out=output)
    return Problem(sizes, inputs, output, flops, reference, {"cublas": [cublas]})


def gemm(dtype: torch.dtype, layout: str, m: int, n: int, k: int) -> Problem:
    a = normal(dtype, k, m) if layout[0] == "t" else normal(dtype, m, k)
    b = normal(dtype, n, k) if layout[1] == "t" else normal(dtype, k, n)

    def factors(a: Tensor, b: Tensor) -> tuple[Tensor, Tensor]:
        return a.T if layout[0] == "t" else a, b.T if layout[1] == "t" else b

    def compute(a: Tensor, b: Tensor, out: Tensor | None) -> Tensor:
        return torch.mm(*factors(a, b), out=out)

    problem = in_pytorch((m, n, k), [a, b], a.new_empty(m, n), 2 * m * n * k, compute)
    problem.peers["triton"] = [partial(triton_gemm.multiply, *factors(a, b), problem.output)]
    return problem


def gemm_fp8(fast: bool, m: int, n: int, k: int) -> Problem:
    a, b = normal(torch.float8_e4m3fn, m, k), normal(torch.float8_e4m3fn, n, k)
    scales = [torch.tensor(scale, device="cuda") for scale in (0.75, 0.125)]
    reference = (a.double() * scales[0]) @ (b.double() * scales[1]).T
    cublas = partial(torch._scaled_mm, a, b.T, *scales, out_dtype=torch.float16, use_fast_accum=fast)
    output = a.new_empty(m, n, dtype=torch.float16)
    problem = Problem((m, n, k), [a, b, *scales], output, 2 * m * n * k, reference, {"cublas": [cublas]})
    problem.tolerance = FAST_FP8_TOLERANCE if fast else FP8_TOLERANCE
    return problem


def batched(batch: int, m: int, n: int, k: int) -> Problem:
    a, b = normal(torch.float16, batch, m, k), normal(torch.float16, batch, k, n)
    return in_pytorch((batch, m, n, k), [a, b], a.new_empty(batch, m, n), 2 * batch * m * n * k, torch.bmm)


def grouped(most_rows: int, n: int, k: int) -> Problem:
    rows = [round(share * most_rows) for share in EXPERT_SHARES]
    experts, total = len(rows), sum(rows)
    offsets = torch.tensor([0, *itertools.accumulate(rows)], dtype=torch.int32, device="cuda")
    x, w = normal(torch.bfloat16, total, k), normal(torch.bfloat16, experts, n, k, scale=k**-0.5)
    reference = torch.cat([part.double() @ w[e].double().T for e, part in enumerate(x.split(rows))])
    peers: Peers = {"torch": [partial(torch._grouped_mm, x, w.mT, offs=offsets[1:].clone())]}
    output = x.new_empty(total, n)
    return Problem((experts, total, n, k), [offsets, x, w], output, 2 * total * n * k, reference, peers)


def linear_gelu(m: int, n: int, k: int) -> Problem:
    half = torch.float16
    inputs = [normal(half, m, k), normal(half, n, k, scale=k**-0.5), normal(half, n), normal(half, m, n)]

    def compute(x: Tensor, w: Tensor, bias: Tensor, residual: Tensor, out: Tensor | None) -> Tensor:
        return torch.add(gelu(torch.addmm(bias, x, w.T), approximate="tanh"), residual, out=out)

    return in_pytorch((m, n, k), inputs, inputs[0].new_empty(m, n), 2 * m * n * k, compute)


def swiglu(m: int, n: int, k: int) -> Problem:
    inputs = [normal(torch.bfloat16, m, k), *(normal(torch.bfloat16, n, k, scale=k**-0.5) for _ in range(2))]

    def compute(x: Tensor, gate: Tensor, up: Tensor, out: Tensor | None) -> Tensor:
        return torch.mul(silu(x @ gate.T), x @ up.T, out=out)

    return in_pytorch((m, n, k), inputs, inputs[0].new_empty(m, n), 4 * m * n * k, compute)


def sdpa(backend: SDPBackend, causal: bool, *inputs: Tensor) -> Tensor:
    with sdpa_kernel(backend):
        return scaled_dot_product_attention(*inputs, is_causal=causal)


def attention(dtype: torch.dtype, causal: bool, batch: int, heads: int, length: int) -> Problem:
    def some_heads(tensor: Tensor) -> Tensor:
        return torch.stack([tensor[0, 0], tensor[batch // 2, heads // 3], tensor[-1, -1]])[None]

    inputs = [normal(dtype, batch, heads, length, HEAD_SIZE) for _ in range(3)]
    halves = [tensor.half() for tensor in inputs]
    output = torch.empty_like(halves[0])
    reference = sdpa(SDPBackend.MATH, causal, *(some_heads(tensor).double() for tensor in halves))
    peers: Peers = {
        "cudnn": [partial(sdpa, SDPBackend.CUDNN_ATTENTION, causal, *halves)],
        "triton": [partial(triton_attention.attend, halves, output, causal, n) for n in (2, 3)],
    }
    flops = (2 if causal else 4) * batch * heads * length * length * HEAD_SIZE
    tolerance = None if dtype == torch.float16 else FP8_ATTENTION_TOLERANCE
    sizes = batch * heads, length
    return Problem(sizes, inputs, output, flops, reference, peers, some_heads, tolerance, halves)


PROBLEMS: dict[str, Callable[..., Problem]] = {
    "gemm_nt": partial(gemm, torch.float16, "nt"),
    "gemm_nn": partial(gemm, torch.float16, "nn"),
    "gemm_tn": partial(gemm, torch.bfloat16, "tn"),
    "gemm_fp8": partial(gemm_fp8, False),
    "gemm_fp8_fast": partial(gemm_fp8, True),
    "batched": batched,
    "grouped": grouped,
    "linear_gelu": linear_gelu,
    "swiglu": swiglu,
    "attention": partial(attention, torch.float16, False),
    "attention_causal": partial(attention, torch.float16, True),
    "attention_fp8": partial(attention, torch.float8_e4m3fn, False),
}
