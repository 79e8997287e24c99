"""The statements of a kernel: nests that store or add to an output, and their near misses."""

from collections.abc import Sequence
from dataclasses import replace

from .arrays import INPUT_BOUND, Index, element, index_of, loaded_integer, parameter, plain, read
from .dice import Dice
from .loops import masked, nest
from .program import BFLOAT, DOUBLE, FLOAT, HALF, INT, Array, Program, Value, Variable
from .values import MOST_SUM, holding, mapped, term_of_product, value, within

# That of the least exact function, tanh.approx.
FUNCTION_ERROR = 2**-10
SUBNORMAL = 2**-24


def output_variables(p: Program, dice: Dice) -> list[Variable]:
    """On new axes, or on those of an array that is there, so that statements feed one another."""
    if p.readable and dice.chance("follows", 0.7):
        axes = dice.pick("whose", p.readable[::-1])[1]
        axes = [axis for place, axis in enumerate(axes[:2]) if axis.most <= 264 or len(axes) == 1]
    else:
        limits = dice.weigh(
            "rank", {(136, 136): 10, (3, 72, 72): 3, (4104,): 2, (16, 1032): 1, (520, 24): 1, (): 0.5}
        )
        axes = [p.axis(dice / place, most) for place, most in enumerate(limits)]
    return [p.variable(dice / place, axis) for place, axis in enumerate(axes)]


def output(p: Program, dice: Dice, indices: Sequence[Index]) -> Array:
    array = parameter(p, dice, "y", FLOAT, indices)
    array.is_written = True
    return array


def allow(array: Array, relative: float, absolute: float) -> None:
    array.fields += f", .relative = {relative + array.type.rounding}, .absolute = {absolute + SUBNORMAL}"


def places(p: Program, dice: Dice, variables: Sequence[Variable]) -> list[Index]:
    order = dice.shuffled("order", variables) if dice.chance("permuted", 0.2) else variables
    indices = [index_of(p, dice / place, variable) for place, variable in enumerate(order)]
    return [index if index.repeats == 1 else same for index, same in zip(indices, plain(order), strict=True)]


def formula(p: Program, dice: Dice, variables: Sequence[Variable]) -> Value:
    x = value(p, dice, variables, 1 + dice.below("depth", 3), wants_product=len(variables) > 1)
    for step in range(dice.weigh("epilogue", {0: 4, 1: 3, 2: 2, 3: 1})):
        x = mapped(p, dice / f"epilogue{step}", x, variables, dice.below(f"depth{step}", 3))
    return x


def store_inexact(p: Program, dice: Dice, y: Array, at: str, x: Value, variables: Sequence[Variable]) -> None:
    """Only the last operation rounds, so its error is relative to the result."""
    t = p.let("t", within(p, dice, x, 2**13)).text
    u = value(p, dice / "other", variables[:-1], 2).text
    results = [f"{t} * 0.3f", f"tanhf({t} * 0.125f)", f"{t} / (1 + expf(-0.25f * {t}))"]
    results += [f"{t} / sqrtf(1 + fabsf({u}))", f"exp2f(-fabsf({t}) / 16)", f"logf(2 + fabsf({t}))"]
    y.type = dice.pick("type", [FLOAT, HALF, BFLOAT])
    p.say(f"{at} = {y.type.write.format(dice.pick('function', results))};")
    allow(y, FUNCTION_ERROR, 0)


