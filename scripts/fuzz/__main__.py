"""Holds random kernels to their own loops. docs/fuzzing.md has the method."""

import argparse
import os
import sys
from collections import Counter
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from .dice import Choices, Dice, shrink
from .kernel import Case, generate
from .trial import HERE, Outcome, Verdict, Workshop

ROOT = HERE.parents[1]
LEAST_COMPILED = 0.95


def seeds(text: str) -> range:
    first, _, last = text.partition("-")
    return range(int(first), int(last or first) + 1)


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python3 -m scripts.fuzz", description=__doc__)
    steps = {
        "simulate": "compile each kernel, run it in the simulator, and shrink those that fail",
        "shrink": "the same, but shrink those that are refused too",
        "build": "compile each kernel for a GPU",
        "run": "run on a GPU what was built; needs no Clang",
    }
    parser.add_argument(
        "step", choices=steps, help="; ".join(f"{name}: {text}" for name, text in steps.items())
    )
    parser.add_argument("seeds", type=seeds, help="such as 1-1000, or 7")
    parser.add_argument("--folder", type=Path, default=ROOT / "build/fuzz", help="for sources and libraries")
    parser.add_argument("--build", type=Path, default=ROOT / "build", help="where Tawa was built")
    parser.add_argument("--jobs", type=int, default=os.cpu_count())
    parser.add_argument("--target", default="sm_90a", help="the GPU to compile for")
    parser.add_argument("--whole", action="store_true", help="shrink nothing")
    return parser.parse_args()


def simulate(shop: Workshop, seed: int, wants_shrunk: Callable[[Outcome], bool]) -> tuple[Case, Outcome]:
    choices: Choices = {}
    case = generate(Dice(choices, seed))
    outcome = shop.simulate(case, str(seed), seed)
    if outcome.verdict is Verdict.RIGHT:
        (shop.folder / f"{seed}.c").unlink()
    elif wants_shrunk(outcome):
        name, tried = f"{seed}.shrunk", {case: True}

        def still_fails(fewer: Choices) -> bool:
            smaller = generate(Dice(fewer))
            if smaller not in tried:
                tried[smaller] = shop.simulate(smaller, name, seed).kind == outcome.kind
            return tried[smaller]

        outcome = shop.simulate(generate(Dice(shrink(choices, still_fails))), name, seed)
    return case, outcome


def run_on_gpu(shop: Workshop, all: range) -> bool:
    """One process runs many, as each needs a second to start."""
    rest = [str(seed) for seed in all if (shop.folder / f"{seed}.so").exists()]
    built, right = len(rest), 0
    while rest:
        passed, outcome = shop.run(rest, "gpu")
        if outcome.is_failure:
            print(f"{rest[passed]} {outcome.verdict.value}: {outcome.report}", flush=True)
        rest, right = rest[passed + 1 :], right + passed
    print(f"{right} of {built} kernels are right on the GPU")
    return 0 < right == built


def main() -> bool:
    arguments = parse_arguments()
    no_ptxas = ("-mllvm", f"-tawa-ptxas={ROOT}/test/programs/Inputs/no_ptxas")
    flags = ("-mllvm", f"-tawa-target={arguments.target}", *no_ptxas * (arguments.step != "build"))
    shop = Workshop(arguments.folder.resolve(), arguments.build.resolve(), flags)
    if arguments.step == "run":
        return run_on_gpu(shop, arguments.seeds)
    shop.set_up()

    def wants_shrunk(outcome: Outcome) -> bool:
        return not arguments.whole and (outcome.is_failure or arguments.step == "shrink")

    def attempt(seed: int) -> tuple[Case, Outcome]:
        if arguments.step != "build":
            return simulate(shop, seed, wants_shrunk)
        case = generate(Dice({}, seed))
        return case, shop.compile(case, str(seed))

    tallies: dict[bool, Counter[Verdict]] = {False: Counter(), True: Counter()}
    with ThreadPoolExecutor(arguments.jobs) as pool:
        for seed, (case, outcome) in zip(arguments.seeds, pool.map(attempt, arguments.seeds), strict=True):
            tallies[case.is_near_miss][outcome.verdict] += 1
            if outcome.is_failure or (outcome.verdict is Verdict.REFUSED and not case.is_near_miss):
                print(f"{seed} {outcome.verdict.value}: {outcome.report}", flush=True)
    for is_near_miss, tally in tallies.items():
        counts = "".join(f", {tally[verdict]} {verdict.value}" for verdict in Verdict if tally[verdict])
        print(f"{tally.total()} {'near misses' if is_near_miss else 'kernels'}{counts}")
    failures = sum(
        tally[verdict] for tally in tallies.values() for verdict in Verdict if Outcome(verdict).is_failure
    )
    return not failures and tallies[False][Verdict.RIGHT] >= LEAST_COMPILED * tallies[False].total()


if __name__ == "__main__":
    sys.exit(0 if main() else 1)
