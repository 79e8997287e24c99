"""Formulas of small integers: maps, products, reductions and temporaries."""

import math
from collections.abc import Sequence

from .arrays import declaration, element, lay_out, load, plain, read
from .dice import Dice
from .loops import condition, loop, masked, narrowed, nest, some
from .program import BFLOAT, BYTE, DOUBLE, FLOAT, HALF, INT, Array, Axis, Program, Type, Value, Variable

# Any factor of a product may be rounded to bf16, which holds these.
MOST_PRODUCT = 2**8
MOST_SUM = 2**22
CLAMP = "static inline float clamp(float x, float n) { return x < -n ? -n : x > n ? n : x; }"


def within(p: Program, dice: Dice, x: Value, bound: int) -> Value:
    if x.bound <= bound:
        return x
    if x.is_int:
        return Value(f"({x.text} % {bound + 1})", bound, True)
    if dice.chance("helper", 0.3):
        p.helpers.add(CLAMP)
        return Value(f"clamp({x.text}, {bound})", bound)
    return Value(f"fminf(fmaxf({x.text}, -{bound}), {bound})", bound)


def factors(p: Program, dice: Dice, a: Value, b: Value) -> tuple[Value, Value]:
    a = within(p, dice, a, max(math.isqrt(MOST_PRODUCT), MOST_PRODUCT // b.bound))
    return a, within(p, dice, b, MOST_PRODUCT // a.bound)


def times(p: Program, dice: Dice, a: Value, b: Value) -> Value:
    a, b = factors(p, dice, a, b)
    return Value(f"{a.text} * {enclosed(b)}", a.bound * b.bound, a.is_int and b.is_int)


def enclosed(x: Value) -> str:
    return f"({x.text})" if " " in x.text and not x.text.endswith("]") else x.text


def holding(dice: Dice, bound: int, types: Sequence[Type] = (FLOAT, HALF, BFLOAT, INT, DOUBLE, BYTE)) -> Type:
    type = dice.weigh("type", {type: 4 if type is FLOAT else 1 for type in types})
    return type if type.capacity >= bound else FLOAT


def leaf(p: Program, dice: Dice, variables: Sequence[Variable]) -> Value:
    match dice.weigh("leaf", {"load": 8, "part": 5, "constant": 1, "index": 1, "neighbour": 0.5}):
        case "part":
            return load(p, dice, some(dice, variables, 0.5))
        case "constant":
            return Value(dice.pick("constant", ["1.0f", "-2.0f", "3", "2.0"]), 3)
        case "index" if variables:
            a, b = (dice.pick(side, variables).signed for side in "ab")
            return Value(f"(({a} - 2 * {b}) % 3)", 2, True)
        case "neighbour" if variables:
            v = dice.pick("along", variables)
            before = Variable(f"({v.signed} - 1)", v.axis)
            x = load(p, dice, [before if variable is v else variable for variable in variables])
            return Value(f"({v.signed} > 0 ? {x.text} : 0)", x.bound, x.is_int)
    return load(p, dice, variables)


def mapped(p: Program, dice: Dice, x: Value, variables: Sequence[Variable], depth: int) -> Value:
    """One more operation on a value."""
    forms = {"add": 4, "times": 3, "extremum": 1, "select": 2, "relu": 1, "abs": 1, "round": 1, "bits": 0.5}
    form = dice.weigh("map", forms)
    if form in ("relu", "select") or dice.chance("named", 0.2):
        x = p.let("t", x)
    match form:
        case "relu":
            return Value(f"({x.text} > 0 ? {x.text} : 0)", x.bound, x.is_int)
        case "abs":
            return Value(f"{'abs' if x.is_int else 'fabsf'}({x.text})", x.bound, x.is_int)
        case "round":
            narrow = dice.pick("narrow", ["_Float16", "__bf16"])
            x = within(p, dice, x, 2**14)
            return Value(f"(float)({narrow})(float)({x.text})", x.bound + x.bound // 128)
        case "bits":
            return Value(f"(((int)({x.text}) >> {dice.below('shift', 3)} & 7) - 3)", 4, True)
    y = value(p, dice / "other", some(dice, variables, 0.75), depth)
    is_int, larger = x.is_int and y.is_int, max(x.bound, y.bound)
    match form:
        case "times":
            return times(p, dice, x, y)
        case "extremum":
            return Value(f"{dice.pick('of', ['fmaxf', 'fminf'])}({x.text}, {y.text})", larger)
        case "select":
            is_of_values = dice.chance("by_value", 0.3)
            test = f"{x.text} != 1" if is_of_values else condition(p, dice / "test", variables)
            return Value(f"({test} ? {x.text} : {y.text})", larger, is_int)
    total = Value(f"({x.text} {dice.pick('sign', '+-')} {y.text})", x.bound + y.bound, is_int)
    return within(p, dice, total, MOST_SUM)


def inner_variable(p: Program, dice: Dice, variables: Sequence[Variable]) -> Variable:
    fitting = [variable.axis for variable in variables if variable.axis.most <= p.room()]
    shared: Axis | None = (
        dice.pick("shared", fitting[::-1]) if fitting and dice.chance("shares", 0.2) else None
    )
    return p.variable(dice, shared or p.axis(dice / "axis", p.room()))


def term_of_product(p: Program, dice: Dice, variables: Sequence[Variable], k: Variable, depth: int) -> Value:
    """Each factor lacks one of the last two variables, and the second perhaps a batch too."""
    *batch, row, column = variables
    sides = []
    for name, own in (("left", [*batch, row, k]), ("right", [*some(dice, batch, 0.7), column, k])):
        is_computed = dice.chance(f"{name}_computed", 0.25)
        sides.append(value(p, dice / name, own, depth) if is_computed else load(p, dice / name, own))
    return times(p, dice, *sides)


def reduction(p: Program, dice: Dice, variables: Sequence[Variable], depth: int, is_product: bool) -> Value:
    k, s, at = inner_variable(p, dice, variables), p.name("s"), p.name("place")
    kinds = {"sum": 40 if is_product else 6, "max": 2, "min": 1, "argmax": 1, "any": 0.5, "fold": 0.7}
    kind, declarations, place = dice.weigh("kind", kinds), p.blocks[-1].lines, len(p.blocks[-1].lines)
    ends = narrowed(p, dice / "range", k, variables)
    with loop(p, dice / "loop", k, ends), masked(p, dice / "mask", [*variables, k], 0.15, may_break=True):
        if dice.chance("tested", 0.12):
            tested = value(
                p, dice / "test", some(dice / "test", [*variables, k], 0.75), 2, wants_product=True
            )
            p.say(f"if ({tested.text} {dice.pick('skips', ['<= 0', '== 0', '> 1'])}) continue;")
        if is_product:
            x = term_of_product(p, dice / "term", variables, k, depth)
        else:
            x = value(p, dice / "term", [*variables, k], depth)
        x = within(p, dice, x, MOST_SUM // k.axis.most)
        x = x if kind == "sum" else p.let("t", x)
        t, sign = x.text, dice.pick("sign", [">", ">="])
        steps = {
            "sum": [f"{s} += {t};", f"{s} = {s} + {t};", f"{s} -= {t};", f"{s} = {t} + {s};"],
            "max": [f"{s} = fmaxf({s}, {t});", f"if ({t} > {s}) {s} = {t};", f"{s} = {s} > {t} ? {s} : {t};"],
            "min": [f"{s} = fminf({s}, {t});", f"{s} = {t} < {s} ? {t} : {s};"],
            "argmax": [f"if ({t} {sign} {s}) {s} = {t}, {at} = {k.name};"],
            "any": [f"if ({t} > 1) {s} = 1;"],
            "fold": [f"{s} = {t} - {s};", f"{s} = fmaxf(0, {s} + {t});"],
        }
        p.say(dice.pick("step", steps[kind]))
    seed = dice.weigh("seed", {0: 6, 1: 1, -3: 1})
    bound = x.bound * (k.axis.most if kind in ("sum", "fold") else 1) + abs(seed)
    type = holding(dice / "state", bound, [INT, FLOAT] if x.is_int else [FLOAT, DOUBLE, HALF])
    type = INT if x.is_int and not dice.chance("in_floats", 0.3) else type
    place_too = f" int {at} = -1;" if kind == "argmax" else ""
    declarations.insert(place, f"{type.name} {s} = {seed};{place_too}")
    if kind == "argmax":
        return Value(at, k.axis.most, True)
    return Value(type.read.format(s), bound, type.is_integer)


def temporary(p: Program, dice: Dice, variables: Sequence[Variable], depth: int) -> Value:
    """A value that is computed further out, in a scalar or an array, for the loops that it has left."""
    with p.hoisted(1 + dice.below("depth", len(p.blocks))):
        outer = p.open_variables()
        left = [variable for variable in variables if variable not in outer]
        copies = {variable: p.variable(dice, variable.axis) for variable in left}
        lines, place = p.blocks[-1].lines, len(p.blocks[-1].lines)
        array = Array(p.name("tmp"), FLOAT, [variable.axis.size for variable in left])
        lay_out(p, dice, array, may_pad=False)
        with nest(p, dice / "nest", list(copies.values()), whole=True):
            x = value(p, dice / "value", [copies.get(variable, variable) for variable in variables], depth)
            array.type, array.bound = holding(dice, x.bound), x.bound
            p.say(f"{element(array, plain(list(copies.values())))} = {array.type.write.format(x.text)};")
        flat = f"{array.type.name} {array.name}[{array.count} + 1]"
        lines.insert(place, f"{flat if array.pitch else declaration(array)};")
    return read(array, plain(left))


def value(
    p: Program, dice: Dice, variables: Sequence[Variable], depth: int, wants_product: bool = False
) -> Value:
    if not depth:
        return leaf(p, dice, variables)
    forms = {"leaf": 4, "map": 5, "product": 40 if wants_product else 2, "reduction": 2, "temporary": 2}
    match dice.weigh("form", forms):
        case "map":
            x = value(p, dice / "first", variables, depth - 1)
            return mapped(p, dice, x, variables, depth - 1)
        case "product" | "reduction" as form if p.room() > 1:
            return reduction(p, dice, variables, depth - 1, form == "product" and len(variables) > 1)
        case "temporary":
            return temporary(p, dice, variables, depth - 1)
    return leaf(p, dice, variables)
