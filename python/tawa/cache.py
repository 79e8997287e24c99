"""A folder of compiled libraries, which any number of processes and threads may share."""

import fcntl
import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


def cache_folder() -> Path:
    chosen, caches = os.environ.get("TAWA_CACHE_DIR"), os.environ.get("XDG_CACHE_HOME")
    return Path(chosen) if chosen else Path(caches or Path.home() / ".cache") / "tawa"


@contextmanager
def sole_writer(entry: Path) -> Iterator[Path]:
    """Waits for other writers of the entry, and gives a path from which `publish` can move it there."""
    entry.parent.mkdir(parents=True, exist_ok=True)
    with entry.with_suffix(".lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)  # the system lets go if the process dies
        with tempfile.TemporaryDirectory(prefix="unfinished-", dir=entry.parent) as scratch:
            yield Path(scratch, entry.name).absolute()


def publish(draft: Path, entry: Path) -> None:
    """Readers take no lock, so the entry appears whole or not at all, even across a crash."""
    with draft.open("rb") as file:
        os.fsync(file.fileno())
    draft.replace(entry)
