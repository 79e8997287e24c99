"""Builds the kernels into a folder of shared libraries that stands alone, and calls them from it."""

import ctypes
import json
import os
import shutil
import subprocess
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

DEFAULT = "tawa"
MANIFEST, MANIFEST_VERSION = "manifest.json", 1
RUNTIME = "libtawa_rt.so"


class BenchError(Exception):
    pass


def library_path(folder: Path, contender: str, suite: str) -> Path:
    return folder.resolve() / f"{suite}.{contender}.so"


def compile_kernel(folder: Path, lib: Path, contender: str, options: list[str], suite: str) -> bool:
    source, target = Path(__file__).parent / f"kernels/{suite}.c", library_path(folder, contender, suite)
    target.unlink(missing_ok=True)
    command = [
        "clang-22",
        "-O2",
        "-shared",
        "-fPIC",
        f"-fpass-plugin={lib.resolve()}/libtawa.so",
        str(source),
    ]
    command += [word for option in options for word in ("-mllvm", f"-tawa-{option}")]
    command += [
        "--rtlib=compiler-rt",
        f"-L{folder}",
        "-ltawa_rt",
        "-lm",
        "-Wl,-rpath,$ORIGIN",
        "-o",
        str(target),
    ]
    # Plain loops would take hours at these sizes.
    built = subprocess.run([*command, "-Werror=unknown-pragmas"], check=False).returncode == 0
    print(f"{suite} for {contender}: {'built' if built else 'FAILED'}", flush=True)
    return built


def build(folder: Path, lib: Path, suites: list[str], contenders: dict[str, list[str]]) -> bool:
    folder.mkdir(parents=True, exist_ok=True)
    (folder / MANIFEST).unlink(missing_ok=True)
    shutil.copyfile(lib / RUNTIME, folder / RUNTIME)
    jobs = [(name, options, suite) for name, options in contenders.items() for suite in suites]
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        built = list(pool.map(lambda job: compile_kernel(folder, lib, *job), jobs))
    manifest = {"version": MANIFEST_VERSION, "suites": suites, "contenders": contenders}
    (folder / MANIFEST).write_text(json.dumps(manifest, indent=2))
    return all(built)


class Kernels:
    """The built contenders. An error of the runtime becomes an exception, so that the others still race."""

    def __init__(self, folder: Path, suites: list[str], names: list[str] | None) -> None:
        manifest = json.loads((folder / MANIFEST).read_text())
        if manifest.get("version") != MANIFEST_VERSION:
            raise BenchError(f"{folder} was made by another version of the benchmark; build it again")
        built: dict[str, list[str]] = manifest["contenders"]
        missing = {*suites} - {*manifest["suites"]} | {*(names or [])} - {*built}
        if missing:
            raise BenchError(f"{folder} was built without {', '.join(sorted(missing))}")
        self.folder = folder
        self.options = {name: built[name] for name in names or built}
        self.errors: list[bytes] = []
        os.environ.update(TAWA_DEVICE="gpu", TAWA_CHECK="0")
        self.runtime = ctypes.CDLL(str(folder.resolve() / RUNTIME))
        self.handler = ctypes.CFUNCTYPE(None, ctypes.c_char_p)(self.errors.append)
        self.runtime.tawa_set_error_handler(self.handler)

    def call(
        self, contender: str, suite: str, sizes: Sequence[int], addresses: Sequence[int], stream: int
    ) -> None:
        kernel = ctypes.CDLL(str(library_path(self.folder, contender, suite)))[suite]
        self.runtime.tawa_set_stream(ctypes.c_void_p(stream))
        kernel(*map(ctypes.c_int, sizes), *map(ctypes.c_void_p, addresses))
        if self.errors:
            raise BenchError(self.errors.pop().decode(errors="replace"))
