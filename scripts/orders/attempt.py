"""Compiles a program with one order of passes, and holds it to its own loops in the simulator."""

import hashlib
import re
import shutil
from dataclasses import dataclass, field
from pathlib import Path

from fuzz.trial import RUNTIME, Outcome, Verdict, Workshop, run_patiently, telling_line
from suites import SUITES

from . import SCRIPTS
from .rules import Order, spell

# The compiler's own faults, and errors that tell of a symptom and not of its cause.
UNCLEAR = "Stack dump|internal error|error: invalid tile IR|no pass has|ptxas|LLVM ERROR"


def sources_of(subject: str) -> list[str]:
    """A subject is a whole program, or one of the benchmark's suites."""
    if subject not in SUITES:
        return [subject]
    suite = SUITES[subject]
    return [*suite.flags, *(f"{SCRIPTS}/{at}/{suite.kernel}.c" for at in ("bench/kernels", "orders/callers"))]


@dataclass
class Checker:
    shop: Workshop
    subject: str
    known: dict[str, Outcome] = field(default_factory=dict)  # by the hash of the program

    def __post_init__(self) -> None:
        self.shop.folder.mkdir(parents=True, exist_ok=True)
        shutil.copy(self.shop.build / "lib" / RUNTIME, self.shop.folder)

    def compile(self, order: Order, program: Path) -> Outcome:
        flags = [
            f"-tawa-passes={spell(order)}",
            f"-tawa-ptxas={SCRIPTS.parent}/test/programs/Inputs/no_ptxas",
        ]
        words = [
            f"-fpass-plugin={self.shop.build}/lib/libtawa.so",
            *self.shop.flags,
            "-fno-crash-diagnostics",
        ]
        words += [word for flag in flags for word in ("-mllvm", flag)]
        done = run_patiently(
            self.shop.clang(
                "-O1", "-w", f"-I{SCRIPTS.parent}", *words, *sources_of(self.subject), "-o", program
            )
        )
        if not done:
            return Outcome(Verdict.HANG, "in the compiler")
        if not done.returncode:
            return Outcome(Verdict.RIGHT)
        located = re.match(r".*:\d+:\d+: error: (.*)", telling_line(done.stderr))
        if located and not re.search(UNCLEAR, done.stderr):
            return Outcome(Verdict.REFUSED, located[1])
        return Outcome(Verdict.CRASH, telling_line(done.stderr))

    def simulate(self, program: Path, schedule: int) -> Outcome:
        # So few multiprocessors take a block on to its later tiles, and yet hold the largest cluster.
        done = run_patiently(
            [program], TAWA_DEVICE="sim", TAWA_CHECK="1", TAWA_SIM_SMS="4", TAWA_SIM_SEED=str(schedule)
        )
        if not done:
            return Outcome(Verdict.HANG, "in a call")
        if not done.returncode and "agrees with its C loops" in done.stderr:
            return Outcome(Verdict.RIGHT)
        report = " ".join(done.stderr[done.stderr.find("error") :].split()[:50])
        return Outcome(Verdict.WRONG if "by the C loops" in report else Verdict.FAULT, report)

    def check(self, order: Order, number: int) -> tuple[Outcome, str]:
        """Also gives a hash of the program, in which only the PTX and the plan can differ."""
        program = self.shop.folder / f"program{number}"
        outcome = self.compile(order, program)
        if outcome.verdict is not Verdict.RIGHT:
            return outcome, ""
        code = hashlib.sha256(program.read_bytes()).hexdigest()[:12]
        if code not in self.known:
            self.known[code] = self.simulate(program, int(code, 16) % 9)
        program.unlink()
        return self.known[code], code
