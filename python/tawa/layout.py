"""An array's type, device, shape and strides, as DLPack gives them."""

import math
from typing import Any

_CPU, _CUDA, _PINNED, _MANAGED = 1, 2, 3, 13
_LEGACY_DEFAULT_STREAM = 1
_READ_ONLY, _COPIED = 1, 2
_SIZED_TYPES = {0: "int", 1: "uint", 2: "float", 4: "bfloat", 5: "complex"}
_OTHER_TYPES = {6: "bool", 10: "float8_e4m3fn", 12: "float8_e5m2"}


class Layout:
    def __init__(self, packed: bytes) -> None:
        """Reads what array_layout wrote, in native/array.c."""
        device, ordinal, code, bits, lanes, flags, rank, *axes = memoryview(packed).cast("q")
        self.shape, self.strides = tuple(axes[:rank]), tuple(axes[rank:])
        self.bytes = math.prod(self.shape) * bits * lanes // 8
        self.is_writable = not flags & (_READ_ONLY | _COPIED)
        self.type = f"{_SIZED_TYPES[code]}{bits}" if code in _SIZED_TYPES else _OTHER_TYPES.get(code)
        if self.type is None or lanes != 1:
            self.type = f"DLPack's type {code} of {lanes} x {bits} bits"
        is_on_host, is_on_gpu = device in (_CPU, _PINNED), device in (_CUDA, _MANAGED)
        self.is_reachable = is_on_host or is_on_gpu
        self.device = (
            "the CPU" if is_on_host else f"GPU {ordinal}" if is_on_gpu else f"DLPack's device {device}"
        )

    @property
    def is_contiguous(self) -> bool:
        step = 1
        for extent, stride in zip(reversed(self.shape), reversed(self.strides), strict=False):
            if extent != 1 and stride != step:
                return 0 in self.shape
            step *= extent
        return True


def export_array(array: Any, stream: int) -> object:
    """A capsule of an array whose type has no table of C functions. The stream waits for its owner's work."""
    is_on_gpu = array.__dlpack_device__()[0] in (_CUDA, _MANAGED)
    consumer = (stream or _LEGACY_DEFAULT_STREAM) if is_on_gpu else None
    try:
        return array.__dlpack__(stream=consumer, max_version=(1, 3), copy=False)
    except TypeError:  # how the protocol tells that an owner is older than version 1
        return array.__dlpack__(stream=consumer)
