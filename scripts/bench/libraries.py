"""Builds the kernels into a folder of shared libraries that stands alone, and calls them from it."""

import ctypes
import json
import os
import shutil
import subprocess
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Protocol

from ablation import Options
from suites import SUITES

DEFAULT = "tawa"
MANIFEST, MANIFEST_VERSION = "manifest.json", 3
RUNTIME = "libtawa_rt.so"

Lineups = dict[str, dict[str, Options]]  # for each suite, its contenders and their options


class BenchError(Exception):
    pass


def library_path(folder: Path, suite: str, contender: str) -> Path:
    return folder.resolve() / f"{suite}.{contender}.so"


def compile_kernel(folder: Path, lib: Path, suite: str, contender: str, options: Options) -> bool:
    is_cuda = SUITES[suite].is_cuda
    source = Path(__file__).parent / f"kernels/{SUITES[suite].kernel}.{'cu' if is_cuda else 'c'}"
    target = library_path(folder, suite, contender)
    target.unlink(missing_ok=True)
    command = ["clang-22", "-O2", "-shared", "-fPIC", f"-fpass-plugin={lib.resolve()}/libtawa.so"]
    command += [word for name, value in options.items() for word in ("-mllvm", f"-tawa-{name}={value}")]
    command += [*SUITES[suite].flags, f"-I{lib}/../include", str(source), "-o", str(target)]
    command += ["--rtlib=compiler-rt", f"-L{folder}", "-ltawa_rt", "-lm", "-Wl,-rpath,$ORIGIN"]
    if is_cuda:
        toolkit = os.environ.get("CUDA_HOME", "/usr/local/cuda")
        command += [f"--cuda-path={toolkit}", "--cuda-gpu-arch=sm_90a", "-Wno-unknown-cuda-version"]
        command += [f"-L{toolkit}/lib64", "-lcudart_static", "-lstdc++"]
    # Plain loops would take hours at these sizes.
    built = subprocess.run([*command, "-Werror=unknown-pragmas"], check=False).returncode == 0
    print(f"{suite} for {contender}: {'built' if built else 'FAILED'}", flush=True)
    return built


def build_lineups(folder: Path, lib: Path, lineups: Lineups, workers: int | None) -> bool:
    folder.mkdir(parents=True, exist_ok=True)
    (folder / MANIFEST).unlink(missing_ok=True)
    shutil.copyfile(lib / RUNTIME, folder / RUNTIME)
    jobs = [(suite, *contender) for suite, lineup in lineups.items() for contender in lineup.items()]
    with ThreadPoolExecutor(workers) as pool:
        built = list(pool.map(lambda job: compile_kernel(folder, lib, *job), jobs))
    (folder / MANIFEST).write_text(json.dumps({"version": MANIFEST_VERSION, "suites": lineups}, indent=2))
    return all(built)


def build(folder: Path, lib: Path, suites: list[str], contenders: dict[str, Options]) -> bool:
    peers = [peer for suite in suites for peer in SUITES[suite].own_peers.values()]
    lineups = {suite: SUITES[suite].variants or contenders for suite in (*suites, *peers)}
    return build_lineups(folder, lib, lineups, os.cpu_count())


def read_lineups(folder: Path, suites: list[str], names: list[str] | None) -> Lineups:
    manifest = json.loads((folder / MANIFEST).read_text())
    if manifest.get("version") != MANIFEST_VERSION:
        raise BenchError(f"{folder} was made by another version of the benchmark; build it again")
    built: Lineups = manifest["suites"]
    missing = {*suites} - {*built} | {*(names or [])}.difference(*built.values())
    if missing:
        raise BenchError(f"{folder} was built without {', '.join(sorted(missing))}")
    return {
        suite: {name: options for name, options in built[suite].items() if not names or name in names}
        for suite in suites
    }


class Array(Protocol):
    def data_ptr(self) -> int: ...


Argument = int | float | Array


def in_c(argument: Argument) -> ctypes.c_int | ctypes.c_float | ctypes.c_void_p:
    if isinstance(argument, int):
        return ctypes.c_int(argument)
    return ctypes.c_float(argument) if isinstance(argument, float) else ctypes.c_void_p(argument.data_ptr())


class Kernels:
    """The built contenders. An error of the runtime becomes an exception, so that the others still race."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.errors: list[bytes] = []
        os.environ.update(TAWA_DEVICE="gpu", TAWA_CHECK="0")
        self.runtime = ctypes.CDLL(str(folder.resolve() / RUNTIME))
        self.handler = ctypes.CFUNCTYPE(None, ctypes.c_char_p)(self.errors.append)
        self.runtime.tawa_set_error_handler(self.handler)

    def call(self, suite: str, contender: str, arguments: Sequence[Argument], stream: int) -> None:
        kernel = ctypes.CDLL(str(library_path(self.folder, suite, contender)))[SUITES[suite].symbol]
        self.runtime.tawa_set_stream(ctypes.c_void_p(stream))
        kernel(*map(in_c, arguments), *([ctypes.c_void_p(stream)] if SUITES[suite].is_cuda else []))
        if self.errors:
            raise BenchError(self.errors.pop().decode(errors="replace"))
