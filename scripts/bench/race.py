"""Checks each contender's result, then times those that are right. Runs in a process of its own."""

import argparse
import math
from collections.abc import Iterator
from functools import partial

import report
import timing
import torch
import triton
from events import Event, Failed, Finished, Heat, Machine, Trying
from libraries import DEFAULT, BenchError, Kernels
from problems import PROBLEMS, TOLERANCES, Call, Problem
from suites import OWN_PEERS, SUITES


def call_ours(kernels: Kernels, suite: str, name: str, problem: Problem, peer: bool) -> torch.Tensor:
    inputs = problem.peer_inputs if peer and problem.peer_inputs else problem.inputs
    addresses = [tensor.data_ptr() for tensor in (*inputs, problem.output)]
    kernels.call(suite, name, problem.sizes, addresses, torch.cuda.current_stream().cuda_stream)
    return problem.output


def tunings(kernels: Kernels, suite: str, name: str, problem: Problem) -> list[Call]:
    if name in OWN_PEERS:
        return [partial(call_ours, kernels, OWN_PEERS[name], DEFAULT, problem, True)]
    return problem.peers.get(name) or [partial(call_ours, kernels, suite, name, problem, False)]


def qualify(calls: list[Call], problem: Problem) -> tuple[timing.Burst, float]:
    """The very graph that is timed must turn a poisoned output into the right one."""
    burst = min(map(timing.capture, calls), key=lambda burst: burst.rough_ms)
    burst.output.fill_(math.nan)
    burst.time()
    error, limit = problem.error(burst.output), problem.tolerance or TOLERANCES[problem.output.dtype]
    if math.isnan(error) or error > limit:
        raise BenchError(f"wrong result: error {error:.1e}, limit {limit:.1e}")
    return burst, error


def race(kernels: Kernels, arguments: argparse.Namespace, heat: Heat) -> Iterator[Event]:
    torch.manual_seed(0)
    suite = SUITES[heat.suite]
    problem = PROBLEMS[suite.problem or suite.kernel](*heat.shape)
    bursts, errors = {}, {}
    for name in heat.entrants:
        yield Trying(name)
        try:
            bursts[name], errors[name] = qualify(tunings(kernels, heat.suite, name, problem), problem)
        except Exception as error:  # Triton's failures share no narrower class
            torch.cuda.synchronize()  # raises, and ends this process, if the context is lost
            yield Failed(name, str(error))
    results = []
    for state in arguments.states:
        times: dict[str, list[float]] = {name: [] for name in bursts}
        for name in timing.shuffled(list(bursts), arguments.rounds):
            yield Trying(name)
            times[name].append(bursts[name].time_in(state))
        results += report.summarise(heat.suite, heat.shape, state, problem.flops, times, errors)
    yield Finished(results)


def run(arguments: argparse.Namespace, heats: list[Heat]) -> Iterator[Event]:
    if not torch.cuda.is_available():
        raise BenchError("PyTorch finds no GPU")
    kernels = Kernels(arguments.folder)
    parts = {
        "gpu": torch.cuda.get_device_name(),
        "cuda": torch.version.cuda,
        "cudnn": torch.backends.cudnn.version(),
        "torch": torch.__version__,
        "triton": triton.__version__,
    }
    yield Machine({part: str(version) for part, version in parts.items()})
    for heat in heats:
        yield from race(kernels, arguments, heat)
