"""Compiles and runs one case, and says what became of it."""

import os
import platform
import re
import shutil
import subprocess
from dataclasses import dataclass
from enum import Enum
from pathlib import Path

from .kernel import Case

HERE = Path(__file__).resolve().parent
PATIENCE_SECONDS = 120
RUNTIME = "libtawa_rt.so"
# Without it the loops call a library for each _Float16 that they read.
FAST_HALVES = ["-mf16c"] * (platform.machine() == "x86_64")


class Verdict(Enum):
    RIGHT = "right"
    REFUSED = "refused"
    WRONG = "wrong"
    FAULT = "failed in a call"
    CRASH = "crashed the compiler"
    HANG = "hung"


@dataclass(frozen=True)
class Outcome:
    verdict: Verdict
    report: str = ""

    @property
    def is_failure(self) -> bool:
        return self.verdict not in (Verdict.RIGHT, Verdict.REFUSED)

    @property
    def kind(self) -> str:
        """The report without what differs between kernels that fail alike."""
        text = "" if self.verdict is Verdict.WRONG else re.sub(r"'[^']*'|\S*\d\S*", "_", self.report)
        return f"{self.verdict.value}: {text[:90]}"


def telling_line(output: str) -> str:
    lines = output.splitlines() or [""]
    return next((line for line in lines if re.search("error|Assertion|^in trial", line)), lines[0])


def run_patiently(command: list[str | Path], **settings: str) -> subprocess.CompletedProcess[str] | None:
    """None if it hangs."""
    try:
        return subprocess.run(
            command, capture_output=True, text=True, timeout=PATIENCE_SECONDS, env=os.environ | settings
        )
    except subprocess.TimeoutExpired:
        return None


@dataclass(frozen=True)
class Workshop:
    """A folder that holds the harness and the runtime, and so runs its libraries on any machine."""

    folder: Path
    build: Path
    flags: tuple[str, ...] = ()

    def clang(self, *words: str | Path) -> list[str | Path]:
        link = ["--rtlib=compiler-rt", f"-L{self.folder}", "-ltawa_rt", "-lm", "-Wl,-rpath,$ORIGIN"]
        return ["clang-22", *FAST_HALVES, f"-I{HERE}", f"-I{self.build}/include", *words, *link]

    def set_up(self) -> None:
        self.folder.mkdir(parents=True, exist_ok=True)
        shutil.copy(self.build / "lib" / RUNTIME, self.folder)
        subprocess.run(
            self.clang("-O2", "-rdynamic", HERE / "harness.c", "-o", self.folder / "harness"), check=True
        )

    def compile(self, case: Case, name: str) -> Outcome:
        source = self.folder / f"{name}.c"
        source.write_text(f"// Compile with {case.level}.\n{case.source}")
        plugin = [f"-fpass-plugin={self.build}/lib/libtawa.so", *self.flags, "-fno-crash-diagnostics"]
        # Clang 22.1's vectoriser gets `sum += a[4 * i + k % 4] * b[k]` wrong in the reference.
        flags = [case.level, "-w", "-fno-vectorize", "-shared", "-fPIC", *plugin]
        done = run_patiently(self.clang(*flags, source, "-o", source.with_suffix(".so")))
        if not done:
            return Outcome(Verdict.HANG, "in the compiler")
        if not done.returncode:
            return Outcome(Verdict.RIGHT)
        report = telling_line(done.stderr)
        is_located = re.match(rf"{re.escape(str(source))}:\d+:\d+: error: ", report)
        is_ours = "Stack dump" in done.stderr or re.search("internal|invalid|ptxas", report)
        return Outcome(Verdict.REFUSED if is_located and not is_ours else Verdict.CRASH, report)

    def run(self, names: list[str], device: str, schedule: int = 0) -> tuple[int, Outcome]:
        """How many were right before one was not, and what became of that one."""
        # So few multiprocessors take a block on to its later tiles.
        settings = {
            "TAWA_DEVICE": device,
            "TAWA_SIM_SEED": str(schedule % 9),
            "TAWA_SIM_SMS": str(4 << schedule % 2 * 3),
        }
        command = [self.folder / "harness", *(self.folder / f"{name}.so" for name in names)]
        done = subprocess.run(command, capture_output=True, text=True, env=os.environ | settings, check=False)
        report, passed = telling_line(done.stderr), len(done.stdout.splitlines())
        if not done.returncode:
            return passed, Outcome(Verdict.RIGHT)
        if done.returncode == -14:  # the harness's alarm
            return passed, Outcome(Verdict.HANG, "in a call")
        if re.search("the launch condition|only the kernel knows", report):
            return passed, Outcome(Verdict.REFUSED, report)
        return passed, Outcome(Verdict.WRONG if report.startswith("in trial") else Verdict.FAULT, report)

    def simulate(self, case: Case, name: str, schedule: int) -> Outcome:
        outcome = self.compile(case, name)
        if outcome.verdict is Verdict.RIGHT:
            outcome = self.run([name], "sim", schedule)[1]
        (self.folder / f"{name}.so").unlink(missing_ok=True)
        return outcome
