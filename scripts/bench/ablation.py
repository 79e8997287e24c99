"""The Tawa paper's ablation: one source for each kernel, and one more technique at each step."""

from typing import NamedTuple

Options = dict[str, str]  # a clause's name, as in -tawa-NAME=, and its value


class Step(NamedTuple):
    name: str
    label: str
    change: Options


PLAIN = {"specialize": "0", "consumers": "1", "persistent": "0", "cluster": "1"}
SPECIALISED = Step("specialised", "+ warp specialisation", {"specialize": "1"})
PERSISTENT = Step("persistent", "+ persistence", {"persistent": "1"})
MULTICAST = Step("multicast", "+ multicast", {"cluster": "2"})

GEMM_STEPS = [
    Step("plain", "no specialisation", PLAIN | {"tile": "128,128,64", "depth": "4"}),
    SPECIALISED,
    Step("cooperative", "+ cooperative warp groups", {"consumers": "2"}),
    Step("large", "+ larger tiles", {"tile": "128,256,64"}),
    PERSISTENT,
    MULTICAST,
]
# One warp group has registers for only 64 queries, so the second comes together with the larger tile.
ATTENTION_STEPS = [
    Step("plain", "no specialisation", PLAIN | {"tile": "64,128,128", "overlap": "0", "pingpong": "0"}),
    SPECIALISED,
    Step("cooperative", "+ cooperative groups, larger tiles", {"consumers": "2", "tile": "128,128,128"}),
    PERSISTENT,
    Step("coarse", "+ coarse pipeline", {"overlap": "1"}),
    Step("pingpong", "+ ping-pong", {"pingpong": "1"}),
    MULTICAST,
]

RING_DEPTHS, MMA_DEPTHS = [1, 2, 3, 4], [1, 2, 3]


def accumulate(steps: list[Step]) -> dict[str, Options]:
    options: Options = {}
    return {step.name: (options := options | step.change) for step in steps}


def depths_name(ring: int, mma: int) -> str:
    return f"ring{ring}-mma{mma}"


DEPTHS = {
    depths_name(ring, mma): {"tile": "128,256,64", "depth": str(ring), "mma-depth": str(mma)}
    for ring in RING_DEPTHS
    for mma in MMA_DEPTHS
    if mma <= ring
}
