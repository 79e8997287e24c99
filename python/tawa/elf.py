"""The names that a shared library exports. The dynamic loader cannot list them."""

import struct
from pathlib import Path

_LITTLE_ENDIAN_ELF64 = b"\x7fELF\x02\x01"
_SHARED_OBJECT, _DYNAMIC_SYMBOLS = 3, 11
_HEADER = struct.Struct("<16xH22xQ12xH2x")  # kind, where the sections' headers are, and their number
_SECTION = struct.Struct("<4xI16xQQI20x")  # kind, offset, size, linked section
_SYMBOL = struct.Struct("<I2xH16x")  # name, section


def exported_names(path: Path) -> list[str]:
    """Raises ValueError for another kind of file, and for a truncated one, which would crash the loader."""
    image = path.read_bytes()
    if not image.startswith(_LITTLE_ENDIAN_ELF64):
        raise ValueError("it is no 64-bit ELF library")
    try:
        kind, table, count = _HEADER.unpack_from(image)
        if kind != _SHARED_OBJECT:
            raise ValueError("it is no shared library; link it with -shared")
        sections = [_SECTION.unpack_from(image, table + index * _SECTION.size) for index in range(count)]
        return [
            image[(start := sections[strings][1] + name) : image.index(0, start)].decode(errors="replace")
            for kind, offset, size, strings in sections
            if kind == _DYNAMIC_SYMBOLS
            for name, section in _SYMBOL.iter_unpack(image[offset : offset + size])
            if section
        ]
    except (struct.error, IndexError, OverflowError) as cause:
        raise ValueError("it is truncated or damaged") from cause
