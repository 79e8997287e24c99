"""Checks each contender's result, then times those that are right."""

import argparse
import math
import sys
from collections.abc import Callable
from functools import partial

import report
import timing
import torch
from libraries import BenchError, Kernels
from problems import PROBLEMS, TOLERANCES, Problem
from suites import BASELINE, Shape, choose_shapes

Call = Callable[[], object]


def call_ours(kernels: Kernels, contender: str, suite: str, problem: Problem) -> None:
    addresses = [tensor.data_ptr() for tensor in (*problem.inputs, problem.output)]
    kernels.call(contender, suite, problem.sizes, addresses, torch.cuda.current_stream().cuda_stream)


def entrants(kernels: Kernels, peers: list[str], suite: str, problem: Problem) -> dict[str, Call]:
    calls: dict[str, Call] = {}
    if BASELINE in peers:
        calls[BASELINE] = partial(problem.compute, *problem.inputs, problem.output)
    if "triton" in peers and problem.factors:
        import triton_gemm  # a run without this peer needs no Triton

        calls["triton"] = partial(triton_gemm.multiply, *problem.factors, problem.output)
    return calls | {name: partial(call_ours, kernels, name, suite, problem) for name in kernels.options}


def qualify(call: Call, problem: Problem, reference: torch.Tensor) -> tuple[timing.Burst, float]:
    """The very graph that is timed must turn a poisoned output into the right one."""
    burst = timing.capture(call)
    problem.output.fill_(math.nan)
    burst.time()
    error, limit = problem.error(reference), TOLERANCES[problem.output.dtype]
    if math.isnan(error) or error > limit:
        raise BenchError(f"wrong result: error {error:.1e}, limit {limit:.1e}")
    return burst, error


def race(
    kernels: Kernels, arguments: argparse.Namespace, suite: str, shape: Shape, failures: list[str]
) -> list[report.Result]:
    torch.manual_seed(0)
    problem = PROBLEMS[suite](shape)
    reference = problem.reference()
    bursts, errors = {}, {}
    for name, call in entrants(kernels, arguments.peers, suite, problem).items():
        try:
            bursts[name], errors[name] = qualify(call, problem, reference)
        except Exception as error:  # Triton's failures share no narrower class
            failures.append(f"{name} on {suite} {shape.m}x{shape.n}x{shape.k}: {error}")
            print(f"FAILED {failures[-1]}", file=sys.stderr, flush=True)
    results = []
    for state in arguments.states:
        times = timing.time_rounds(bursts, state, arguments.rounds)
        results += report.summarise(suite, shape, state, problem.flops, times, errors)
    return results


def run(kernels: Kernels, arguments: argparse.Namespace) -> bool:
    if not torch.cuda.is_available():
        raise BenchError("PyTorch finds no GPU")
    machine = {"gpu": torch.cuda.get_device_name(), "cuda": torch.version.cuda, "torch": torch.__version__}
    if "triton" in arguments.peers:
        import triton

        machine["triton"] = triton.__version__
    setup: dict[str, object] = {"machine": machine, "options": kernels.options}
    print(", ".join(f"{part} {name}" for part, name in machine.items()))
    print(f"TFLOP/s and ratios, {' / '.join(arguments.states)}, median of {arguments.rounds} rounds.")
    table = report.Table([*arguments.peers, *kernels.options], arguments.states)
    results: list[report.Result] = []
    failures: list[str] = []
    for suite in arguments.suites:
        shapes, first = choose_shapes(suite, arguments.sizes, arguments.k), len(results)
        print(table.head(suite), flush=True)
        for shape in shapes:
            row = race(kernels, arguments, suite, shape, failures)
            print(table.row(" ".join(map(str, shape)), row), flush=True)
            results += row
            report.save(arguments.out or arguments.folder, setup, results, failures)
        print(table.row("geometric mean", results[first:], len(shapes)), flush=True)
    return not failures
