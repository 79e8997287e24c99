"""Calling a kernel: its arguments are checked once for each set of layouts and integers."""

import inspect
import struct
from functools import lru_cache
from typing import Any, NoReturn, Protocol

from tawa import _native
from tawa.layout import Layout, export_array
from tawa.signature import Parameter, Signature

_READS, _WRITES = 1, 2
_FLOAT_KINDS = {"float16": "h", "bfloat16": "b", "float32": "f", "float64": "d"}
REMEMBERED_CALLS = 1024


class Stream(Protocol):
    def __cuda_stream__(self) -> tuple[int, int]: ...


def _kind_of(parameter: Parameter) -> str:
    return "a" if parameter.is_array else _FLOAT_KINDS.get(parameter.type, "i")


def _range_of(integer_type: str) -> tuple[range, int]:
    """Its values, and the mask of its bits."""
    if integer_type == "bool":
        return range(2), 1
    count = 1 << int(integer_type.removeprefix("u").removeprefix("int"))
    return range(count) if integer_type.startswith("u") else range(-count // 2, count // 2), count - 1


class Kernel:
    """Takes the parameters of the C function in their order, but for the sizes that its arrays tell."""

    def __init__(self, signature: Signature, address: int) -> None:
        parameters = signature.parameters
        for each in parameters:
            if each.type == "other":
                raise signature.error(
                    f"Python cannot pass '{each.name}', which is no number or pointer", TypeError
                )
        uses = list(zip(parameters, _native.uses(address, len(parameters)), strict=True))
        self.signature = signature
        self.reads = frozenset(each.name for each, use in uses if use & _READS)
        self.writes = frozenset(each.name for each, use in uses if use & _WRITES)
        self.given = signature.given(signature.arrays)
        self.__signature__ = inspect.Signature(
            [
                inspect.Parameter(each.identifier, inspect.Parameter.POSITIONAL_OR_KEYWORD)
                for each in self.given
            ]
        )
        self._ranges = {each.name: _range_of(each.type) for each in parameters if _kind_of(each) == "i"}
        self._prepared = (
            address,
            "".join(map(_kind_of, self.given)).encode(),
            bytes(map(parameters.index, self.given)),
            lru_cache(REMEMBERED_CALLS)(self._bind),
            export_array,
            self._refuse,
        )

    def __repr__(self) -> str:
        return f"<tawa.Kernel {self.signature}>"

    def __call__(self, /, *values: Any, stream: Stream | None = None, **named: Any) -> None:
        if named or len(values) != len(self.given):
            values = self._arrange(values, named)
        _native.call(self._prepared, values, None if stream is None else self._handle_of(stream))

    def _arrange(self, values: tuple[Any, ...], named: dict[str, Any]) -> tuple[Any, ...]:
        try:
            return self.__signature__.bind(*values, **named).args
        except TypeError as cause:
            raise self.signature.error(f"{cause}; it takes {self.__signature__}", TypeError) from None

    def _handle_of(self, stream: Stream) -> int:
        if not hasattr(stream, "__cuda_stream__"):
            raise self.signature.error(
                "'stream' must have __cuda_stream__, as a torch.cuda.Stream has", TypeError
            )
        return stream.__cuda_stream__()[1]

    def _refuse(self, position: int, value: object, cause: BaseException) -> NoReturn:
        if not isinstance(cause, Exception):
            raise cause
        parameter = self.given[position]
        if parameter.is_array and hasattr(value, "__dlpack__"):
            reason = str(cause).partition("\n")[0]
            raise self.signature.error(f"'{parameter.name}' does not share its memory: {reason}") from cause
        wanted = "an array with DLPack" if parameter.is_array else f"a number of type {parameter.type}"
        raise self.signature.error(
            f"'{parameter.name}' must be {wanted}, not {type(value).__name__}", TypeError
        )

    def _check_array(self, array: Parameter, layout: Layout) -> None:
        error, name = self.signature.error, array.name
        if not layout.is_reachable:
            raise error(f"'{name}' is on {layout.device}, but must be on the CPU or an NVIDIA GPU")
        if array.type not in (layout.type, "void"):
            raise error(f"'{name}' has dtype {layout.type}, but must have {array.type}", TypeError)
        if not layout.is_contiguous:
            raise error(
                f"'{name}' must be contiguous, but has shape {layout.shape} and strides {layout.strides}"
            )
        if name in self.writes and not layout.is_writable:
            raise error(f"'{name}' is read-only, but the loops write it")

    def _bind(self, *key: bytes | int | None) -> bytes:
        """The runtime's slots, with zeros for addresses and floats; then the bytes of each slot's array."""
        signature = self.signature
        layouts: dict[str, Layout] = {}
        integers: dict[str, int] = {}
        for parameter, item in zip(self.given, key, strict=True):
            if isinstance(item, bytes):
                layouts[parameter.name] = Layout(item)
                self._check_array(parameter, layouts[parameter.name])
            elif item is not None:
                integers[parameter.name] = item
        first = next(iter(layouts), "")
        for name, layout in layouts.items():
            if layout.device != layouts[first].device:
                raise signature.error(
                    f"'{name}' is on {layout.device}, but '{first}' is on {layouts[first].device}"
                )

        shapes = {name: layout.shape for name, layout in layouts.items()}
        sizes = signature.infer(shapes, integers)
        signature.check_shapes(shapes, sizes)
        slots = []
        for parameter in signature.parameters:
            value = sizes.get(parameter.name, 0)
            allowed, mask = self._ranges.get(parameter.name, (range(1), 0))
            if value not in allowed:
                raise signature.error(f"'{parameter.name}' is {value}, which {parameter.type} cannot hold")
            slots.append(value & mask)
        slots += [layouts[each.name].bytes if each.name in layouts else 0 for each in signature.parameters]
        return struct.pack(f"{len(slots)}Q", *slots)
