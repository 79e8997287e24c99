"""What can be measured."""

from dataclasses import dataclass, field

Shape = tuple[int, ...]
Options = dict[str, str]  # a clause's name, as in -tawa-NAME=, and its value


@dataclass(frozen=True)
class Suite:
    kernel: str  # a file in kernels/, and the function in it
    shapes: list[Shape]
    peers: list[str]
    axes: str = "M N K"
    options: Options = field(default_factory=dict)
    variants: dict[str, Options] = field(default_factory=dict)  # race in place of the contenders
    problem: str = ""  # in problems.py, if it is not named after the kernel


def sweep(*others: int, first: int) -> list[Shape]:
    return [(*others, first << step) for step in range((16384 // first).bit_length())]


K_SWEEP = sweep(8192, 8192, first=256)
LENGTHS = sweep(4, 32, first=1024)
ATTENTION_AXES = "batch heads length"
BATCHES: list[Shape] = [
    (256, 512, 512, 128),
    (64, 1024, 1024, 1024),
    (8, 2048, 2048, 2048),
    (8, 4096, 4096, 4096),
]
EXPERTS: list[Shape] = [(512, 14336, 4096), (4096, 14336, 4096), (4096, 4096, 14336), (4096, 2048, 2048)]

# Peers that are our own kernel of another suite.
OWN_PEERS = {"fp16": "attention"}

SUITES = {
    "gemm_nt": Suite("gemm_nt", K_SWEEP, ["cublas", "triton"]),
    "gemm_nn": Suite("gemm_nn", K_SWEEP, ["cublas", "triton"]),
    "gemm_tn": Suite("gemm_tn", [(4096, 4096, 4096), (4096, 4096, 16384)], ["cublas", "triton"]),
    "batched": Suite("batched", BATCHES, ["cublas"], "batch M N K"),
    "grouped": Suite("grouped", EXPERTS, ["torch"], "rows N K"),
    "linear_gelu": Suite("linear_gelu", [(8192, 6400, 1600)], ["cublas"]),
    "swiglu": Suite("swiglu", [(8192, 14336, 4096)], ["cublas"]),
    "attention": Suite("attention", LENGTHS, ["cudnn", "triton"], ATTENTION_AXES),
    "attention_causal": Suite("attention_causal", LENGTHS, ["cudnn", "triton"], ATTENTION_AXES),
}
MAIN_SUITES = ["gemm_nt", "gemm_nn"]

PEERS = sorted({peer for suite in SUITES.values() for peer in suite.peers})
STATES = ["cool", "sustained"]


def choose_shapes(suite: Suite, sizes: list[Shape] | None, ks: list[int] | None) -> list[Shape]:
    shapes = ((*shape[:-1], k) for shape in sizes or suite.shapes for k in ks or shape[-1:])
    return list(dict.fromkeys(shapes))


def shape_name(shape: Shape) -> str:
    return "x".join(map(str, shape))
