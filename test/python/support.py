import os
import warnings
from functools import cache
from pathlib import Path

import tawa

INPUTS = Path(__file__).parent / "Inputs"
ON_GPU = os.environ.get("TAWA_DEVICE") == "gpu"
DEVICE = "cuda" if ON_GPU else "cpu"


@cache
def library(name):
    """Inputs/NAME.c. For a GPU's machine that has no Clang, TAWA_TEST_LIBRARIES names a folder of NAME.so."""
    if prebuilt := os.environ.get("TAWA_TEST_LIBRARIES"):
        return tawa.load(Path(prebuilt, f"{name}.so"))
    with warnings.catch_warnings(action="ignore"):
        return tawa.compile(INPUTS / f"{name}.c")
