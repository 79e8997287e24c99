"""Times CUDA graphs on a chip that is limited by power.

A kernel that follows a frugal one runs on borrowed clock. So each timing comes after a pause (cool) or
after the contender itself (sustained), and the order changes from round to round.
"""

import math
import random
import time
from collections.abc import Callable

import torch

BURST_MS, SETTLE_MS, MOST_CALLS = 5, 150, 500


class Burst:
    """A graph of back-to-back calls."""

    def __init__(self, call: Callable[[], torch.Tensor], calls: int) -> None:
        self.calls = calls
        self.graph = torch.cuda.CUDAGraph()
        with torch.cuda.graph(self.graph):
            for _ in range(calls):
                self.output = call()
        self.time()  # the first replay uploads the graph
        self.rough_ms = self.time()

    def time(self, lead_in: int = 0, replays: int = 1) -> float:
        """Milliseconds a call."""
        start, end = torch.cuda.Event(enable_timing=True), torch.cuda.Event(enable_timing=True)
        for replay in range(lead_in + replays):
            if replay == lead_in:
                start.record()
            self.graph.replay()
        end.record()
        end.synchronize()
        return float(start.elapsed_time(end)) / (replays * self.calls)

    def time_in(self, state: str) -> float:
        if state == "cool":
            time.sleep(SETTLE_MS / 1000)
            return self.time()
        replays = math.ceil(SETTLE_MS / (self.rough_ms * self.calls))
        return self.time(replays, replays)


def capture(call: Callable[[], torch.Tensor]) -> Burst:
    call()  # loads modules and compiles, outside any capture
    torch.cuda.synchronize()
    return Burst(call, max(1, min(MOST_CALLS, round(BURST_MS / Burst(call, 1).rough_ms))))


def shuffled(names: list[str], rounds: int) -> list[str]:
    return [name for _ in range(rounds) for name in random.sample(names, len(names))]
