"""The checked orders of a folder: their file, their libraries for the benchmark, and their table."""

import csv
import json
from pathlib import Path
from typing import NamedTuple

import libraries
from fuzz.trial import Verdict
from report import Record
from suites import SUITES

SUFFIX, VERSION = ".orders.json", 1
USUAL = "usual order"


class Entry(NamedTuple):
    label: str
    verdict: str
    code: str  # the same for the same PTX and plan
    report: str
    passes: str


def save(folder: Path, subject: str, entries: list[Entry]) -> None:
    saved = {"version": VERSION, "entries": [entry._asdict() for entry in entries]}
    (folder / f"{Path(subject).name}{SUFFIX}").write_text(json.dumps(saved, indent=1))


def load(folder: Path) -> dict[str, list[Entry]]:
    """Only the benchmark's suites can be timed. Each starts with its usual order."""
    suites = {}
    for path in sorted(folder.glob(f"*{SUFFIX}")):
        saved = json.loads(path.read_text())
        if saved.get("version") != VERSION:
            raise libraries.BenchError(f"{path} was saved by another version; check the orders again")
        if (suite := path.name.removesuffix(SUFFIX)) in SUITES:
            suites[suite] = [Entry(**entry) for entry in saved["entries"]]
    if not suites:
        raise libraries.BenchError(f"{folder} has no checked orders of a suite")
    return suites


def contenders(entries: list[Entry]) -> dict[str, Entry]:
    """The first order that gave each right program, by its name in the benchmark."""
    firsts: dict[str, Entry] = {}
    for entry in entries:
        if entry.verdict == Verdict.RIGHT.value:
            firsts.setdefault(entry.code, entry)
    return {libraries.DEFAULT if entry.label == USUAL else code: entry for code, entry in firsts.items()}


def build(folder: Path, lib: Path, jobs: int) -> bool:
    lineups = {
        suite: {name: {"passes": entry.passes} for name, entry in contenders(entries).items()}
        for suite, entries in load(folder).items()
    }
    return libraries.build_lineups(folder, lib, lineups, jobs)


class Timing(NamedTuple):
    label: str
    tflops: float
    ratio: float  # to the usual order's speed
    least: float  # of the rounds' ratios
    most: float


Heat = tuple[str, str, str]  # a suite, a shape and a state


def timings(suites: dict[str, list[Entry]], record: Record) -> dict[Heat, dict[str, Timing]]:
    """By the hash of the program."""
    heats: dict[Heat, dict[str, Timing]] = {}
    usual_ms = {(r.suite, r.shape, r.state): r.ms for r in record.results if r.contender == libraries.DEFAULT}
    for result in record.results:
        heat = result.suite, result.shape, result.state
        if heat in usual_ms and (entry := contenders(suites[result.suite]).get(result.contender)):
            times = result.ms, max(result.rounds_ms), min(result.rounds_ms)
            timing = Timing(entry.label, result.tflops, *(usual_ms[heat] / ms for ms in times))
            heats.setdefault(heat, {})[entry.code] = timing
    return heats


def write_table(path: Path, suites: dict[str, list[Entry]], heats: dict[Heat, dict[str, Timing]]) -> None:
    with path.open("w", newline="") as file:
        table = csv.writer(file)
        table.writerow(["suite", "shape", "state", "tflops", "ratio", "timed_as", *Entry._fields])
        for heat, timed in heats.items():
            for entry in suites[heat[0]]:
                own = timed.get(entry.code)
                figures = [f"{own.tflops:.1f}", f"{own.ratio:.3f}", own.label] if own else ["", "", ""]
                table.writerow([*heat, *figures, *entry])
