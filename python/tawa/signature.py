"""A kernel's parameters as its C declares them, and the sizes that follow from its arrays' shapes."""

import json
import keyword
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache

from tawa import extents
from tawa.extents import Extent

Shape = Sequence[int]


@dataclass(frozen=True, eq=False)
class Parameter:
    name: str
    type: str  # of an array, that of its elements
    shape: "tuple[Extent | None, ...] | None"  # None for a scalar; an extent that is None may be anything

    @property
    def is_array(self) -> bool:
        return self.shape is not None

    @property
    def is_float(self) -> bool:
        return not self.is_array and "float" in self.type

    @property
    def is_flat(self) -> bool:
        """A plain pointer takes an array of any shape."""
        return self.shape == (None,)

    @property
    def identifier(self) -> str:
        """Its name in Python, where `stream` is an option of every call."""
        return self.name + "_" * (keyword.iskeyword(self.name) or self.name == "stream")

    @property
    def brackets(self) -> str:
        return "".join(f"[{'' if each is None else extents.spell(each)}]" for each in self.shape or ())

    def __str__(self) -> str:
        return f"{self.type} {self.name}{self.brackets}"


@dataclass(frozen=True)
class Deduction:
    size: str
    array: str
    axis: int
    extent: Extent


class Signature:
    def __init__(self, text: str) -> None:
        stored = json.loads(text)
        self.name: str = stored["name"]
        self.parameters = [
            Parameter(
                each["name"] or f"unnamed{index}",
                each["type"],
                tuple(map(extents.parse, each["shape"])) if "shape" in each else None,
            )
            for index, each in enumerate(stored["parameters"])
        ]
        self.arrays = {each.name: each for each in self.parameters if each.is_array}
        self._deductions = cache(self._plan_deductions)

    def __str__(self) -> str:
        return f"{self.name}({', '.join(map(str, self.parameters))})"

    def _possible_deductions(self, arrays: Collection[str], known: Collection[str]) -> Iterator[Deduction]:
        for array in self.arrays.values():
            for axis, extent in enumerate(array.shape or ()):
                if extent is None or array.name not in arrays:
                    continue
                unknown = [name for name in extents.names_in(extent) if name not in known]
                if len(unknown) == 1 and extents.determines(extent, unknown[0]):
                    yield Deduction(unknown[0], array.name, axis, extent)

    def _plan_deductions(self, arrays: frozenset[str], given: frozenset[str]) -> list[Deduction]:
        """Each size comes from the first axis that is just that size, if there is one."""
        steps: list[Deduction] = []
        while possible := list(self._possible_deductions(arrays, given | {step.size for step in steps})):
            steps.append(min(possible, key=lambda step: isinstance(step.extent, tuple)))
        return steps

    def given(self, arrays: Collection[str]) -> list[Parameter]:
        """These arrays, and the scalars that their shapes do not tell, in the order of the C."""
        inferred = {step.size for step in self._deductions(frozenset(arrays), frozenset())}
        return [p for p in self.parameters if (p.name in arrays if p.is_array else p.name not in inferred)]

    def infer(self, shapes: Mapping[str, Shape], integers: Mapping[str, int]) -> dict[str, int]:
        """The value of every integer parameter. It checks the shapes' ranks, but not their extents."""
        for name, shape in shapes.items():
            array = self.arrays[name]
            if not array.is_flat and len(shape) != len(array.shape or ()):
                raise self.error(f"'{name}' has shape {tuple(shape)}, but is declared {array.brackets}")
        sizes = dict(integers)
        for step in self._deductions(frozenset(shapes), frozenset(integers)):
            try:
                value = extents.solve(step.extent, step.size, shapes[step.array][step.axis], sizes)
            except ArithmeticError as cause:
                raise self._undefined(self.arrays[step.array], sizes) from cause
            if value is None:
                raise self.error(f"'{step.array}' is empty, so it does not tell '{step.size}'")
            sizes[step.size] = value
        for each in self.parameters:
            if each.name not in sizes and not each.is_array and not each.is_float:
                raise self.error(f"the arrays that would tell '{each.name}' are None")
        return sizes

    def shape_of(self, array: Parameter, sizes: Mapping[str, int]) -> list[int | None]:
        try:
            return [None if each is None else extents.evaluate(each, sizes) for each in array.shape or ()]
        except ArithmeticError as cause:
            raise self._undefined(array, sizes) from cause

    def check_shapes(self, shapes: Mapping[str, Shape], sizes: Mapping[str, int]) -> None:
        for name, shape in shapes.items():
            array = self.arrays[name]
            wanted = self.shape_of(array, sizes)
            if any(want is not None and want != got for want, got in zip(wanted, shape, strict=False)):
                raise self.error(
                    f"'{name}' has shape {tuple(shape)}, but is declared {array.brackets}"
                    + self.where(array, sizes)
                )

    def where(self, array: Parameter, sizes: Mapping[str, int]) -> str:
        """The end of a message: the sizes in the array's brackets."""
        names = [name for each in array.shape or () if each is not None for name in extents.names_in(each)]
        values = ", ".join(f"{name} = {sizes[name]}" for name in dict.fromkeys(names) if name in sizes)
        return f", where {values}" if values else ""

    def error(self, text: str, kind: type[Exception] = ValueError) -> Exception:
        return kind(f"{self.name}: {text}")

    def _undefined(self, array: Parameter, sizes: Mapping[str, int]) -> Exception:
        return self.error(f"'{array.name}' has no shape {array.brackets}{self.where(array, sizes)}")
