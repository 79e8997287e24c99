"""The expressions in a declaration's brackets. Values may be integers or PyTorch's symbolic ones."""

import operator
from collections.abc import Callable, Mapping
from typing import Any, TypeAlias

# A constant, a parameter's name, or (operator, left, right).
Extent: TypeAlias = "int | str | tuple[str, Extent, Extent]"


def _quotient(a: int, b: int) -> int:
    return a // b if a >= 0 and b > 0 else (abs(a) // abs(b)) * (1 if (a < 0) == (b < 0) else -1)


def _shift_left(a: int, b: int) -> int:
    if not 0 <= b < 64:
        raise ArithmeticError(f"a shift by {b}")
    return a << b


_OPERATIONS: dict[str, Callable[[int, int], int]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": _quotient,
    "%": lambda a, b: a - b * _quotient(a, b),
    "<<": _shift_left,
    ">>": lambda a, b: a // _shift_left(1, b),
}


def parse(stored: Any) -> Extent:
    return (stored[0], parse(stored[1]), parse(stored[2])) if isinstance(stored, list) else stored


def spell(extent: Extent, is_operand: bool = False) -> str:
    if not isinstance(extent, tuple):
        return str(extent)
    text = f"{spell(extent[1], True)} {extent[0]} {spell(extent[2], True)}"
    return f"({text})" if is_operand else text


def names_in(extent: Extent) -> list[str]:
    if isinstance(extent, tuple):
        return names_in(extent[1]) + names_in(extent[2])
    return [extent] if isinstance(extent, str) else []


def evaluate(extent: Extent, sizes: Mapping[str, int]) -> int:
    if isinstance(extent, tuple):
        return _OPERATIONS[extent[0]](evaluate(extent[1], sizes), evaluate(extent[2], sizes))
    return sizes[extent] if isinstance(extent, str) else extent


def determines(extent: Extent, name: str) -> bool:
    """Whether the extent's value tells that of a name which it holds once."""
    if not isinstance(extent, tuple):
        return extent == name
    return extent[0] in "+-*" and (determines(extent[1], name) or determines(extent[2], name))


def solve(extent: Extent, name: str, value: int, sizes: Mapping[str, int]) -> int | None:
    """The name's value, rounded down if no integer fits. None where a factor of zero hides it."""
    while isinstance(extent, tuple):
        operation, left, right = extent
        is_left = name in names_in(left)
        extent, known = (left, evaluate(right, sizes)) if is_left else (right, evaluate(left, sizes))
        if operation == "+":
            value = value - known
        elif operation == "-":
            value = value + known if is_left else known - value
        elif known == 0:
            return None
        else:
            value = value // known
    return value
