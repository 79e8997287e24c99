"""Results as Markdown tables, CSV and JSON."""

import csv
import json
import statistics
from collections.abc import Iterator
from dataclasses import asdict, dataclass, field
from pathlib import Path

from libraries import BenchError, Lineups
from suites import SUITES, Shape, shape_name

RESULTS, RESULTS_VERSION = "results.json", 2


@dataclass
class Result:
    suite: str
    shape: str
    contender: str
    state: str
    tflops: float
    error: float
    rounds_ms: list[float]


def summarise(
    suite: str, shape: Shape, state: str, flops: int, times: dict[str, list[float]], errors: dict[str, float]
) -> list[Result]:
    return [
        Result(suite, shape_name(shape), name, state, flops / statistics.median(ms) / 1e9, errors[name], ms)
        for name, ms in times.items()
    ]


@dataclass
class Table:
    """Printed a shape at a time, so that a run that is cut short still tells something."""

    suite: str
    shapes: list[Shape]
    peers: list[str]
    ours: list[str]
    states: list[str]

    def speed(self, results: list[Result], shapes: list[Shape], name: str, state: str) -> float | None:
        """A mean is given only over every shape, lest a failure flatter it."""
        wanted = {(self.suite, shape_name(shape), name, state) for shape in shapes}
        speeds = [r.tflops for r in results if (r.suite, r.shape, r.contender, r.state) in wanted]
        return statistics.geometric_mean(speeds) if len(speeds) == len(shapes) else None

    def cell(self, results: list[Result], shapes: list[Shape], name: str, peer: str | None = None) -> str:
        figures = []
        for state in self.states:
            speed = self.speed(results, shapes, name, state)
            unit = self.speed(results, shapes, peer, state) if peer else 1
            figures.append(f"{speed / unit:.{3 if peer else 0}f}" if speed and unit else "-")
        return " / ".join(figures)

    def row_a_variant(self, shape: Shape, results: list[Result]) -> Iterator[str]:
        yield head([f"{self.suite}, {shape_name(shape)}", "TFLOP/s", *(f"/ {peer}" for peer in self.peers)])
        for name in (*self.peers, *self.ours):
            yield line([name, *(self.cell(results, [shape], name, peer) for peer in (None, *self.peers))])

    def row_a_shape(self, shape: Shape, results: list[Result]) -> Iterator[str]:
        columns: list[tuple[str, ...]] = [(name,) for name in (*self.peers, *self.ours)]
        columns += [(name, peer) for name in self.ours for peer in self.peers]
        if shape == self.shapes[0]:
            yield head([f"{self.suite}, {SUITES[self.suite].axes}", *map(" / ".join, columns)])
        yield line([" ".join(map(str, shape)), *(self.cell(results, [shape], *names) for names in columns)])
        if shape == self.shapes[-1]:
            yield line(["geometric mean", *(self.cell(results, self.shapes, *names) for names in columns)])

    def lines(self, shape: Shape, results: list[Result]) -> Iterator[str]:
        return (self.row_a_variant if SUITES[self.suite].variants else self.row_a_shape)(shape, results)


def line(cells: list[str]) -> str:
    return f"| {' | '.join(cells)} |"


def head(titles: list[str]) -> str:
    return f"\n{line(titles)}\n{line(['---'] * len(titles))}"


@dataclass
class Record:
    options: Lineups
    machine: dict[str, str] = field(default_factory=dict)
    results: list[Result] = field(default_factory=list)
    failures: list[str] = field(default_factory=list)

    @staticmethod
    def load(folder: Path) -> "Record":
        saved = json.loads((folder / RESULTS).read_text())
        if saved.pop("version", None) != RESULTS_VERSION:
            raise BenchError(f"{folder / RESULTS} was saved by another version of the benchmark")
        return Record(**saved | {"results": [Result(**result) for result in saved["results"]]})

    def save(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        (folder / RESULTS).write_text(json.dumps({"version": RESULTS_VERSION, **asdict(self)}, indent=1))
        with (folder / "results.csv").open("w", newline="") as file:
            columns = [name for name in Result.__annotations__ if name != "rounds_ms"]
            writer = csv.DictWriter(file, columns, extrasaction="ignore")
            writer.writeheader()
            writer.writerows(map(asdict, self.results))
