"""Arrays in their layouts, and the indices that reach into them."""

from collections.abc import Sequence
from dataclasses import dataclass

from .dice import Dice
from .program import BFLOAT, BYTE, DOUBLE, FLOAT, HALF, INT, Array, Program, Type, Value, Variable

INPUT_BOUND = 2


@dataclass(frozen=True)
class Index:
    text: str
    extent: str
    repeats: int = 1  # how many iterations may give one value


def plain(variables: Sequence[Variable]) -> list[Index]:
    return [Index(variable.name, variable.axis.size) for variable in variables]


def lay_out(p: Program, dice: Dice, array: Array, may_pad: bool) -> Array:
    *outer, row = array.extents or ["1"]
    layout = dice.weigh("layout", {"nested": 5, "flat": 3, "padded": 2}) if outer else "flat"
    if layout == "padded" and may_pad:
        pitch = p.name("ld")
        p.derived[pitch] = f"{row} + {dice.pick('padding', [0, 8, 16, 1, 3])}"
        row = pitch
    array.pitch = "" if layout == "nested" else row
    array.count = " * ".join(f"({extent})" for extent in [*outer, row])
    return array


def parameter(
    p: Program, dice: Dice, stem: str, type: Type, indices: Sequence[Index], fields: str = ""
) -> Array:
    array = Array(p.name(stem), type, [index.extent for index in indices], INPUT_BOUND)
    array.fields = fields or f".least = -{INPUT_BOUND}, .most = {INPUT_BOUND}"
    array.fields += f", .skew = {dice.weigh('skew', {0: 20, 1: 1, 8: 1, 3: 0.5})}"
    p.arrays.append(lay_out(p, dice, array, may_pad=True))
    return array


def element(array: Array, indices: Sequence[Index]) -> str:
    if not array.pitch:
        return array.name + "".join(f"[{index.text}]" for index in indices)
    offset = indices[0].text if indices else "0"
    for index, extent in zip(indices[1:], [*array.extents[1:-1], array.pitch], strict=False):
        offset = f"{grouped(offset)} * {grouped(extent)} + {grouped(index.text)}"
    return f"{array.name}[{offset}]"


def grouped(text: str) -> str:
    return f"({text})" if " " in text else text


def read(array: Array, indices: Sequence[Index]) -> Value:
    return Value(array.type.read.format(element(array, indices)), array.bound, array.type.is_integer)


def declaration(array: Array) -> str:
    if array.pitch:
        return f"{array.type.name} *{array.name}"
    return f"{array.type.name} {array.name}" + "".join(f"[{extent}]" for extent in array.extents)


def loaded_integer(p: Program, dice: Dice, variables: Sequence[Variable], fields: str) -> str:
    indices = plain(variables)
    return element(parameter(p, dice, "at", INT, indices, fields), indices)


def index_of(p: Program, dice: Dice, variable: Variable, others: Sequence[Variable] = ()) -> Index:
    """Any function of the variable that stays within its extent."""
    i, size, most = variable.name, variable.axis.size, variable.axis.most
    forms = {
        "plain": 40,
        "shift": 2,
        "reverse": 1,
        "stride": 1,
        "group": 2,
        "wrap": 1,
        "gather": 2,
        "window": 1,
    }
    step = dice.pick("step", [2, 8, 3, 4, 32])
    match dice.weigh("index", forms):
        case "shift":
            return Index(f"{i} + {step}", f"{size} + {step}")
        case "reverse":
            return Index(f"{size} - 1 - {i}", size)
        case "stride":
            return Index(f"2 * {i} + {step % 2}", f"2 * {size}")
        case "group":
            return Index(f"{i} / {step}", f"({size} + {step - 1}) / {step}", step)
        case "wrap":
            return Index(f"{i} % {step}", str(step), most)
        case "gather":
            return Index(loaded_integer(p, dice / "gather", [variable], f".most = {size} - 1"), size, most)
        case "window" if others:
            other = dice.pick("other", others)
            return Index(f"{i} + {other.name}", f"{size} + {other.axis.size}", most)
    return Index(i, size)


def input_type(p: Program, dice: Dice) -> Type:
    others = [FLOAT, HALF, BFLOAT, BYTE, INT, DOUBLE]
    return dice.pick("type", others) if dice.chance("mixed", 0.15) else p.element


def load(p: Program, dice: Dice, variables: Sequence[Variable]) -> Value:
    """An element of a new input, or of an array that has those axes already."""
    if dice.chance("again", 0.35):
        by_axis = {variable.axis: variable for variable in dice.shuffled("roles", variables)}
        known = [(array, axes) for array, axes in p.readable if by_axis.keys() >= {*axes}]
        if known:
            array, axes = dice.pick("which", known[::-1])
            return read(array, plain([by_axis[axis] for axis in axes]))
    order = dice.shuffled("order", variables) if dice.chance("permuted", 0.35) else list(variables)
    indices = [index_of(p, dice / place, variable, order[:place]) for place, variable in enumerate(order)]
    array = parameter(p, dice, "x", input_type(p, dice), indices)
    if indices == plain(order):
        p.readable.append((array, [variable.axis for variable in order]))
    return read(array, indices)
