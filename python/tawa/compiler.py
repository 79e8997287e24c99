"""Compiling C to a library, once for each source, includes, flags and compiler."""

import hashlib
import os
import subprocess
import warnings
from collections.abc import Sequence
from functools import cache
from pathlib import Path

from tawa import _native
from tawa.cache import cache_folder, publish, sole_writer
from tawa.library import Library, load

_PREFIX = Path(_native.__file__).parent


class CompileError(RuntimeError):
    """Its text is Clang's."""


def digest(*parts: bytes) -> str:
    return hashlib.sha256(b"".join(hashlib.sha256(part).digest() for part in parts)).hexdigest()[:32]


@cache
def plugin_digest() -> str:
    parts = ("bin/tawa-cc", "lib/libtawa.so", "lib/libtawa_frontend.so")
    return digest(*((_PREFIX / part).read_bytes() for part in parts))


def _run(arguments: Sequence[str], text: bytes = b"") -> subprocess.CompletedProcess[bytes]:
    done = subprocess.run([_PREFIX / "bin/tawa-cc", *arguments], input=text, capture_output=True)
    if done.returncode:
        raise CompileError(done.stderr.decode(errors="replace").rstrip())
    return done


class _Job:
    def __init__(self, source: str | os.PathLike[str], flags: Sequence[str]) -> None:
        if isinstance(flags, str):
            raise TypeError("'flags' must be a list of words, not one string")
        if isinstance(source, str) and ("\n" in source or not source.endswith(".c")):
            self.text, inputs = source.encode(), ["-x", "c", "-", "-x", "none"]
        else:
            self.text, inputs = b"", [os.path.abspath(source)]
        self.arguments = [
            "-O2",
            "-fPIC",
            "-Wno-unused-command-line-argument",
            *inputs,
            *map(os.fspath, flags),
        ]
        self.versions = _run(["--version"]).stdout  # of Clang and ptxas

    def key(self) -> str:
        # -dD keeps the macros, which clauses may use, and which tell the target.
        expanded = _run([*self.arguments, "-E", "-dD"], self.text).stdout
        return digest(expanded, self.versions, plugin_digest().encode(), *map(os.fsencode, self.arguments))

    def link(self, output: Path) -> str:
        """Returns the warnings and remarks."""
        linking = ["-shared", "-Wl,--no-undefined", "-lm", "-o", os.fspath(output)]
        return _run([*self.arguments, *linking], self.text).stderr.decode(errors="replace").rstrip()


def compile(source: str | os.PathLike[str], flags: Sequence[str] = ()) -> Library:
    """Compiles C, or finds it in the cache. A string is a path if it is one line that ends in `.c`."""
    job = _Job(source, flags)
    key, diagnostics = job.key(), ""
    entry = cache_folder() / f"{key}.so"
    if not entry.exists():
        with sole_writer(entry) as draft:
            if not entry.exists():
                diagnostics = job.link(draft)
                if job.key() != key:  # a file was edited meanwhile, so no key is known to describe this
                    entry = entry.with_stem(digest(draft.read_bytes()))
                if not entry.exists():
                    publish(draft, entry)
    if diagnostics:
        warnings.warn(diagnostics, stacklevel=2)
    return load(entry)
