"""Compiles forward.c and backward.c for each form of attention, when it is first met."""

import os
import shutil
from functools import cache
from pathlib import Path
from typing import NamedTuple

from tawa.cache import publish, sole_writer
from tawa.compiler import compile, digest, plugin_digest
from tawa.kernel import Kernel
from tawa.library import Library, load

_SOURCES = Path(__file__).parent


class Form(NamedTuple):
    """The macros of scores.h and forward.c."""

    T: str
    D: int
    DV: int
    CAUSAL: int
    WINDOWED: int
    CAPPED: int
    MASK: str
    HEADS_FIRST: int


def _library(source: str, form: Form) -> Library:
    flags = ["-w", *(f"-D{name}={value}" for name, value in form._asdict().items())]
    folder = os.environ.get("TAWA_ATTENTION_DIR")
    if not folder:
        return compile(_SOURCES / source, flags)
    # Unlike the cache's keys, these names can be worked out with no Clang.
    texts = [(_SOURCES / name).read_bytes() for name in (source, "scores.h")]
    entry = Path(folder, f"{digest(*texts, plugin_digest().encode(), repr(form).encode())}.so")
    if not entry.exists():
        with sole_writer(entry) as draft:
            if not entry.exists():
                shutil.copy(compile(_SOURCES / source, flags), draft)
                publish(draft, entry)
    return load(entry)


@cache
def forward_kernel(form: Form) -> Kernel:
    return _library("forward.c", form)["attention"]


@cache
def backward_kernel(form: Form) -> Kernel:
    return _library("backward.c", form)["attention_backward"]
