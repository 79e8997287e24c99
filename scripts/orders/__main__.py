"""Tries orders of the passes on a kernel. docs/passes.md has the method."""

import argparse
import os
import shlex
import sys
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from fuzz.__main__ import seeds
from fuzz.trial import Verdict, Workshop
from libraries import BenchError
from report import Record

from . import SCRIPTS, study
from .attempt import Checker
from .changes import Variation, neighbours, sample
from .rules import Order, Rules, Step, spell


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python3 -m scripts.orders", description=__doc__)
    steps = parser.add_subparsers(dest="step", required=True)
    check = steps.add_parser("check", help="compile each order, and run the distinct ones in the simulator")
    build = steps.add_parser("build", help="compile the distinct right orders for scripts/bench to run")
    report = steps.add_parser("report", help="write orders.csv and a plot of that run; needs Matplotlib")
    for step in (check, build, report):
        step.add_argument("folder", type=Path)
    for step in (check, build):
        step.add_argument("--build", type=Path, default=SCRIPTS.parent / "build", help="where Tawa was built")
        step.add_argument("--jobs", type=int, default=os.cpu_count())
    check.add_argument("subject", help="a C file with a main, or a suite of scripts/bench that has a caller")
    check.add_argument("--neighbours", action="store_true", help="every legal order that is one change away")
    check.add_argument("--seeds", type=seeds, default=range(0), help="a random order for each, as in 1-500")
    check.add_argument("--wild", type=float, default=0, help="the share of those with a lawless change")
    check.add_argument("--start", default="split=1", help="tawa-tile's parameters in the usual order")
    check.add_argument("--flags", type=shlex.split, default=[], help="for Clang, as in --flags='-DN=8 -g'")
    report.add_argument("--results", type=Path, help="where results.json is; by default the folder")
    report.add_argument("--format", choices=["svg", "png"], default="svg")
    return parser.parse_args()


def usual_order(rules: Rules, parameters: str) -> Order:
    pairs = tuple(word.partition("=")[::2] for word in parameters.split(";") if word)
    return tuple(Step(step.name, pairs) if step.name == "tawa-tile" else step for step in rules.usual())


def find_needless(checker: Checker, rules: Rules, usual: Order) -> set[str]:
    """Only the compiler knows in which kernels a pass is due. It names the first that is missing."""
    needless = set(rules.named("where due"))
    while True:
        outcome = checker.check(tuple(step for step in usual if step.name not in needless), 0)[0]
        missing = {name for name in needless if f" {name}, which leaves" in outcome.report}
        if not missing:
            return needless
        needless -= missing


def check(arguments: argparse.Namespace) -> bool:
    shop = Workshop(arguments.folder.resolve(), arguments.build.resolve(), tuple(arguments.flags))
    checker, rules = Checker(shop, arguments.subject), Rules.of(shop.build)
    usual = usual_order(rules, arguments.start)
    outcome = checker.check(usual, 0)[0]
    if outcome.verdict is not Verdict.RIGHT:
        raise BenchError(f"the usual order is not right, but {outcome.verdict.value}: {outcome.report}")
    rules.needless = find_needless(checker, rules, usual)
    variations = [Variation(study.USUAL, usual), *(neighbours(rules, usual) if arguments.neighbours else [])]
    variations += [sample(rules, usual, seed, arguments.wild) for seed in arguments.seeds]

    entries, failures = [], 0
    with ThreadPoolExecutor(arguments.jobs) as pool:
        results = pool.map(checker.check, [each.order for each in variations], range(len(variations)))
        for (label, order), (outcome, code) in zip(variations, results, strict=True):
            entries.append(study.Entry(label, outcome.verdict.value, code, outcome.report, spell(order)))
            if outcome.is_failure:
                failures += 1
                print(f"{label} {outcome.verdict.value}: {outcome.report}\n  {spell(order)}", flush=True)
    study.save(shop.folder, arguments.subject, entries)
    tally = Counter(entry.verdict for entry in entries[1:])
    codes = {entry.code for entry in entries if entry.code}
    counts = "".join(f", {count} {verdict}" for verdict, count in tally.most_common())
    print(f"{tally.total()} orders{counts}; {len(codes)} distinct programs, with the usual one")
    return not failures


def report(arguments: argparse.Namespace) -> bool:
    suites, record = study.load(arguments.folder), Record.load(arguments.results or arguments.folder)
    heats = study.timings(suites, record)
    if not heats:
        raise BenchError("the usual order has no result, so there is nothing to compare with")
    study.write_table(arguments.folder / "orders.csv", suites, heats)
    from .chart import draw  # the other steps need no Matplotlib

    draw(arguments.folder / f"orders.{arguments.format}", record.machine["gpu"], heats)
    for failure in record.failures:
        print(f"FAILED {failure}")
    return not record.failures


def main() -> bool:
    arguments = parse_arguments()
    if arguments.step == "build":
        return study.build(arguments.folder, arguments.build / "lib", arguments.jobs)
    return check(arguments) if arguments.step == "check" else report(arguments)


if __name__ == "__main__":
    try:
        sys.exit(0 if main() else 1)
    except (OSError, ImportError, BenchError) as error:
        sys.exit(f"error: {error}")