def store(p: Program, dice: Dice, variables: Sequence[Variable]) -> None:
    indices = places(p, dice / "place", variables)
    is_scatter = bool(variables) and dice.chance("scatter", 0.05)
    if is_scatter:
        first, *rest = variables
        to = loaded_integer(p, dice / "to", [first], ".is_permutation = true")
        indices = [Index(to, first.axis.size), *plain(rest)]
    y = output(p, dice / "output", indices)
    p.distinct += [y.name] * is_scatter
    with nest(p, dice / "nest", variables), masked(p, dice / "mask", variables, 0.12, may_break=False):
        x, at = formula(p, dice / "formula", variables), element(y, indices)
        if dice.chance("inexact", 0.15):
            store_inexact(p, dice / "inexact", y, at, x, variables)
            return
        # A float of 16 bits may round it.
        y.type = holding(dice, x.bound, [FLOAT, INT, DOUBLE])
        if dice.chance("narrow", 0.5):
            y.type, x = dice.pick("narrow_type", [HALF, BFLOAT]), within(p, dice, x, 2**15)
        if dice.chance("in_place", 0.15):
            x = Value(f"{x.text} - {read(y, indices).text}", x.bound + INPUT_BOUND)
        p.say(f"{at} = {y.type.write.format(x.text)};")
    y.bound = max(INPUT_BOUND, x.bound + x.bound // 128)
    if indices == plain(variables):
        p.readable.append((y, [variable.axis for variable in variables]))


def accumulate(p: Program, dice: Dice, variables: Sequence[Variable]) -> None:
    """The sum lies in the output, so its loop may stand anywhere, and several points may share an element."""
    volume = 1
    for variable in variables:
        volume *= variable.axis.most
    k = p.variable(dice, p.axis(dice / "axis", max(1, p.room() // volume)))
    indices = [index_of(p, dice / f"place{place}", variable, [k]) for place, variable in enumerate(variables)]
    if indices and dice.chance("scatter", 0.15):
        size = variables[0].axis
        indices[0] = Index(
            loaded_integer(p, dice / "to", variables[:1], f".most = {size.size} - 1"), size.size, size.most
        )
    y, terms = output(p, dice / "output", indices), k.axis.most
    for index in indices:
        terms *= index.repeats
    p.sums_through_index |= terms > k.axis.most
    match dice.weigh("start", {"as it is": 1, "memset": 1, "loop": 2}):
        case "memset" if not y.pitch.startswith("ld"):
            first = element(y, [replace(index, text="0") for index in indices])
            p.say(f"memset({y.name}, 0, sizeof {first} * {y.count});")
        case "loop":
            every = [
                p.variable(dice, replace(v.axis, size=f"({i.extent})"))
                for v, i in zip(variables, indices, strict=True)
            ]
            with nest(p, dice / "clear", every, whole=True):
                p.say(f"{element(y, plain(every))} = 0;")
    all = [*variables, k]
    with nest(p, dice / "nest", all), masked(p, dice / "mask", all, 0.15, may_break=False):
        is_product = len(variables) > 1 and not dice.chance("no_product", 0.3)
        x = (
            term_of_product(p, dice / "term", variables, k, 1)
            if is_product
            else value(p, dice / "term", all, 2)
        )
        x = within(p, dice, x, MOST_SUM // terms)
        y.bound = x.bound * terms + INPUT_BOUND
        y.type = INT if x.is_int else holding(dice, y.bound, [FLOAT, DOUBLE])
        at = element(y, indices)
        extremum = f"if ({x.text} > {at}) {at} = {x.text};"
        p.say(dice.weigh("step", {f"{at} += {x.text};": 6, f"{at} = {at} - ({x.text});": 1, extremum: 1}))
    if indices == plain(variables):
        p.readable.append((y, [variable.axis for variable in variables]))


def near_miss(p: Program, dice: Dice, variables: Sequence[Variable]) -> None:
    """Iterations that depend on one another or collide. They must be refused, or kept in order."""
    p.is_near_miss = True
    variables = variables or [p.variable(dice, p.axis(dice / "axis", 64))]
    place = dice.below("along", len(variables))
    v, step = variables[place], dice.pick("distance", [1, 2, 8, 64])
    indices = [replace(index, extent=f"{index.extent} + {step}") for index in plain(variables)]
    y, carried = output(p, dice / "output", indices), p.name("carried")

    def at(text: str) -> str:
        return element(y, [replace(i, text=text) if n == place else i for n, i in enumerate(indices)])

    here, ahead = at(v.name), at(f"{v.name} + {step}")
    p.say(f"float {carried} = 0;")
    with nest(p, dice / "nest", variables):
        x = p.let("t", within(p, dice, formula(p, dice / "formula", variables), 16)).text
        loaded = loaded_integer(p, dice / "to", [v], f".most = {v.axis.size} - 1")
        misses = [f"{ahead} = {here} + {x};", f"{here} = {ahead} + {x};", f"{at(f'{v.name} / 2')} = {x};"]
        misses += [f"{at(loaded)} = {x};", f"{here} = {carried} += {x};", f"{here} = {x}, {ahead} = -{x};"]
        misses += [f"{here} = {at(f'{v.axis.size} - 1 - {v.name}')} + {x};", f"{here} = {at('0')} + {x};"]
        misses += [f"{here} = {at(loaded)} + {x};", f"if ({x} > 0) {at('0')} = {x};"]
        p.say(dice.pick("miss", misses))
