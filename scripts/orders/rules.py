"""What the passes declare, as the plugin prints it, and which orders that allows."""

import csv
import subprocess
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import NamedTuple


class Step(NamedTuple):
    name: str
    parameters: tuple[tuple[str, str], ...] = ()

    def given(self, name: str, value: str) -> "Step":
        return Step(self.name, tuple((dict(self.parameters) | {name: value}).items()))

    def __str__(self) -> str:
        inside = ";".join(f"{name}={value}" if value else name for name, value in self.parameters)
        return f"{self.name}<{inside}>" if inside else self.name


Order = tuple[Step, ...]

# What a list needs round these passes of LLVM, or after them.
SPELLINGS = {
    "instcombine": "instcombine<no-verify-fixpoint>",
    "licm": "function(loop-mssa(licm))",
    "simple-loop-unswitch": "function(loop-mssa(simple-loop-unswitch))",
}


def spell(order: Order) -> str:
    return ",".join(SPELLINGS.get(step.name, str(step)) for step in order)


class Row(NamedTuple):
    """One of LLVM's passes has a row for each stretch in which it is safe."""

    name: str
    kind: str
    needs: list[str]
    precedes: list[str]
    takes: list[str]


@dataclass
class Rules:
    rows: list[Row]
    needless: set[str] = field(default_factory=set)  # passes that are not due in the kernel at hand

    @staticmethod
    def of(build: Path) -> "Rules":
        command = ["opt-22", f"-load-pass-plugin={build}/lib/libtawa.so", "-passes=tawa-print-passes"]
        table = subprocess.check_output([*command, "-disable-output"], input="", text=True)
        cells = csv.DictReader(table.splitlines(), delimiter="\t")
        return Rules([Row(c["name"], c["kind"], *(c[key].split() for key in Row._fields[2:])) for c in cells])

    def named(self, *kinds: str) -> list[str]:
        return list(dict.fromkeys(row.name for row in self.rows if row.kind in kinds))

    def row(self, name: str) -> Row:
        return next(row for row in self.rows if row.name == name)

    def usual(self) -> Order:
        return tuple(map(Step, self.named("required", "where due", "optional")))

    @cached_property
    def all_needs(self) -> dict[str, set[str]]:
        """With what those need in turn. A pass's row follows the rows of all that it needs."""
        needs: dict[str, set[str]] = {}
        for row in self.rows:
            needs[row.name] = set(row.needs).union(*(needs[name] for name in row.needs))
        return needs

    def fits(self, row: Row, done: set[str]) -> bool:
        needs = set(row.needs) if row.kind == "LLVM" else self.all_needs[row.name] - self.needless
        return needs <= done and done.isdisjoint(
            [*row.precedes, row.name] if row.kind != "LLVM" else row.precedes
        )

    def allow(self, order: Order) -> bool:
        done: set[str] = set()
        for step in order:
            if not any(self.fits(row, done) for row in self.rows if row.name == step.name):
                return False
            done.add(step.name)
        return set(self.named("required", "where due")) - self.needless <= done
