#!/usr/bin/env python3
"""Times the simulator on examples/gemm.c. docs/simulator.md has the method and the figures."""

import argparse
import math
import os
import resource
import subprocess
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
# Growing K lengthens each tile, and growing M and N adds tiles.
SHAPES = [(512, 512, 512), (512, 512, 4096), (512, 512, 32768), (1024, 1024, 1024), (2048, 2048, 2048)]
RUNS = 3


def compile_gemm(lib: Path, program: Path) -> None:
    command = ["clang-22", "-O2", f"-fpass-plugin={lib}/libtawa.so", str(ROOT / "examples/gemm.c")]
    command += ["--rtlib=compiler-rt", f"-L{lib}", f"-Wl,-rpath,{lib}", "-ltawa_rt", "-lm"]
    subprocess.run([*command, "-o", str(program)], check=True)


def children_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def seconds(program: Path, shape: tuple[int, int, int]) -> float:
    settings = os.environ | {"TAWA_DEVICE": "sim", "TAWA_CHECK": "0"}
    before = children_seconds()
    subprocess.run([str(program), *map(str, shape)], env=settings, check=True, stdout=subprocess.DEVNULL)
    return children_seconds() - before


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, default=ROOT / "build", help="Tawa's build folder")
    lib = parser.parse_args().build.resolve() / "lib"
    if not (lib / "libtawa.so").exists():
        parser.error(f"{lib} holds no libtawa.so; build Tawa first")
    with tempfile.TemporaryDirectory() as folder:
        program = Path(folder) / "gemm"
        compile_gemm(lib, program)
        print("| M x N x K | Seconds | Seconds per 10^9 multiply-adds |\n|---|---|---|")
        for shape in SHAPES:
            best = min(seconds(program, shape) for _ in range(RUNS))
            rate = best / math.prod(shape) * 1e9
            print(f"| {' x '.join(map(str, shape))} | {best:.2f} | {rate:.2f} |", flush=True)


if __name__ == "__main__":
    main()
