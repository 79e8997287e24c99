"""What can be measured. Each suite is named after its file and function in kernels/."""

from typing import NamedTuple


class Shape(NamedTuple):
    m: int
    n: int
    k: int


K_SWEEP = [Shape(8192, 8192, 256 << step) for step in range(7)]

SUITES = {
    "gemm_nt": K_SWEEP,
    "gemm_nn": K_SWEEP,
    "gemm_tn": [Shape(4096, 4096, 4096), Shape(4096, 4096, 16384)],
    "batched": [Shape(1024, 1024, 1024)],
    "linear_gelu": [Shape(8192, 6400, 1600)],
    "swiglu": [Shape(8192, 14336, 4096)],
}
MAIN_SUITES = ["gemm_nt", "gemm_nn"]
BATCH = 64

BASELINE = "cublas"
PEERS = [BASELINE, "triton"]
STATES = ["cool", "sustained"]


def choose_shapes(suite: str, sizes: list[Shape] | None, ks: list[int] | None) -> list[Shape]:
    shapes = (shape._replace(k=k) for shape in sizes or SUITES[suite] for k in ks or [shape.k])
    return list(dict.fromkeys(shapes))
