"""Loading compiled kernels, which needs no Clang."""

import ctypes
import os
from pathlib import Path

from tawa.elf import exported_names
from tawa.kernel import Kernel
from tawa.signature import Signature

_SUFFIX = ".tawa.signature"
_NEWEST_VERSION = 1


class LoadError(OSError):
    """A file is not a library of kernels that this package can call."""


class _StoredSignature(ctypes.Structure):
    """TawaSignature, of runtime/signature.h."""

    _fields_ = (("version", ctypes.c_uint64), ("object", ctypes.c_void_p), ("text", ctypes.c_char_p))


class Library:
    """Its kernels are its attributes, and its items by name. As a path, it is its file."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._stored: dict[str, list[tuple[Signature, int]]] = {}
        self._kernels: dict[str, Kernel] = {}
        symbols = [name for name in exported_names(path) if name.endswith(_SUFFIX)]
        if not symbols:
            raise ValueError(
                "it exports no kernel with a signature. That takes a function under '#pragma tawa kernel' "
                "that is not static, inline or hidden. If an older Tawa compiled it, compile it again"
            )
        handle = ctypes.CDLL(os.fspath(path))  # never unloaded, since the runtime keeps its objects
        for symbol in symbols:
            stored = _StoredSignature.in_dll(handle, symbol)
            if not 1 <= stored.version <= _NEWEST_VERSION:
                raise ValueError(
                    f"its signatures have version {stored.version}, but this package reads up to "
                    f"{_NEWEST_VERSION}; update it"
                )
            signature = Signature(stored.text.decode())
            self._stored.setdefault(signature.name, []).append((signature, stored.object))

    def __getitem__(self, name: str) -> Kernel:
        if name not in self._kernels:
            if name not in self._stored:
                raise KeyError(f"there is no kernel '{name}' among {', '.join(dir(self))}")
            if len(self._stored[name]) > 1:
                raise TypeError(f"several kernels of {self._path} are named '{name}'")
            self._kernels[name] = Kernel(*self._stored[name][0])
        return self._kernels[name]

    def __getattr__(self, name: str) -> Kernel:
        try:
            kernel = vars(self)[name] = self[name]
        except KeyError as cause:
            raise AttributeError(*cause.args) from None
        return kernel

    def __dir__(self) -> list[str]:
        return sorted(self._stored)

    def __fspath__(self) -> str:
        return os.fspath(self._path)

    def __reduce__(self) -> tuple[object, ...]:
        return load, (self._path,)

    def __repr__(self) -> str:
        return f"<tawa.Library of {', '.join(dir(self))}>"


_loaded: dict[Path, tuple[tuple[int, int], Library]] = {}


def load(library: str | os.PathLike[str]) -> Library:
    """Opens a shared library that was compiled with Tawa's plugin."""
    path = Path(library).resolve()
    try:
        status = path.stat()
        stamp = (status.st_size, status.st_mtime_ns)
        if path not in _loaded:
            _loaded.setdefault(path, (stamp, Library(path)))
        if _loaded[path][0] != stamp:  # the dynamic loader would quietly give the old code
            raise ValueError("it has changed since this process loaded it; give the new one another name")
    except (OSError, ValueError) as cause:
        raise LoadError(f"cannot load {path}: {getattr(cause, 'strerror', None) or cause}") from cause
    return _loaded[path][1]
