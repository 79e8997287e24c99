"""Each suite's inputs, and the same maths in PyTorch: in float64 it is the reference, in 16 bits cuBLAS."""

from collections.abc import Callable
from dataclasses import dataclass

import torch
from suites import BATCH, Shape
from torch import Tensor
from torch.nn.functional import gelu, silu

# Four units in the last place for fp16 and two for bf16: an unfused peer rounds several times.
TOLERANCES = {torch.float16: 2**-8, torch.bfloat16: 2**-6}


@dataclass
class Problem:
    sizes: tuple[int, ...]  # the C function takes these, the inputs, then the output
    inputs: list[Tensor]
    output: Tensor
    flops: int
    compute: Callable[..., object]  # of the inputs and the output
    factors: tuple[Tensor, Tensor] | None = None  # as M x K and K x N views, if it is one plain product

    def reference(self) -> Tensor:
        exact = torch.empty_like(self.output, dtype=torch.float64)
        self.compute(*(tensor.double() for tensor in self.inputs), exact)
        return exact

    def error(self, reference: Tensor) -> float:
        """The output's worst element, against its size plus the usual size. NaN if any is."""
        scale = reference.abs() + reference.square().mean().sqrt()
        return float(((self.output.double() - reference).abs() / scale).max())


def normal(dtype: torch.dtype, *sizes: int, scale: float = 1) -> Tensor:
    return (torch.randn(*sizes, device="cuda") * scale).to(dtype)


def gemm(shape: Shape, dtype: torch.dtype, layout: str) -> Problem:
    m, n, k = shape
    a = normal(dtype, k, m) if layout[0] == "t" else normal(dtype, m, k)
    b = normal(dtype, n, k) if layout[1] == "t" else normal(dtype, k, n)

    def factors(a: Tensor, b: Tensor) -> tuple[Tensor, Tensor]:
        return a.T if layout[0] == "t" else a, b.T if layout[1] == "t" else b

    def compute(a: Tensor, b: Tensor, c: Tensor) -> None:
        torch.mm(*factors(a, b), out=c)

    return Problem(shape, [a, b], a.new_empty(m, n), 2 * m * n * k, compute, factors(a, b))


def batched(shape: Shape) -> Problem:
    m, n, k = shape
    inputs = [normal(torch.float16, BATCH, m, k), normal(torch.float16, BATCH, k, n)]

    def compute(a: Tensor, b: Tensor, c: Tensor) -> None:
        torch.bmm(a, b, out=c)

    return Problem((BATCH, *shape), inputs, inputs[0].new_empty(BATCH, m, n), 2 * BATCH * m * n * k, compute)


def linear_gelu(shape: Shape) -> Problem:
    m, n, k = shape
    half = torch.float16
    inputs = [normal(half, m, k), normal(half, n, k, scale=k**-0.5), normal(half, n), normal(half, m, n)]

    def compute(x: Tensor, w: Tensor, bias: Tensor, residual: Tensor, y: Tensor) -> None:
        torch.add(gelu(torch.addmm(bias, x, w.T), approximate="tanh"), residual, out=y)

    return Problem(shape, inputs, inputs[0].new_empty(m, n), 2 * m * n * k, compute)


def swiglu(shape: Shape) -> Problem:
    m, n, k = shape
    inputs = [normal(torch.bfloat16, m, k), *(normal(torch.bfloat16, n, k, scale=k**-0.5) for _ in range(2))]

    def compute(x: Tensor, gate: Tensor, up: Tensor, y: Tensor) -> None:
        torch.mul(silu(x @ gate.T), x @ up.T, out=y)

    return Problem(shape, inputs, inputs[0].new_empty(m, n), 4 * m * n * k, compute)


PROBLEMS: dict[str, Callable[[Shape], Problem]] = {
    "gemm_nt": lambda shape: gemm(shape, torch.float16, "nt"),
    "gemm_nn": lambda shape: gemm(shape, torch.float16, "nn"),
    "gemm_tn": lambda shape: gemm(shape, torch.bfloat16, "tn"),
    "batched": batched,
    "linear_gelu": linear_gelu,
    "swiglu": swiglu,
}
