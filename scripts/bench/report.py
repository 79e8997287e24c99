"""Results as Markdown tables, CSV and JSON."""

import csv
import json
import statistics
from dataclasses import asdict, dataclass
from pathlib import Path

from suites import BASELINE, Shape

RESULTS_VERSION = 1


@dataclass
class Result:
    suite: str
    m: int
    n: int
    k: int
    contender: str
    state: str
    tflops: float
    ratio: float | None  # to the baseline's speed
    error: float
    rounds_ms: list[float]


def summarise(
    suite: str, shape: Shape, state: str, flops: int, times: dict[str, list[float]], errors: dict[str, float]
) -> list[Result]:
    tflops = {name: flops / statistics.median(rounds) / 1e9 for name, rounds in times.items()}
    ratios = {name: speed / tflops[BASELINE] for name, speed in tflops.items() if BASELINE in tflops}
    return [
        Result(suite, *shape, name, state, tflops[name], ratios.get(name), errors[name], times[name])
        for name in times
    ]


@dataclass
class Table:
    """Printed a row at a time, so that a run that is cut short still tells something."""

    contenders: list[str]
    states: list[str]

    def head(self, suite: str) -> str:
        titles = [f"{suite}, M N K", *self.contenders, *(f"{name} / {BASELINE}" for name in self.compared())]
        return f"\n{line(titles)}\n{line(['---'] * len(titles))}"

    def compared(self) -> list[str]:
        return [name for name in self.contenders if name != BASELINE and BASELINE in self.contenders]

    def cell(self, results: list[Result], shapes: int, name: str, field: str) -> str:
        """A mean is given only over every shape, lest a failure flatter it."""
        figures = []
        for state in self.states:
            values = [getattr(r, field) for r in results if (r.contender, r.state) == (name, state)]
            whole = len(values) == shapes and None not in values
            figures.append(
                f"{statistics.geometric_mean(values):.{3 if field == 'ratio' else 0}f}" if whole else "-"
            )
        return " / ".join(figures)

    def row(self, label: str, results: list[Result], shapes: int = 1) -> str:
        speeds = [self.cell(results, shapes, name, "tflops") for name in self.contenders]
        return line(
            [label, *speeds, *(self.cell(results, shapes, name, "ratio") for name in self.compared())]
        )


def line(cells: list[str]) -> str:
    return f"| {' | '.join(cells)} |"


def save(folder: Path, setup: dict[str, object], results: list[Result], failures: list[str]) -> None:
    rows = [asdict(result) for result in results]
    whole = {"version": RESULTS_VERSION, **setup, "results": rows, "failures": failures}
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "results.json").write_text(json.dumps(whole, indent=1))
    with (folder / "results.csv").open("w", newline="") as file:
        columns = [name for name in Result.__annotations__ if name != "rounds_ms"]
        writer = csv.DictWriter(file, columns, extrasaction="ignore")
        writer.writeheader()
        writer.writerows(rows)
